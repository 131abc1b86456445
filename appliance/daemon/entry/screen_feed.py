"""Gives the screen at the door what to draw, as soon as that changes."""

import asyncio
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from appliance.access.entry.screen import Condition, screen_of
from appliance.access.records import Cause, DoorMode
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.runner import Runner
from appliance.daemon.settings import Settings
from appliance.protocol.messages import Guidance, ScreenNow
from appliance.reasons import Reason

_LOOK_S, _LONGEST_WAIT_S = 0.04, 2.0


@dataclass(frozen=True)
class ScreenFeed:
    """The source of the door screen's content, for long-polling clients.

    `_faults` gives the current faults, and `_guidance` the cameras' hints.
    """

    _settings: Settings
    _runner: Runner
    _lock: LockThread
    _faults: Callable[[], dict[Reason, str]]
    _guidance: Callable[[], Guidance]

    async def next_after(self, seen: int | None) -> ScreenNow:
        """It answers soon even with no change, so that a screen can tell when it has lost the daemon."""
        for _ in range(round(_LONGEST_WAIT_S / _LOOK_S)):
            if (now := self._now()).version != seen:
                break
            await asyncio.sleep(_LOOK_S)
        return now

    def _now(self) -> ScreenNow:
        guidance, mode = self._guidance(), self._settings.config.door.mode
        screen = screen_of(
            self._runner.state, self._condition(guidance), mode, guidance.hint, guidance.captured
        )
        return ScreenNow(screen, zlib.crc32(msgspec.json.encode(screen)))

    def _condition(self, guidance: Guidance) -> Condition:
        door = self._lock.status
        if door.cause is Cause.FIRE:
            return Condition.FIRE
        if door.mode is DoorMode.LOCKDOWN:
            return Condition.LOCKDOWN
        if door.cause in (Cause.HOLD_OPEN, Cause.FREE_PASSAGE):
            return Condition.OPEN
        faults = self._faults().keys() - (() if guidance.no_camera_works else (Reason.CAMERA_FAULT,))
        return (
            Condition.STARTING
            if faults == {Reason.NOT_READY}
            else Condition.FAULT
            if faults
            else Condition.READY
        )
