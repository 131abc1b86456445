"""The depth cameras' latest reports: their health, and hints for the person in front of them."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from appliance.access.rate import Rate
from appliance.protocol.messages import MOST_CAMERAS, Camera, CameraReport, Reported
from appliance.reasons import Reason, Refusal

REPORTS_PER_S, REPORTS_AT_ONCE = 50, 100
HINT_LASTS_S = 2.5  # a camera process reports at least once a second
SILENT_S = 5.0
STARTING_S = 60.0  # time for a configured camera to report, after it exits or the daemon starts
_LOGGED_PER_S, _LOGGED_AT_ONCE = 1 / 600, 10  # a loose plug must not fill the log
_LOOK_S = 0.5


@dataclass(frozen=True)
class _Heard:
    """A camera's latest report, and when it came."""

    camera: Camera
    report: CameraReport
    at_s: float


class CameraReports:
    """The latest report of each camera, by name, so a restarted process replaces the one that died."""

    def __init__(self, clock: Callable[[], float], configured: Callable[[], Iterable[str]] = tuple) -> None:
        self._clock = clock
        self._configured = configured
        self._expected_s = clock() + STARTING_S
        self._heard: dict[str, _Heard] = {}
        self._rate = Rate(REPORTS_PER_S, REPORTS_AT_ONCE)

    def take(self, report: CameraReport) -> Reported:
        """Raises `Refusal`."""
        now_s = self._clock()
        heard = self._heard | {camera.name: _Heard(camera, report, now_s) for camera in report.cameras}
        heard = {name: each for name, each in heard.items() if not each.report.last}
        if len(heard) > MOST_CAMERAS:
            raise Refusal(Reason.BUSY, f"a door has at most {MOST_CAMERAS} cameras")
        if not self._rate.allows(now_s):
            raise Refusal(Reason.BUSY, f"over {REPORTS_PER_S} reports a second")
        self._heard = heard
        if report.last and not {each.name for each in report.cameras}.isdisjoint(self._configured()):
            self._expected_s = now_s + STARTING_S
        return Reported()

    def forget_silent(self) -> None:
        """Forget cameras that have stopped reporting, such as one that was removed for good."""
        self._heard = {name: each for name, each in self._heard.items() if not self._is_silent(each)}

    @property
    def cameras(self) -> list[Camera]:
        expected = self._configured() if self._clock() > self._expected_s else ()
        return [
            replace(each.camera, fault="its program has stopped reporting")
            if self._is_silent(each)
            else each.camera
            for each in self._heard.values()
        ] + [Camera(name, "its program is not running") for name in expected if name not in self._heard]

    @property
    def fault(self) -> str | None:
        return _faults(self.cameras)

    @property
    def current(self) -> list[CameraReport]:
        """The reports that are recent enough for their hints to be shown."""
        return [each.report for each in self._heard.values() if self._clock() < each.at_s + HINT_LASTS_S]

    async def log_faults(self, note_fault: Callable[[Reason, str | None], None]) -> None:
        """Log the faults of real cameras. Those of simulated or recorded ones are left out."""
        logged, rate = None, Rate(_LOGGED_PER_S, _LOGGED_AT_ONCE)
        while True:
            await asyncio.sleep(_LOOK_S)
            fault = _faults(each for each in self.cameras if not each.simulated)
            if fault != logged and rate.allows(self._clock()):
                note_fault(Reason.CAMERA_FAULT, logged := fault)

    def _is_silent(self, heard: _Heard) -> bool:
        return self._clock() > heard.at_s + SILENT_S


def _faults(cameras: Iterable[Camera]) -> str | None:
    return "; ".join(f"{each.label}: {each.fault}" for each in cameras if each.fault) or None
