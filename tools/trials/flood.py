"""Eight senders flood the scanner's socket, while the operator asks for status and someone goes out."""

import multiprocessing
import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import zmq

from appliance.access.back_off import LONG_PAUSE_S
from appliance.access.records import DoorMode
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

T = TypeVar("T")


def flood(seconds: int, rng: np.random.Generator) -> Report:
    report, seen = Report(), _Seen()
    with rig.staffed(EXIT) as site:
        report.figures["MB at rest, with the worker"] = round(rig.memory_mb(site))
        stranger = rig.frame_of(STRANGER)
        arrays = (bytes(stranger.vertices), bytes(stranger.faces))
        process = multiprocessing.get_context("forkserver").Process
        senders = [
            process(target=_send, args=(site.config.sockets.scanner, kind, *arrays)) for kind in SENDERS
        ]
        for sender in senders:
            sender.start()
        rig.unlocks(site)
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            _use_the_door(site, rng, seen, report)
        for sender in senders:
            report.require(sender.is_alive(), "every sender kept sending")
            sender.kill()
            sender.join()
        report.figures["the daemon's most MB"] = round(peak_mb := rig.daemon_peak_mb(site))
        report.require(peak_mb < MOST_MEMORY_BYTES / 1e6, "the daemon keeps within its limit of memory")
        _check_entry_afterwards(site, report)
        report.require(not rig.log_problems(site), "the log verifies")
    for name, times_ms in seen.times_ms.items():
        for title, share in (("median", 50), ("99th percentile", 99), ("slowest", 100)):
            report.figures[f"{name}, {title} ms"] = round(np.percentile(times_ms, share))
    for title, half in zip(("first", "second"), np.array_split(seen.memory_mb, 2), strict=True):
        report.figures[f"most MB with the worker, {title} half"] = round(half.max())
    return report


@dataclass
class _Seen:
    times_ms: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    memory_mb: list[float] = field(default_factory=list)

    def timed(self, name: str, request: Callable[[], T]) -> T:
        asked_s, reply = time.monotonic(), request()
        self.times_ms[name].append(1000 * (time.monotonic() - asked_s))
        return reply


def _use_the_door(site: SimulatedSite, rng: np.random.Generator, seen: _Seen, report: Report) -> None:
    """Someone goes out. The operator then asks for status five times, and sets and ends a lockdown."""
    board, operator = site.board, site.operator
    assert isinstance(board, ModbusBoard)
    pressed_s = time.monotonic()
    board.set_input(1, True)
    seen.times_ms["exit button"].append(1000 * (board.next_command().time_s - pressed_s))
    board.set_input(1, False)
    report.require(board.next_command().on is False, "the door locks again")
    for _ in range(5):
        time.sleep(rng.uniform(0.02, 0.1))
        seen.timed("status", operator.status)
        seen.memory_mb.append(rig.memory_mb(site))
    door = seen.timed("lockdown", lambda: operator.set_mode(DoorMode.LOCKDOWN))
    report.require(door.mode is DoorMode.LOCKDOWN, "a lockdown is obeyed")
    operator.set_mode(DoorMode.NORMAL)
    report.require(not rig.unlocks(site), "the flood unlocks nothing")


def _check_entry_afterwards(site: SimulatedSite, report: Report) -> None:
    """Strangers' faces count as failures, so after a long flood a face alone has to wait."""
    reasons = (rig.present(site, MEMBER).reason for _ in range(20))  # the flood's last frames may be in hand
    reason = next((each for each in reasons if each in (Reason.GRANTED, Reason.BACKED_OFF)), None)
    if reason is Reason.BACKED_OFF:
        report.count("waits for the back-off")
        time.sleep(LONG_PAUSE_S)
        reason = rig.present(site, MEMBER).reason
    report.require(reason is Reason.GRANTED, "a member's face gets in afterwards, once any back-off is over")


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
