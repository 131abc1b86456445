"""Malformed messages and meshes, to a daemon and a worker whose memory is capped."""

import json
import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import zmq

from appliance.protocol import wire
from appliance.reasons import Reason
from appliance.sim.frames import scan_of
from tools.trials import rig
from tools.trials.rig import MEMBER, STRANGER, Report

CAP_BYTES = 700 << 20
MESH_SHARE = 0.2
ODD_VALUES = (None, True, -1, 1e308, 2**70, "", "\0", "x" * 70, "\ud800", [], {}, [[]] * 50, "nan")
ODD_NUMBERS = (np.nan, np.inf, -np.inf, 0, 1e-40, 3e38, -3e38, 1e9)
HEADERS = (
    {"type": "begin", "badge": "1", "pin": "1234"},
    {"type": "frame", "attempt": "0", "unit": "mm", "captured_after_s": 0, "last": False},
    {"type": "enter", "sent_s": 0, "badge": "9", "pin": "0000", "timeout_s": 0.1},
    {"type": "unlock", "sent_s": 0},
    {"type": "read_log", "filter": {"since": "2027-01-01"}, "start": 0},
    {"type": "change", "name": "Nobody", "terms": {"valid_until": "2027-01-01"}},
)


def malformed(messages: int, rng: np.random.Generator) -> Report:
    report = Report()
    with rig.staffed({"attempt.max_failures": 1000}) as site, ExitStack() as stack:
        context = stack.enter_context(zmq.Context())
        lines = []
        for path in (site.config.sockets.scanner, site.config.sockets.kiosk, site.config.sockets.operator):
            lines.append(line := stack.enter_context(context.socket(zmq.DEALER)))
            line.rcvtimeo, line.linger = 30_000, 0
            line.connect(stack.enter_context(wire.endpoint(path)))
        before = rig.processes(site)
        for pid in before:
            resource.prlimit(pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        rig.unlocks(site)

        times_ms, frames = [], _frames(lines[0], rng)
        for _ in range(messages):
            is_mesh = rng.random() < MESH_SHARE
            line, parts = (lines[0], next(frames)) if is_mesh else (lines[rng.integers(3)], _message(rng))
            sent_s = time.monotonic()
            reply = _ask(line, parts)
            times_ms.append(1000 * (time.monotonic() - sent_s))
            report.count("meshes" if is_mesh else "messages")
            report.require(not reply.get("granted"), "none is granted")
            report.require(reply.get("reason") != Reason.WORKER_FAULT, "none makes the worker fail")
        report.figures |= {"median ms": round(np.median(times_ms), 2), "slowest ms": round(max(times_ms))}
        report.require(not rig.unlocks(site), "none unlocks")
        report.require(rig.processes(site) == before, "neither process ends")
        report.require("Traceback" not in "".join(site.journal), "nothing unforeseen happens")
        time.sleep(0.1)  # the limit on new attempts
        report.require(rig.present(site, MEMBER).granted, "a member gets in afterwards")
    return report


def _ask(line: zmq.Socket[bytes], parts: list[bytes]) -> dict[str, object]:
    line.send_multipart(parts)
    return dict(json.loads(line.recv_multipart()[-1]))


def _message(rng: np.random.Generator) -> list[bytes]:
    header: dict[str, object] = dict(HEADERS[rng.integers(len(HEADERS))])
    header[rng.choice([*header, "extra"])] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    text = bytearray(json.dumps(header).encode())
    match rng.integers(6):
        case 0:
            return [rng.bytes(rng.integers(40)) for _ in range(rng.integers(1, 8))]
        case 1:
            text[rng.integers(len(text))] = rng.integers(256)
        case 2:
            del text[rng.integers(len(text)) :]
        case 3:
            text[:0] = b'{"type":' + b"[" * rng.integers(1, 5000)
    return [
        b"",
        wire.VERSION,
        bytes(text),
        *(rng.bytes(rng.integers(50)) for _ in range(rng.choice([0, 0, 1, 2]))),
    ]


def _frames(line: zmq.Socket[bytes], rng: np.random.Generator) -> Iterator[list[bytes]]:
    """Each in an attempt that is open, so that it reaches the geometry."""
    while True:
        token, begun_s = _ask(line, [b"", wire.VERSION, b'{"type":"begin"}']).get("attempt"), time.monotonic()
        for _ in range(20 if token else 0):
            header = {"type": "frame", "attempt": token, "unit": rng.choice(["mm", "mm", "m"])}
            vertices, faces = _mesh(rng)
            header["captured_after_s"] = time.monotonic() - begun_s
            yield [b"", wire.VERSION, json.dumps(header).encode(), vertices.tobytes(), faces.tobytes()]


def _mesh(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if rng.random() < 0.03:
        scan = scan_of(STRANGER, 1)
        vertices, faces = scan.vertices.copy(), scan.faces.copy()
    else:
        vertices = rng.normal(0, 10 ** rng.uniform(-3, 4, 3), (int(10 ** rng.uniform(0, 3.3)), 3)).astype(
            "<f4"
        )
        faces = rng.integers(len(vertices), size=(rng.integers(2 * len(vertices)), 3), dtype="<i4")
    harmed = rng.random(len(vertices)) < 10 ** rng.uniform(-4, 0)
    match rng.integers(5):
        case 0:
            vertices[harmed, rng.integers(3)] = rng.choice(ODD_NUMBERS)
        case 1:
            vertices[harmed] = np.frombuffer(rng.bytes(12 * harmed.sum()), "<f4").reshape(-1, 3)
        case 2:
            faces[rng.random(len(faces)) < 0.1, 0] = rng.choice([-1, len(vertices), 2**31 - 1, -(2**31)])
        case 3:
            rng.shuffle(faces[:, 0])
        case 4:
            vertices[:, rng.integers(3)] = vertices[0, 0]
    return vertices, faces
