"""Eight senders flood the scanner's socket, while the operator asks for status and someone goes out."""

import multiprocessing
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import zmq

from appliance.access.back_off import LONG_PAUSE_S
from appliance.daemon.transport.sockets import MOST_MEMORY_BYTES
from appliance.protocol import wire
from appliance.protocol.messages import Begin, Frame
from appliance.reasons import Reason
from appliance.scan.units import Unit
from appliance.sim.boards import ModbusBoard
from appliance.sim.site import SimulatedSite
from appliance.system.orphans import die_with_parent
from tools.trials import rig
from tools.trials.rig import MEMBER, STRANGER, Report

SENDERS = ("faces", "faces", "faces", "faces", "begins", "junk", "largest", "endless")
EXIT = {"relay.driver": "modbus", "inputs.exit": {"input": 1, "active": "closed"}}


def flood(seconds: int, rng: np.random.Generator) -> Report:
    report, status_ms, exit_ms, memory_mb = Report(), [], [], []
    with rig.staffed(EXIT) as site:
        board = site.board
        assert isinstance(board, ModbusBoard)
        report.figures["MB at rest"] = round(rig.memory_mb(site))
        stranger = rig.frame_of(STRANGER)
        arrays = (bytes(stranger.vertices), bytes(stranger.faces))
        spawn = multiprocessing.get_context("spawn").Process
        senders = [spawn(target=_send, args=(site.config.sockets.scanner, kind, *arrays)) for kind in SENDERS]
        for sender in senders:
            sender.start()
        rig.unlocks(site)
        end_s = time.monotonic() + seconds
        while (pressed_s := time.monotonic()) < end_s:
            board.set_input(1, True)
            exit_ms.append(1000 * (board.next_command().time_s - pressed_s))
            board.set_input(1, False)
            report.require(board.next_command().on is False, "the door locks again")
            for _ in range(5):
                time.sleep(rng.uniform(0.02, 0.1))
                asked_s = time.monotonic()
                site.operator.status()
                status_ms.append(1000 * (time.monotonic() - asked_s))
                memory_mb.append(rig.memory_mb(site))
            report.require(not rig.unlocks(site), "the flood unlocks nothing")
        for sender in senders:
            report.require(sender.is_alive(), "every sender kept sending")
            sender.kill()
            sender.join()
        _check_entry_afterwards(site, report)
        report.require(not rig.log_problems(site), "the log verifies")
    for name, times_ms in (("status", status_ms), ("exit button", exit_ms)):
        for title, share in (("median", 50), ("99th percentile", 99), ("slowest", 100)):
            report.figures[f"{name}, {title} ms"] = round(np.percentile(times_ms, share))
    for title, half in zip(("first", "second"), np.array_split(memory_mb, 2), strict=True):
        report.figures[f"most MB, {title} half"] = round(half.max())
    report.require(
        max(memory_mb) < report.figures["MB at rest"] + 3 * MOST_MEMORY_BYTES / 1e6, "memory is bounded"
    )
    return report


def _check_entry_afterwards(site: SimulatedSite, report: Report) -> None:
    """Strangers' faces count as failures, so after a long flood a face alone has to wait."""
    with_badge = (site.scanner.present(rig.frame_of(MEMBER), site.scanner.clock(), "1") for _ in range(20))
    report.require(any(each.granted for each in with_badge), "a member with a badge gets in at once")
    if (decision := rig.present(site, MEMBER)).reason is Reason.BACKED_OFF:
        report.count("waits for the back-off")
        time.sleep(LONG_PAUSE_S)
        decision = rig.present(site, MEMBER)
    report.require(decision.granted, "a member's face alone gets in once the back-off is over")


def _send(path: Path, kind: str, vertices: bytes, faces: bytes) -> None:
    """As fast as the socket takes them, whatever the answers are."""
    die_with_parent()
    os.nice(10)  # real senders have processors of their own
    rng, points = np.random.default_rng(), np.frombuffer(vertices, "<f4")
    if kind in ("largest", "endless"):
        points = np.resize(points, 3 * 2_000_000)
    with wire.endpoint(path) as address, zmq.Context() as context, context.socket(zmq.DEALER) as line:
        line.sndhwm = 2
        line.connect(address)
        token, begun_s = "", 0.0
        while True:
            line.send_multipart(wire.encode(Begin()))
            while line.poll(0):
                with suppress(KeyError):
                    token, begun_s = (
                        msgspec.json.decode(line.recv_multipart()[-1])["attempt"],
                        time.monotonic(),
                    )
            frame = wire.encode(Frame(token, Unit.MM, time.monotonic() - begun_s - 0.1))
            if kind == "endless":  # one message of 2.4 GB
                line.send_multipart([*frame, *[points.data] * 100], copy=False)
            elif kind == "junk":
                line.send_multipart([*frame, rng.bytes(1200), b""])
            elif kind != "begins":
                line.send_multipart(
                    [*frame, (points * np.float32(rng.normal(1, 1e-4))).data, faces], copy=False
                )
