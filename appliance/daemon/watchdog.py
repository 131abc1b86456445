"""What systemd is told: that the daemon is ready, and that it still works."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.health import HealthCheck
from appliance.daemon.worker.jobs import Ping
from appliance.daemon.worker.manager import Worker
from appliance.errors import SetupError
from appliance.reasons import Reason, Refusal

_LOOK_S = 0.2  # the polling interval until the daemon is ready
_FEEDS = 20  # checks in each watchdog period. Their interval adds to the time to lock after a hang


def notifier() -> Callable[[str], object] | None:
    """`None` unless systemd is listening. Raises `SetupError`."""
    if "NOTIFY_SOCKET" not in os.environ:
        return None
    try:
        from systemd.daemon import notify
    except ImportError as error:
        raise SetupError("systemd waits for word, so install facelatch with its `systemd` extra") from error
    return notify  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Watchdog:
    """A task that reports readiness and status to systemd, and feeds its watchdog."""

    _notify: Callable[[str], object] | None
    _health: HealthCheck
    _worker: Worker
    _lock: LockThread
    _clock: Callable[[], float]

    async def run(self) -> None:
        if not self._notify:
            return
        watchdog_s = int(os.environ.get("WATCHDOG_USEC", 5e6)) / 1e6
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._feed_watchdog(watchdog_s))
            tasks.create_task(self._watch_health(watchdog_s))

    async def _feed_watchdog(self, watchdog_s: float) -> None:
        """Feed it only while the event loop and the lock's loop both run. Neither waits for worker or store.

        The first feed starts systemd's watchdog, even for a daemon that never becomes ready.
        """
        assert self._notify
        fed_s = self._clock() - watchdog_s
        while True:
            if self._lock.turned_s > fed_s:
                fed_s = self._clock()
                self._notify("WATCHDOG=1")
            await asyncio.sleep(watchdog_s / _FEEDS)

    async def _watch_health(self, period_s: float) -> None:
        """A fault of the relay or the panel does not hold back "ready": a restart would not mend it."""
        assert self._notify
        while (await self._report()) & {Reason.NOT_READY, Reason.STORE_FAULT}:
            await asyncio.sleep(_LOOK_S)
        self._notify("READY=1")
        while True:
            with suppress(Refusal):  # a worker that does not answer is killed, and then replaced
                async with self._worker.turn(period_s) as process:
                    await process.do(Ping(), 2 * period_s)
            await self._report()
            await asyncio.sleep(period_s)

    async def _report(self) -> set[Reason]:
        assert self._notify
        faults = (await self._health.health()).faults
        self._notify(f"STATUS={', '.join(faults) or 'ready'}")
        return set(faults)
