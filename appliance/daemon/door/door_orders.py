"""Unlocks and modes that need no identification: the operator's orders and scheduled free passage."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from appliance.access.door import Door
from appliance.access.freshness import believed_s, require_fresh
from appliance.access.records import DoorMode, EventKind
from appliance.config.schema import Config, Driver
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.settings import Settings
from appliance.daemon.store_thread import StoreThread
from appliance.hours import within
from appliance.protocol.messages import DoorStatus, SetMode, Unlock
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.system.files import set_mark

_FRESH_S = 5.0  # an order that has waited longer unlocks nothing
_LOG_WAIT_S = 1.5  # Wait this long for the log's commit, then unlock anyway and write to the journal.
_LOOK_S, _LEASE_S = 1.0, 4.0


def door_at_start(config: Config) -> Door:
    """The door's initial state. Lockdown survives a restart; hold-open does not, as it may be unattended."""
    mark = config.store.lockdown_mark
    try:
        locked_down = mark in mark.parent.iterdir()
    except OSError:  # the store's folder may hold a lockdown marker, so assume that it does
        locked_down = True
    return Door(config.door, config.inputs.debounce_s, DoorMode.LOCKDOWN if locked_down else DoorMode.NORMAL)


class DoorOrders:
    """The handler of the operator's unlocks and mode changes, and of the free-passage schedule."""

    def __init__(
        self, settings: Settings, store_thread: StoreThread, lock: LockThread, clock: Callable[[], float]
    ) -> None:
        self._settings = settings
        self._store_thread = store_thread
        self._lock = lock
        self._clock = clock
        self._last_mode_order: SetMode | None = None
        self._marking = asyncio.Lock()
        self._marked = lock.status.mode is DoorMode.LOCKDOWN  # whether the marker file is known to exist

    async def unlock(self, order: Unlock) -> DoorStatus:
        def require_no_lockdown(status: DoorStatus) -> DoorStatus:
            if status.mode is DoorMode.LOCKDOWN and order.unless_lockdown:
                raise Refusal(Reason.NOT_ALLOWED, "in a lockdown, only a guard or an admin may unlock")
            return status

        require_no_lockdown(self._lock.status)
        until_s = await self._log_unlock("once", order)
        step = partial(Door.granted, long=False) if order.unless_lockdown else Door.released
        return require_no_lockdown(await asyncio.wrap_future(self._lock.unlock(step, until_s)))

    async def set_mode(self, order: SetMode) -> DoorStatus:
        def hold(door: Door, now_s: float) -> Door:
            return (
                door.held_until(now_s + (order.for_s or math.inf)) if self._last_mode_order is order else door
            )

        # An order for a lockdown may be on its way to the lock's thread.
        if order.unless_lockdown and DoorMode.LOCKDOWN in (self._lock.status.mode, self._ordered_mode):
            raise Refusal(Reason.LOCKDOWN)
        if order.mode is not DoorMode.LOCKDOWN:  # a lockdown is obeyed however late it comes
            self._fresh_until_s(order.sent_s)
        self._last_mode_order = order  # so that a hold which waits for the log cannot undo a later lockdown
        if order.mode is DoorMode.HOLD_OPEN:
            length = f" for {order.for_s / 60:.4g} min" if order.for_s else ""
            done = self._lock.unlock(hold, await self._log_unlock(f"held open{length}", order))
        else:
            done = self._lock.adjust(lambda door, _: door.in_mode(order.mode))
        try:
            return await asyncio.wrap_future(done)
        finally:
            await self._remember(order.by)

    @property
    def _ordered_mode(self) -> DoorMode | None:
        return self._last_mode_order.mode if self._last_mode_order else None

    async def run(self) -> None:
        """Keep the door unlocked in its free-passage hours, and obey a new lockdown marker file."""
        while True:
            await self._obey_new_mark()
            await self._end_finished_hold()
            free = False
            with suppress(Refusal):
                if free := await self._is_free():
                    await self._lease()
            if not free and self._clock() < self._lock.door.free_until_s:
                self._lock.adjust(Door.free_until)
            await asyncio.sleep(_LOOK_S)

    async def _end_finished_hold(self) -> None:
        """The lock's thread has locked the door on time. This puts the mode back, and logs that."""

        def end(door: Door, now_s: float) -> Door:
            return door.in_mode(DoorMode.NORMAL) if door.hold_is_over(now_s) else door

        if self._lock.door.hold_is_over(self._clock()):
            status = await asyncio.wrap_future(self._lock.adjust(end))
            self._store_thread.note(EventKind.MODE_SET, detail=status.mode)

    async def _obey_new_mark(self) -> None:
        """Lock down if a marker file has appeared.

        `door lockdown` writes it if the daemon does not answer.
        """
        with suppress(OSError, Refusal):
            async with self._marking:
                was_marked, self._marked = self._marked, self._settings.config.store.lockdown_mark.exists()
            if self._marked and not was_marked:
                await self.set_mode(SetMode(DoorMode.LOCKDOWN, self._clock()))

    async def _lease(self) -> None:
        """Renew free passage. If it has lapsed, for whatever reason, log a new event before it resumes."""
        if anew := self._clock() >= self._lock.door.free_until_s:
            await self._store_thread.do(
                lambda store: store.log.add(EventKind.UNLOCKED, detail="free passage")
            )

        def lease(door: Door, now_s: float) -> Door:
            return door.free_until(now_s + _LEASE_S) if anew or now_s < door.free_until_s else door

        await asyncio.wrap_future(self._lock.unlock(lease, self._clock() + _LOOK_S))

    async def _is_free(self) -> bool:
        config = self._settings.config

        def in_hours(store: Store) -> bool:
            local = store.clock.now().astimezone(config.site.time_zone)
            return within(config.door.free_passage, local, store.timetable.get().holidays) and not (
                store.clock_doubt()
            )

        able = self._lock.status.mode is DoorMode.NORMAL and self._lock.fault is None
        able = able and not self._settings.fault
        return bool(config.door.free_passage and able and not config.door.trial) and (
            await self._store_thread.do(in_hours)
        )

    async def _log_unlock(self, detail: str, order: Unlock | SetMode) -> float:
        """Log an operator's unlock. Returns the deadline after which the order is too late."""
        until_s = self._fresh_until_s(order.sent_s)
        self._require_relay()
        logged = asyncio.wrap_future(self._store_thread.note(EventKind.UNLOCKED, detail=detail, by=order.by))
        with suppress(Refusal, TimeoutError):
            async with asyncio.timeout(_LOG_WAIT_S):
                await asyncio.shield(logged)
        return until_s

    def _fresh_until_s(self, sent_s: float) -> float:
        until_s = believed_s(sent_s, self._clock()) + _FRESH_S
        require_fresh(until_s, self._clock())
        return until_s

    def _require_relay(self) -> None:
        if self._settings.config.relay.driver is Driver.NONE:
            raise Refusal(Reason.NO_RELAY)
        if self._lock.fault is not None:
            raise Refusal(Reason.RELAY_FAULT, self._lock.fault)

    async def _remember(self, by: str) -> None:
        self._store_thread.note(EventKind.MODE_SET, detail=self._lock.status.mode, by=by)
        try:
            async with self._marking:
                mode, mark = self._lock.status.mode, self._settings.config.store.lockdown_mark
                await asyncio.to_thread(set_mark, mark, present=mode is DoorMode.LOCKDOWN)
                self._marked = mode is DoorMode.LOCKDOWN
        except OSError as error:
            detail = f"the door's mode is {mode}, but a restart may undo that: {error}"
            raise Refusal(Reason.STORE_FAULT, detail) from error
