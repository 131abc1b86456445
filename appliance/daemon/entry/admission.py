"""The only way by which a person reaches the relay or the panel."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from appliance.access.cards import card_of
from appliance.access.changing_faces import is_clear, may_keep, whose_refusal, with_margin
from appliance.access.door import Door
from appliance.access.entry.events import Admit, Result
from appliance.access.freshness import require_fresh
from appliance.access.pins import Pins
from appliance.access.records import Alarm, DoorMode, EventKind, Passage, Person
from appliance.access.rules import Claim, enters_twice, require_allowed, require_shown
from appliance.config.schema import Direction
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.entry.learning import Learner
from appliance.daemon.entry.pin_check import PinCheck
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Verdict
from appliance.store.database import Store
from appliance.store.person_record import Record

if TYPE_CHECKING:  # its library is an optional dependency
    from appliance.devices.panel import Panel

_journal = logging.getLogger(__name__)


@dataclass(frozen=True)
class Admission:
    """The last step for an identified person: it applies the rules, logs the outcome, and unlocks."""

    _settings: Settings
    _store_thread: StoreThread
    _lock: LockThread
    _panel: Panel | None
    _tries: FailedTries
    _pins: PinCheck
    _learner: Learner
    _shared: SharedChanges
    _clock: Callable[[], float]

    async def admit(self, work: Admit, scan: RawScan | None) -> Result:
        """Admit or deny a matched person. Someone with no face has no `scan`, and is known by their badge."""
        claim, match = work.claim, work.match
        try:
            for pin in work.unasked_pins:
                await self._pins.heed_duress(
                    pin, await self._store_thread.do(partial(self._still_enrolled, match))
                )
            pins = None if claim.pin is None else await self._check_pin(claim.pin, match)
            # If the door asks for a PIN, a face alone (as at a kiosk) must not reset the count of wrong PINs.
            if claim.pin is not None or not self._settings.config.door.mode.pin:
                self._tries.succeeded(match.person)
            require_fresh(work.fresh_until_s, self._clock())
            person, may_learn, event_id = await self._store_thread.do(
                partial(self._log_admission, claim, match, pins)
            )
        except Refusal as refusal:
            denial_id = await self.log_denial(replace(match, reason=refusal.reason, detail=refusal.detail))
            return Result(refusal.reason, over=True, detail=refusal.detail, event_id=denial_id)
        if not claim.opens:
            return Result(Reason.VERIFIED, over=True, name=person.name, event_id=event_id)
        try:
            await self._open_for(person, work.fresh_until_s)
        except Refusal as refusal:
            self._store_thread.note_fault(refusal.reason, "the last grant opened nothing")
            return Result(refusal.reason, over=True, event_id=event_id)
        if scan and may_learn:
            self._learner.offer(person.id, scan)
        return Result(Reason.GRANTED, over=True, name=person.name, event_id=event_id)

    async def foresee(self, person_id: int) -> tuple[Reason, str]:
        """What would happen if this person came now with all that they have, and were recognised."""

        def check(store: Store) -> None:
            if not self._is_way_out:
                self._require_allowed(person, store)
            if mode.face and not (person.has_a_way_in or person.awaits_face):
                raise Refusal(Reason.INCOMPLETE)
            require_shown(Claim(person.badge, pin="" if person.has_pin else None), mode, person)
            self._require_openable(person)

        mode = self._settings.config.door.mode
        person = await self._store_thread.do(lambda store: store.people.get(person_id).person)
        try:
            await self._store_thread.do(check)
            await self._tries.load()
            self._tries.require_no_wait(person_id)
        except Refusal as refusal:
            return refusal.reason, refusal.detail
        return Reason.GRANTED, ""

    async def log_denial(self, verdict: Verdict) -> int | None:
        """Returns the event's id."""
        try:
            return await self._store_thread.do(partial(_log_denial, verdict))
        except Refusal:
            _journal.warning("denied, and not logged: %s", verdict.reason)
            return None

    async def _check_pin(self, pin: str, match: Verdict) -> Pins | None:
        """Check the PIN, and return the stored hashes that it matched. Raises `Refusal`."""
        record = await self._store_thread.do(partial(self._still_enrolled, match))
        await self._pins.require_right(pin, record)
        return record.pins

    def _log_admission(
        self, claim: Claim, match: Verdict, pins: Pins | None, store: Store
    ) -> tuple[Person, bool, int]:
        """Check every rule against the current store, and log the event in the same commit.

        Returns the person, whether the door may learn from this entry, and the event's id.
        """
        config, record = self._settings.config, self._still_enrolled(match, store)
        person, now = record.person, store.clock.now()
        if claim.badge not in (None, person.badge):
            raise Refusal(Reason.UNKNOWN_BADGE, "it was taken away while the scan was judged")
        if pins not in (None, record.pins):
            raise Refusal(Reason.WRONG_PIN, "it was changed while it was checked")
        require_shown(claim, config.door.mode, person)
        if not (claim.opens and self._is_way_out):
            self._require_allowed(person, store)
        if claim.opens:
            self._require_openable(person)
            record = record.with_use(last_entry=now)
        if direction := config.door.direction if claim.opens else None:
            if config.door.alarm_if_entered_twice and enters_twice(person, direction, now):
                store.log.add(EventKind.ALARM, person.id, detail=Alarm.ENTERED_TWICE)
            record = record.with_use(passage=Passage(now, self._shared.door or "", direction))
        may_learn = False
        if nearest := match.nearest:
            may_learn = may_keep(person, now) and is_clear(nearest.margin, record.use.margins)
            record = record.with_use(margins=with_margin(record.use.margins, nearest.margin))
        store.people.put_use(record.with_use(last_used=now, used_s=store.clock.age_s()))
        kind, reason = (
            (EventKind.GRANTED, Reason.GRANTED) if claim.opens else (EventKind.VERIFIED, Reason.VERIFIED)
        )
        return person, may_learn, _log(kind, replace(match, reason=reason, detail=direction or ""), store)

    @property
    def _is_way_out(self) -> bool:
        """Leaving is never refused to someone who is recognised, whatever their terms or the door's mode."""
        return self._settings.config.door.direction is Direction.OUT and not self._settings.fault

    def _still_enrolled(self, match: Verdict, store: Store) -> Record:
        """The matched person's current record. The gallery may be stale, so the store decides."""
        record, was_compared = (
            None if match.person is None else store.people.with_id(match.person),
            match.score is not None,
        )
        needs_no_face = not (was_compared or self._settings.config.door.mode.face)
        if record is None or not (needs_no_face or bool(record.person.scans) == was_compared):
            raise Refusal(Reason.NO_MATCH, "their enrolment changed while they were judged")
        return record

    def _require_allowed(self, person: Person, store: Store) -> None:
        if self._settings.fault:
            raise Refusal(Reason.CONFIG_FAULT)
        if fault := self._shared.fault_in(store):
            raise Refusal(*fault)
        local = store.clock.now().astimezone(self._settings.config.site.time_zone)
        require_allowed(person, store.timetable.get().at(self._shared.door or ""), local, store.clock_doubt())

    def _require_openable(self, person: Person) -> None:
        if self._lock.status.mode is DoorMode.LOCKDOWN and not self._is_way_out:
            raise Refusal(Reason.LOCKDOWN)
        if self._settings.config.door.trial:
            raise Refusal(Reason.TRIAL, "it would have been granted")
        if self._lock.fault is not None:
            raise Refusal(Reason.RELAY_FAULT, self._lock.fault)
        if self._panel:
            self._card(person)
            if self._panel.fault is not None:
                raise Refusal(Reason.PANEL_FAULT, self._panel.fault)

    async def _open_for(self, person: Person, until_s: float) -> None:
        step = Door.released if (is_way_out := self._is_way_out) else Door.granted
        granted = self._lock.unlock(partial(step, long=person.long_unlock), until_s)
        if (await asyncio.wrap_future(granted)).mode is DoorMode.LOCKDOWN and not is_way_out:
            raise Refusal(Reason.LOCKDOWN)
        if self._panel:
            await asyncio.wrap_future(self._panel.send(self._card(person), until_s))

    def _card(self, person: Person) -> bytes:
        try:
            return card_of(person.badge or "", self._settings.config.osdp.card_bits)
        except Refusal:
            raise Refusal(Reason.NO_BADGE, "it is missing, or does not fit `osdp.card_bits`") from None


def _log_denial(verdict: Verdict, store: Store) -> int:
    if nearest := whose_refusal(verdict):
        with suppress(Refusal):
            if (record := store.people.with_id(nearest.person)) and record.person.scans:
                store.people.put_use(record.with_use(margins=with_margin(record.use.margins, nearest.margin)))
    return _log(EventKind.DENIED, verdict, store)


def _log(kind: EventKind, verdict: Verdict, store: Store) -> int:
    return store.log.add(kind, verdict.person, verdict.reason, verdict.score, verdict.detail)
