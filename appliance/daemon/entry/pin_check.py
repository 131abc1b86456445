"""Checks a person's PIN, and raises the silent alarm if it is their duress PIN."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from appliance.access.pins import Pins
from appliance.access.records import EventKind
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.transport.event_stream import EventStream
from appliance.protocol.messages import Duress
from appliance.reasons import Refusal
from appliance.store.person_record import Record


@dataclass(frozen=True)
class PinCheck:
    """The checker of PINs, which counts wrong ones towards the back-off. Its methods raise `Refusal`."""

    _store_thread: StoreThread
    _lock: LockThread
    _stream: EventStream
    _tries: FailedTries

    async def require_right(self, pin: str, record: Record) -> None:
        await self.require_no_wait(pin, record)
        try:
            await self._alarm_if_duress(pin, record)
        except Refusal:
            await self._tries.failed(record.person.id)
            raise

    async def require_no_wait(self, pin: str | None, record: Record) -> None:
        """Refuse during a back-off.

        A duress PIN still raises its alarm. It opens nothing, so a guess reveals nothing.
        """
        try:
            self._tries.require_no_wait(record.person.id)
        except Refusal:
            if pin:
                await self.heed_duress(pin, record)
            raise

    async def heed_duress(self, pin: str, record: Record) -> None:
        """Raise the alarm if it is their duress PIN. Any other PIN is ignored."""
        with suppress(Refusal):
            await self._alarm_if_duress(pin, record)

    async def _alarm_if_duress(self, pin: str, record: Record) -> None:
        """Raises `Refusal` if it is neither of their PINs."""
        if await asyncio.to_thread((record.pins or Pins()).is_duress, pin):
            self._lock.signal_duress()
            logged = self._store_thread.note(EventKind.DURESS, person_id=record.person.id)
            self._stream.publish_when_logged(Duress(record.person.name), logged)
