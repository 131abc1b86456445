"""From a claim and a face to an outcome: the only way by which a person reaches the relay or the panel."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from appliance.access.attempts import risk_per_frame
from appliance.access.cards import card_of
from appliance.access.changing_faces import is_clear, may_keep, whose_refusal
from appliance.access.freshness import require_fresh
from appliance.access.pins import Pins
from appliance.access.rules import Claim, require_allowed, require_shown
from appliance.access.stretched_scans import StretchedScans
from appliance.config import Asks
from appliance.daemon.failed_tries import FailedTries
from appliance.daemon.jobs import Recognise
from appliance.daemon.keeper import Keeper
from appliance.daemon.learner import Learner
from appliance.daemon.lock import Lock
from appliance.daemon.settings import Settings
from appliance.daemon.stream import Stream
from appliance.daemon.worker import Worker
from appliance.protocol.messages import Decision, Duress
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.records import DoorMode, EventKind, Person
from appliance.store.database import Store
from appliance.store.people import Record
from appliance.verdict import Verdict

if TYPE_CHECKING:  # its library is an extra
    from appliance.devices.panel import Panel

_journal = logging.getLogger(__name__)


def decision(reason: Reason, *, over: bool, person: str | None = None) -> Decision:
    return Decision(reason is Reason.GRANTED, person, reason, reason.sentence, over)


class Gate:
    """Serves one caller at a time."""

    def __init__(
        self,
        settings: Settings,
        keeper: Keeper,
        worker: Worker,
        lock: Lock,
        panel: Panel | None,
        stream: Stream,
        clock: Callable[[], float],
    ) -> None:
        self._settings = settings
        self._keeper = keeper
        self._worker = worker
        self._lock = lock
        self._panel = panel
        self._stream = stream
        self._clock = clock
        self.tries = FailedTries(settings, keeper, lock, clock)
        self.stretched = StretchedScans()
        self.learner = Learner(settings, keeper, worker)

    async def claimant(self, claim: Claim) -> Person | None:
        """Whom to compare a face with; `None` is everyone. A claim never falls back to that."""
        await self.tries.load()
        if not (claim.names_someone or self._keeper.fault):  # a store at fault is named at once
            return None
        try:
            record = await self._keeper.do(partial(_claimant, claim))
        except Refusal as refusal:
            if refusal.reason is Reason.UNKNOWN_BADGE:
                self.tries.guessed()
            raise
        return record.person if record else None

    async def require_ready(self, claim: Claim, person: Person | None, *, first_try: bool) -> None:
        """Raises `Refusal` if nothing is to be compared yet."""
        if person and first_try:
            await self._require_not_backed_off(person.id, claim.pin)
        require_shown(claim, self._settings.config.door.mode, person)

    async def compare(
        self, scan: RawScan, person: Person | None, until_s: float, *, first_try: bool
    ) -> Verdict:
        """Raises `Refusal`."""
        config, claimed = self._settings.config, person.id if person else None
        if person and not person.scans:
            raise Refusal(Reason.NO_FACE_ENROLLED)
        require_fresh(until_s, self._clock())
        if first_try and not person:
            self.tries.require_no_wait(None)
        risk = risk_per_frame(config.door.risk, config.attempt.max_scored)
        job = Recognise(risk, claimed, config.scanner.zone)
        async with self._worker.turn(wait_s=until_s - self._clock()) as process:
            verdict = await process.do(job, config.worker.deadline_s, [scan])
        self.stretched.saw(verdict)
        if self.stretched.warning:  # this scan then says nothing of how anyone's face has changed
            verdict = replace(verdict, nearest=None)
        if verdict.reason is Reason.GRANTED:
            self.tries.succeeded(None)
            return verdict
        if first_try and verdict.score is not None:  # at once, or attempts left open would count for nothing
            await self.tries.failed(claimed)
        return replace(verdict, person=claimed)

    async def admit(
        self, claim: Claim, match: Verdict, until_s: float, scan: RawScan | None = None
    ) -> Decision:
        """Ends an attempt in which `match.person` was recognised or, having no face, showed their badge."""
        try:
            pins = None if claim.pin is None else await self._check_pin(claim.pin, match)
            # A face alone, as at a kiosk, must not buy more guesses at a PIN that the door asks for.
            if claim.pin is not None or self._settings.config.door.mode is not Asks.FACE_PIN:
                self.tries.succeeded(match.person)
            require_fresh(until_s, self._clock())
            person, may_learn = await self._keeper.do(partial(self._log_admission, claim, match, pins))
        except Refusal as refusal:
            await self.log_denial(replace(match, reason=refusal.reason, detail=refusal.detail))
            return decision(refusal.reason, over=True)
        if not claim.opens:
            return decision(Reason.VERIFIED, over=True, person=person.name)
        try:
            await self._open_for(person, until_s)
        except Refusal as refusal:
            self._keeper.note_fault(refusal.reason, "the last grant opened nothing")
            return decision(refusal.reason, over=True)
        if scan and may_learn:
            self.learner.offer(person.id, scan)
        return decision(Reason.GRANTED, over=True, person=person.name)

    async def log_denial(self, verdict: Verdict) -> None:
        try:
            await self._keeper.do(partial(_log_denial, verdict))
        except Refusal:
            _journal.warning("denied, and not logged: %s", verdict.reason)

    async def _check_pin(self, pin: str, match: Verdict) -> Pins | None:
        """Raises `Refusal`. Returns the PINs of which it is one."""
        record = await self._keeper.do(partial(_still_enrolled, match))
        await self._require_not_backed_off(record.person.id, pin)
        try:
            await self._alarm_if_duress(pin, record)
        except Refusal:
            await self.tries.failed(record.person.id)
            raise
        return record.pins

    async def _require_not_backed_off(self, person_id: int, pin: str | None) -> None:
        """A duress PIN raises its alarm all the same. It opens nothing then, so a guess learns nothing."""
        try:
            self.tries.require_no_wait(person_id)
        except Refusal:
            with suppress(Refusal):
                if pin and (record := await self._keeper.do(lambda store: store.people.with_id(person_id))):
                    await self._alarm_if_duress(pin, record)
            raise

    async def _alarm_if_duress(self, pin: str, record: Record) -> None:
        """Raises `Refusal` if it is neither of their PINs."""
        if await asyncio.to_thread((record.pins or Pins()).is_duress, pin):
            self._lock.signal_duress()
            self._stream.publish(Duress(record.person.name))
            self._keeper.note(EventKind.DURESS, person_id=record.person.id)

    def _log_admission(
        self, claim: Claim, match: Verdict, pins: Pins | None, store: Store
    ) -> tuple[Person, bool]:
        """Every rule, on what the store says now, and in one commit with the event.

        Returns the person, and whether the door may learn from this entry.
        """
        if self._settings.fault:
            raise Refusal(Reason.CONFIG_FAULT)
        config, record = self._settings.config, _still_enrolled(match, store)
        person, now = record.person, store.clock.now()
        if claim.badge not in (None, person.badge):
            raise Refusal(Reason.UNKNOWN_BADGE, "it was taken away while the scan was judged")
        if pins not in (None, record.pins):
            raise Refusal(Reason.WRONG_PIN, "it was changed while it was checked")
        require_shown(claim, config.door.mode, person)
        require_allowed(
            person, store.timetable.get(), now.astimezone(config.site.time_zone), store.clock_doubt()
        )
        if claim.opens:
            self._require_openable(person)
        may_learn = False
        if nearest := match.nearest:
            may_learn = may_keep(person, now) and is_clear(nearest.margin, record.margins)
            record = record.after_attempt(nearest.margin)
        store.people.note_use(record, now, store.clock.age_s())
        kind, reason = (
            (EventKind.GRANTED, Reason.GRANTED) if claim.opens else (EventKind.VERIFIED, Reason.VERIFIED)
        )
        _log(kind, replace(match, reason=reason), store)
        return person, may_learn

    def _require_openable(self, person: Person) -> None:
        if self._lock.status.mode is DoorMode.LOCKDOWN:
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
        granted = self._lock.unlock(lambda door, now_s: door.granted(now_s, long=person.long_unlock), until_s)
        if (await asyncio.wrap_future(granted)).mode is DoorMode.LOCKDOWN:
            raise Refusal(Reason.LOCKDOWN)
        if self._panel:
            await asyncio.wrap_future(self._panel.send(self._card(person), until_s))

    def _card(self, person: Person) -> bytes:
        try:
            return card_of(person.badge or "", self._settings.config.osdp.card_bits)
        except Refusal:
            raise Refusal(Reason.NO_BADGE, "it is missing, or does not fit `osdp.card_bits`") from None


def _claimant(claim: Claim, store: Store) -> Record | None:
    if claim.name is not None:
        if record := store.people.with_name(claim.name):
            return record
        raise Refusal(Reason.UNKNOWN_PERSON)
    if claim.badge is not None:
        if record := store.people.with_badge(claim.badge):
            return record
        raise Refusal(Reason.UNKNOWN_BADGE)
    return None


def _still_enrolled(match: Verdict, store: Store) -> Record:
    """The store has the last word on who is enrolled, not the gallery."""
    record = None if match.person is None else store.people.with_id(match.person)
    if record is None or bool(record.person.scans) != (match.score is not None):
        raise Refusal(Reason.NO_MATCH, "their enrolment changed while they were judged")
    return record


def _log_denial(verdict: Verdict, store: Store) -> None:
    _log(EventKind.DENIED, verdict, store)
    if nearest := whose_refusal(verdict):
        store.people.note_refusal(nearest.person, nearest.margin)


def _log(kind: EventKind, verdict: Verdict, store: Store) -> None:
    store.log.add(kind, verdict.person, verdict.reason, verdict.score, verdict.detail)
