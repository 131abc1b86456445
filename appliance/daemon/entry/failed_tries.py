"""The back-off as the daemon keeps it: in the store, so that it outlasts a restart, and with its alarm."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from appliance.access.back_off import BackOff
from appliance.access.records import Alarm
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.settings import Settings
from appliance.daemon.store_thread import StoreThread
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store

_LOOK_S = 1.0
_TIMER_SLIP_S = 0.01  # a frame that has waited out the pause may wake this much early


class FailedTries:
    """The back-off counts, kept in the store, and the alarm for repeated failures."""

    def __init__(
        self, settings: Settings, store_thread: StoreThread, lock: LockThread, clock: Callable[[], float]
    ) -> None:
        self._settings = settings
        self._store_thread = store_thread
        self._lock = lock
        self._clock = clock
        self._back_off = BackOff()
        self._loaded = self._alarm = False
        self._saved = self._back_off.saved(0)

    async def load(self) -> None:
        """Raises `Refusal`. Nothing may be tried before this has succeeded once."""
        if not self._loaded:
            saved, offset_s = await self._store_thread.do(
                lambda store: (store.failures.get(), self._offset_s(store))
            )
            self._back_off.load(saved, offset_s, self._clock())
            self._loaded, self._saved = True, self._back_off.saved(0)

    def hold_s(self) -> float:
        """How long to hold a frame that claims nobody. If that would make it late, it is refused instead."""
        config = self._settings.config.attempt
        pause_s = self._back_off.pause_s(self._clock(), config)
        return pause_s if pause_s <= config.max_age_s / 2 else 0

    def require_no_wait(self, who: int | None) -> None:
        """Raises `Refusal` while that person is shut out or, for `None`, while the door pauses."""
        now_s, config = self._clock(), self._settings.config.attempt
        wait_s = self._back_off.wait_s(who, now_s, config) if who else self._back_off.pause_s(now_s, config)
        if wait_s > _TIMER_SLIP_S:
            raise Refusal(Reason.BACKED_OFF, _length(wait_s))

    async def failed(self, who: int | None) -> None:
        """Count a failure. Raises `Refusal` if it cannot be stored, so an uncounted guess reveals nothing."""
        self._back_off.failed(who, self._clock(), self._settings.config.attempt)
        self._sound_alarm()
        await self._save()

    def guessed(self) -> None:
        self._back_off.guessed(self._clock(), self._settings.config.attempt)
        self._sound_alarm()

    def succeeded(self, who: int | None) -> None:
        self._back_off.succeeded(who)

    async def run(self) -> None:
        """End the alarm after a quiet period, and save the counts, so no unlock waits for that write."""
        try:
            while True:
                await asyncio.sleep(_LOOK_S)
                self._sound_alarm()
                with suppress(Refusal):
                    await self._save()
        finally:
            with suppress(Refusal):
                await self._save()

    async def _save(self) -> None:
        if (counts := self._back_off.saved(0)) != self._saved:
            (copy := BackOff()).load(counts, 0, self._clock())
            await self._store_thread.do(lambda store: store.failures.put(copy.saved(self._offset_s(store))))
            self._saved = counts

    def _sound_alarm(self) -> None:
        if (on := self._back_off.is_alarming(self._clock(), self._settings.config.attempt)) != self._alarm:
            self._alarm = on
            self._lock.adjust(lambda door, _: door.with_alarm(Alarm.REPEATED_FAILURES, on=on))

    def _offset_s(self, store: Store) -> float:
        return store.clock.age_s() - self._clock()


def _length(wait_s: float) -> str:
    count, unit = (math.ceil(wait_s), "second") if wait_s <= 90 else (math.ceil(wait_s / 60), "minute")
    return f"{count} more {unit}{'s' * (count > 1)}"
