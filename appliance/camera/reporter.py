"""Sends a camera process's reports on a thread and a connection of their own, so no frame waits for them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from appliance.camera.stands import Stands
from appliance.errors import SetupError, Unreachable
from appliance.protocol.connection import Pairing, connect
from appliance.protocol.messages import (
    MOST_FAULT_CHARACTERS,
    MOST_NAME_CHARACTERS,
    Camera,
    CameraReport,
    Reported,
)
from appliance.reasons import Refusal

_HEARTBEAT_S = 1.0
_TIMEOUT_S = 3.0


class Reporter:
    """The thread that sends reports. It has no heartbeat of its own, so a hung process goes silent."""

    def __init__(self, place: Path | Pairing) -> None:
        self._place = place
        self._queue: SimpleQueue[CameraReport] = SimpleQueue()
        self._previous: CameraReport | None = None
        self._previous_s = -math.inf
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def post(self, report: CameraReport, now_s: float) -> None:
        """Queue a report if it has changed, or once a second.

        Only the final report blocks until it is sent.
        """
        if report != self._previous or now_s >= self._previous_s + _HEARTBEAT_S:
            self._previous, self._previous_s = report, now_s
            self._queue.put(report)
        if report.last:
            self._thread.join()

    def _run(self) -> None:
        """A report that finds no daemon is dropped. The next one connects anew."""
        reports = self._newest()
        for first in reports:
            with suppress(Unreachable, Refusal, SetupError), connect(self._place, _TIMEOUT_S) as connection:
                for report in chain([first], reports):
                    connection.send(report)
                    connection.receive(Reported)

    def _newest(self) -> Iterator[CameraReport]:
        while True:
            report = self._queue.get()
            if self._queue.empty():
                yield report
            if report.last:
                return


def as_reported(name: str, fault: str | None, stands: Stands, *, simulated: bool) -> Camera:
    distance_mm, noise_mm = stands.usual()
    fault = fault and _one_line(fault, MOST_FAULT_CHARACTERS)
    return Camera(_one_line(str(name), MOST_NAME_CHARACTERS), fault, distance_mm, noise_mm, simulated)


def _one_line(text: str, most: int) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:most])
