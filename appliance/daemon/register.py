"""Changes to people and to the timetable. Each runs on the store's thread, as one commit with its event."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from appliance.access.cards import card_of
from appliance.access.changing_faces import enrolment_in
from appliance.access.identity import name_key, plain_text, tidy_consent, tidy_name
from appliance.access.pin_change import PinChange
from appliance.access.pins import Pins
from appliance.access.terms import Terms, group_named, on_terms
from appliance.access.times import parse_date
from appliance.config import Config
from appliance.daemon.kept_entries import KeptEntries
from appliance.hours import tidy_span
from appliance.protocol.messages import Change, Enrol, EnrolMode, KeptEntry, Parcel, SetTimetable
from appliance.reasons import Reason, Refusal
from appliance.records import DEFAULT_GROUP, EventKind, Person, Timetable
from appliance.store.database import Store
from appliance.store.people import Record
from appliance.verdict import MAX_CAPTURES, Enrolment

_DAY_S = 86_400
_ERASED_AT_ONCE = 50  # so that a long purge never keeps the door waiting
_ENROL_EVENTS = {
    EnrolMode.NEW: EventKind.ENROLLED,
    EnrolMode.ADD: EventKind.SCANS_ADDED,
    EnrolMode.REPLACE: EventKind.SCANS_REPLACED,
}


@dataclass(frozen=True)
class Register:
    store: Store
    config: Config
    by: str

    def draft(self, order: Enrol, pins: PinChange | None, scans: int) -> Record:
        """Everything about an enrolment but its geometry. A new person's id is 0 as yet."""
        now, terms = self.store.clock.now(), order.terms
        if order.mode is EnrolMode.NEW:
            record = Record(Person(0, tidy_name(order.name), now, now), self.store.clock.age_s())
            terms = replace(terms, groups=(DEFAULT_GROUP,)) if terms.groups is UNSET else terms
        else:
            record = self.store.people.named(order.name)
        person, new_pins = record.person, pins.applied_to(record.pins) if pins else order.pins
        if scans:
            consent = tidy_consent(person.consent if order.consent is None else order.consent)
            if (total := scans + person.scans * (order.mode is EnrolMode.ADD)) > MAX_CAPTURES:
                raise Refusal(Reason.TOO_MANY_SCANS, f"{total} in all, and the limit is {MAX_CAPTURES}")
            consented = person.consented if order.consent is None else order.consented or now
            person = replace(person, scans=total, consent=consent, consented=consented, last_used=now)
        record = self._on_terms(
            replace(record, person=person, used_s=self.store.clock.age_s()), terms, new_pins
        )
        if not scans and not (order.mode is EnrolMode.NEW and record.person.badge and record.person.has_pin):
            raise Refusal(Reason.INCOMPLETE, "give scans, or for a new person without them a badge and a PIN")
        return record

    def enrol(
        self, order: Enrol, drafted_id: int, pins: PinChange | None, vetted: Enrolment, matcher: str
    ) -> Person:
        people, record = self.store.people, self.draft(order, pins, len(vetted.captures))
        if record.person.id != drafted_id:
            raise Refusal(
                Reason.UNKNOWN_PERSON, "that name went to someone else while the scans were checked"
            )
        person = replace(record.person, id=record.person.id or people.new_id())
        twins = [twin for twin in map(people.with_id, vetted.matched) if twin and twin.person.scans]
        if twins and not (person.needs_badge and all(twin.person.needs_badge for twin in twins)):
            if not order.lookalike:
                raise Refusal(Reason.ALREADY_ENROLLED, ", ".join(twin.person.name for twin in twins))
            for twin in twins:
                self.change(Change(twin.person.name, Terms(needs_badge=True)), None)
            person = self._on_terms(replace(record, person=person), Terms(needs_badge=True), None).person
        if vetted.changed_face and not order.changed_face:
            raise Refusal(Reason.CHANGED_FACE)
        kept = people.face(person.id) if order.mode is EnrolMode.ADD else None
        self.store.erased &= not (order.mode is EnrolMode.REPLACE or person.kept_entries)
        afresh = replace(record, person=replace(person, scans_due=None), margins=())
        captures = [*enrolment_in(kept.captures if kept else ()), *vetted.captures]
        person = people.put_with_face(afresh, matcher, captures)
        said = _named(order.terms, ["the face did not match the old scans"] * vetted.changed_face)
        self._log(_ENROL_EVENTS[order.mode], person.id, said)
        return person

    def change(self, order: Change, pins: PinChange | None) -> Person:
        record = self.store.people.named(order.name)
        if order.rename is not None:
            record = replace(record, person=replace(record.person, name=tidy_name(order.rename)))
        record = self._on_terms(record, order.terms, pins.applied_to(record.pins) if pins else None)
        self.store.people.put(record)
        self._log(EventKind.CHANGED, record.person.id, _named(order.terms, ["name"] * bool(order.rename)))
        if not record.person.learn_from_entries or record.person.needs_badge:
            return KeptEntries(self.store, self.by).forget(record)
        return record.person

    def export(self, name: str) -> Parcel:
        record = self.store.people.named(name)
        captures = face.captures if (face := self.store.people.face(record.person.id)) else ()
        self._log(EventKind.EXPORTED, record.person.id, "")
        surfaces = tuple(each.surface for each in enrolment_in(captures))
        entries = tuple(KeptEntry(each.entered, each.surface) for each in captures if each.entered)
        return Parcel(record.person, surfaces, record.pins, entries)

    def erase_face(self, record: Record, why: str) -> Person:
        """Their badge and PIN stay."""
        person = self.store.people.put_with_face(record.without_face(), "", ())
        self.store.erased = False
        self._log(EventKind.FACE_ERASED, person.id, why)
        return person

    def remove(self, person_id: int, why: str = "") -> None:
        self.store.people.delete(person_id)
        self.store.erased = False
        self._log(EventKind.REMOVED, person_id, why)

    def erase_due(self) -> list[int]:
        """Some of those who are long unused or expired. The site's age decides, so no clock hastens it."""
        privacy, clock = self.config.privacy, self.store.clock
        unused_s, expired_s = (
            clock.age_s() - _DAY_S * d for d in (privacy.unused_days, privacy.expired_days)
        )
        erased: list[int] = []
        for record in self.store.people.due(unused_s, expired_s):
            until, expires_s = record.person.valid_until, record.expires_s if record.person.scans else None
            if record.used_s < unused_s:
                self.remove(record.person.id, f"unused for {privacy.unused_days:g} days")
            elif until and until < clock.now() and expires_s is not None and expires_s < expired_s:
                # Their PIN goes too, or extending their stay would let them in with no face.
                no_pins = self._on_terms(record, Terms(pin=None, duress_pin=None), Pins())
                self.erase_face(no_pins, "their access has ended")
            else:
                continue
            erased.append(record.person.id)
            if len(erased) == _ERASED_AT_ONCE:
                break
        return erased

    def refile_badges(self) -> None:
        """Version 1 kept a badge's full-width digits, which a reader now gives as plain ones."""
        people = self.store.people
        for person in people.all():
            if person.badge and (badge := plain_text(person.badge)) != person.badge:
                if people.with_badge(badge):
                    detail = "their badge is also someone else's. Give one of them another"
                    self.store.log.add(EventKind.FAULT, person.id, Reason.BADGE_TAKEN, detail=detail)
                elif record := people.with_id(person.id):
                    people.put(replace(record, person=replace(person, badge=badge)))

    def follow_new_time(self) -> None:
        """The operator has set the clock, so each end of access is now that much nearer or further."""
        for record, expires_s, until in self._ending():
            if until > self.store.clock.now() or expires_s > self.store.clock.age_s():
                self.store.people.put(replace(record, expires_s=self._age_at(until)))

    def follow_corrected_clock(self) -> None:
        """A time source may have corrected the clock. In case it is wrong, erasure waits for a week."""
        for record, expires_s, until in () if self.store.clock_doubt() else self._ending():
            if until < self.store.clock.now() and (latest_s := self._age_at(until) + 7 * _DAY_S) < expires_s:
                self.store.people.put(replace(record, expires_s=latest_s))

    def set_timetable(self, order: SetTimetable) -> Timetable:
        old = self.store.timetable.get()
        groups, holidays = dict(old.groups), set(old.holidays)
        for typed, hours in order.groups.items():
            if hours is None:
                del groups[name := group_named(typed, groups)]
                if members := sum(name in person.groups for person in self.store.people.all()):
                    raise Refusal(Reason.GROUP_IN_USE, f"{name} has {members}")
            else:
                name = next((n for n in groups if name_key(n) == name_key(typed)), tidy_name(typed))
                groups[name] = tuple(map(tidy_span, hours))
            said = "removed" if hours is None else "; ".join(groups[name]) or "never"
            self._log(EventKind.TIMETABLE_SET, None, f"group {name}: {said}")
        for typed, is_holiday in order.holidays.items():
            day = parse_date(typed)
            if is_holiday == (day in holidays):
                continue
            holidays = holidays | {day} if is_holiday else holidays - {day}
            self._log(EventKind.TIMETABLE_SET, None, f"holiday {day} {'added' if is_holiday else 'removed'}")
        if (new := Timetable(groups, frozenset(holidays))) != old:
            self.store.timetable.put(new)
        return new

    def _on_terms(self, record: Record, terms: Terms, pins: Pins | None) -> Record:
        """`pins` are the person's, with the changes in `terms` hashed already."""
        people = self.store.people
        person = on_terms(record.person, terms, self.store.timetable.get(), self.config.site.time_zone)
        if (namesake := people.with_name(person.name)) and namesake.person.id != person.id:
            raise Refusal(Reason.NAME_TAKEN, namesake.person.name)
        if person.badge and (holder := people.with_badge(person.badge)) and holder.person.id != person.id:
            raise Refusal(Reason.BADGE_TAKEN, holder.person.name)
        if self.config.osdp.port and person.badge and terms.badge is not UNSET:
            card_of(person.badge, self.config.osdp.card_bits)
        if pins:
            person = replace(person, has_pin=bool(pins.usual), has_duress_pin=bool(pins.duress))
        expires_s = record.expires_s
        if terms.valid_until is not UNSET:
            expires_s = self._age_at(person.valid_until) if person.valid_until else None
        return replace(record, person=person, expires_s=expires_s, pins=pins or record.pins)

    def _age_at(self, time: datetime) -> float:
        """The site's age when the clock will read `time`, or now if that is past."""
        return self.store.clock.age_s() + max((time - self.store.clock.now()).total_seconds(), 0)

    def _ending(self) -> Iterator[tuple[Record, float, datetime]]:
        """Each record that has a face and an end, with that end as the site's age and as a time."""
        for record in self.store.people.due(-math.inf, math.inf):
            if record.expires_s is not None and record.person.valid_until:
                yield record, record.expires_s, record.person.valid_until

    def _log(self, kind: EventKind, person_id: int | None, detail: str) -> None:
        self.store.log.add(kind, person_id, detail=detail, by=self.by)


def _named(terms: Terms, also: Sequence[str] = ()) -> str:
    """For the log: what was set, but no badge and no PIN."""

    def said(name: str, value: Any) -> str:
        if value is None or value == ():
            return f"{name} cleared"
        if name in ("badge", "pin", "duress_pin"):
            return name
        return f"{name}: {' '.join(value) if name == 'groups' else value}"

    return ", ".join([*also, *starmap(said, terms.given.items())])
