"""Every change to a person: its checks, the change, and its event. The caller makes them one commit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from dataclasses import replace as replaced
from itertools import starmap
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from appliance.access.cards import card_of
from appliance.access.changing_faces import enrolment_in
from appliance.access.identity import name_key, tidy_badge, tidy_consent, tidy_name
from appliance.access.managed import after_change
from appliance.access.pin_change import PinChange
from appliance.access.pins import Pins
from appliance.access.records import DEFAULT_GROUP, EventKind, Person
from appliance.access.terms import Terms, on_terms
from appliance.config.schema import Config
from appliance.daemon.operator.kept_entries import KeptEntries
from appliance.protocol import messages
from appliance.protocol.messages import Change, Enrol, EnrolMode, PersonChange, Reply
from appliance.reasons import Problems, Reason, Refusal
from appliance.recognition.verdict import MAX_CAPTURES, Enrolment, Origin
from appliance.store.database import Store
from appliance.store.person_record import Record, Use

_ENROL_EVENTS = {
    EnrolMode.NEW: EventKind.ENROLLED,
    EnrolMode.ADD: EventKind.SCANS_ADDED,
    EnrolMode.REPLACE: EventKind.SCANS_REPLACED,
}


@dataclass(frozen=True)
class Prepared:
    """The slow parts of a change, which were worked out off the store's thread."""

    pins: PinChange | None = None
    vetted: Enrolment = Enrolment()  # noqa: RUF009
    matcher: str = ""
    problems: Problems = field(default_factory=Problems)


def whom(order: PersonChange | messages.Export) -> int | str:
    return order.name if order.id is None else order.id


@dataclass(frozen=True)
class PeopleChanges:
    """The operations that change people, for use on the store's thread.

    Its methods raise `Refusal`. `by` names the operator in the log.
    """

    store: Store
    config: Config
    by: str

    def apply(self, order: PersonChange, prepared: Prepared) -> Reply:
        """Apply one order. Withdrawal and removal skip the revision check: taking access away always wins."""
        people = self.store.people
        match order:
            case Enrol():
                return self._enrol(order, prepared)
            case Change():
                person = self._change(order, prepared)
            case messages.ForgetEntries():
                person = KeptEntries(self.store, self.by).forget(people.get(whom(order)), order.times)
            case messages.Withdraw():
                person = self.erase_face(people.get(whom(order)), "consent withdrawn")
            case messages.Remove():
                person_id = people.id_of(whom(order))
                removed = messages.Removed(person_id, people.name_of(person_id) or order.name)
                self.remove(person_id)
                return removed
        return messages.PeopleList([person])

    def erase_face(self, record: Record, why: str) -> Person:
        """Erase a person's face. Their badge and PIN stay."""
        people = self.store.people
        person = people.put_face(people.put(record.without_face()), "", ()).person
        self._log(EventKind.FACE_ERASED, person.id, why)
        return person

    def remove(self, person_id: int, why: str = "") -> None:
        self.store.people.delete(person_id)
        self._log(EventKind.REMOVED, person_id, why)

    def _change(self, order: Change, prepared: Prepared) -> Person:
        record, problems, pins = self.store.people.get(whom(order)), prepared.problems, prepared.pins
        if order.rename is not None or not order.terms.only_takes_away:
            _require_unchanged(record, order.revision)
        if order.rename is not None:
            with problems.noted():
                record = self._under_name(record, order.rename, order)
        new_pins = pins.applied_to(record.pins) if pins else None
        record = self._on_terms(record, order.terms, new_pins, problems, order.roster_id)
        problems.raise_any()
        record = self.store.people.put(record)
        self._log(
            EventKind.CHANGED,
            record.person.id,
            _named(order.terms, ["name"] * bool(order.rename)) or "adopted",
        )
        if not record.person.learn_from_entries or record.person.needs_badge:
            return KeptEntries(self.store, self.by).forget(record)
        return record.person

    def _enrol(self, order: Enrol, prepared: Prepared) -> messages.Enrolled:
        people, vetted = self.store.people, prepared.vetted
        record = self._drafted(order, prepared, len(vetted.captures) + order.planned_scans * order.dry_run)
        record = self._told_from_twins(record, vetted.matched, order.lookalike)
        if vetted.changed_face and not order.changed_face:
            raise Refusal(Reason.CHANGED_FACE)
        kept = people.face(record.person.id) if order.mode is EnrolMode.ADD else None
        origin, now = Origin.IMPORT if order.consented else Origin.ENROLMENT, self.store.clock.now()
        new = (replaced(each, origin=origin, taken=now) for each in vetted.captures)
        record = people.add(record) if order.mode is EnrolMode.NEW else people.put(record)
        # Old scans keep their own matcher's version, so that all are rebuilt if it differs.
        matcher = prepared.matcher if not kept or kept.matcher == prepared.matcher else ""
        person = people.put_face(record, matcher, [*enrolment_in(kept.captures if kept else ()), *new]).person
        said = _named(order.terms, ["the face did not match the old scans"] * vetted.changed_face)
        self._log(_ENROL_EVENTS[order.mode], person.id, said)
        return messages.Enrolled(person, list(filter(None, map(people.name_of, vetted.similar))))

    def _drafted(self, order: Enrol, prepared: Prepared, scans: int) -> Record:
        """Check and build the record for an enrolment, without its geometry. A new person's id is still 0."""
        now, terms, problems = self.store.clock.now(), order.terms, prepared.problems
        record = Record(Person(0, "", now, now), None, Use(now, 0))
        if order.mode is EnrolMode.NEW:
            terms = replace(terms, groups=(DEFAULT_GROUP,)) if terms.groups is UNSET else terms
            with problems.noted():
                record = self._under_name(record, order.name, order)
            with problems.noted():
                self._require_never_removed(order)
        else:
            _require_unchanged(record := self.store.people.get(whom(order)), order.revision)
        if order.mode is EnrolMode.NEW and order.awaits_face and not scans:
            record = record.with_person(awaits_face=True)
        if scans or (record.person.awaits_face and order.consent is not None):
            with problems.noted():
                consent = tidy_consent(record.person.consent if order.consent is None else order.consent)
                consented = record.person.consented if order.consent is None else order.consented or now
                record = record.with_person(consent=consent, consented=consented)
        if scans:
            with problems.noted():
                if (total := scans + record.person.scans * (order.mode is EnrolMode.ADD)) > MAX_CAPTURES:
                    raise Refusal(Reason.TOO_MANY_SCANS, f"{total} in all, and the limit is {MAX_CAPTURES}")
                record = record.with_person(scans=total, awaits_face=False)
        pins = prepared.pins.applied_to(record.pins) if prepared.pins else order.pins
        record = self._on_terms(record, terms, pins, problems, order.roster_id)
        problems.raise_any()
        may_lack_scans = record.person.has_a_way_in or order.awaits_face or order.roster_id is not None
        if not scans and not (order.mode is EnrolMode.NEW and may_lack_scans):
            raise Refusal(Reason.INCOMPLETE, "give scans, or for a new person without them a badge and a PIN")
        return record.with_use(last_used=now, used_s=self.store.clock.age_s(), margins=())

    def _told_from_twins(self, record: Record, matched: Sequence[int], lookalike: bool) -> Record:
        """Handle look-alikes: people whose faces match may be enrolled only if each needs a badge."""
        twins = [
            twin.person for twin in map(self.store.people.with_id, matched) if twin and twin.person.scans
        ]
        if not twins or all(each.needs_badge for each in (record.person, *twins)):
            return record
        if not lookalike:
            raise Refusal(Reason.ALREADY_ENROLLED, ", ".join(twin.name for twin in twins))
        for twin in twins:
            self._change(Change(twin.name, Terms(needs_badge=True), id=twin.id), Prepared())
        record = self._on_terms(record, Terms(needs_badge=True), None, problems := Problems())
        problems.raise_any()
        return record

    def _under_name(self, record: Record, typed: str, order: Enrol | Change) -> Record:
        """Another person's name may be given only by the roster, or if the operator confirms it."""
        people, name = self.store.people, tidy_name(typed)
        may_share = (
            order.namesake or order.roster_id is not None or name_key(name) == name_key(record.person.name)
        )
        if not may_share and (others := people.ids_named(name)):
            raise Refusal(Reason.NAME_TAKEN, people.name_of(others[0]) or name)
        return record.with_person(name=name)

    def _require_never_removed(self, order: Enrol) -> None:
        """A roster may be stale, so it does not bring back someone who was removed."""
        if order.roster_id is None:
            return
        people = self.store.people
        badge = order.terms.badge if isinstance(order.terms.badge, str) else None
        if people.was_removed_from_roster(order.roster_id, order.name, badge):
            raise Refusal(Reason.REMOVED_PERSON)
        if people.is_former_name(order.name, unless_managed=True):
            raise Refusal(Reason.REMOVED_PERSON, "or someone of that name was removed or renamed")

    def _on_terms(
        self,
        record: Record,
        terms: Terms,
        pins: Pins | None,
        problems: Problems,
        roster_id: str | None = None,
    ) -> Record:
        """Apply `terms`, noting problems. `pins` are the person's, with the changes in `terms` hashed."""
        people, person = self.store.people, record.person
        if roster_id is not None:
            holder = people.with_roster_id(roster_id)
            if (holder.person.id != person.id) if holder else person.roster:
                raise Refusal(Reason.STALE, "the roster id is someone else's, or they have another")
        with problems.noted():
            person = on_terms(person, terms, self.store.timetable.get(), self.config.site.time_zone)
        with problems.noted():
            self._require_free(terms.badge, person.id)
        person = replace(person, roster=after_change(record.person, person, terms, roster_id))
        if pins:
            person = replace(person, has_pin=bool(pins.usual), has_duress_pin=bool(pins.duress))
        if terms.valid_until is not UNSET:
            record = record.with_use(
                expires_s=person.valid_until and self.store.clock.age_at(person.valid_until)
            )
        return replace(record, person=person, pins=pins or record.pins)

    def _require_free(self, badge: object, person_id: int) -> None:
        if isinstance(badge, str):
            if (
                holder := self.store.people.with_badge(badge := tidy_badge(badge))
            ) and holder.person.id != person_id:
                raise Refusal(Reason.BADGE_TAKEN, holder.person.name)
            if self.config.osdp.port:
                card_of(badge, self.config.osdp.card_bits)

    def _log(self, kind: EventKind, person_id: int, detail: str) -> None:
        self.store.log.add(kind, person_id, detail=detail, by=self.by)


def _require_unchanged(record: Record, seen: int | None) -> None:
    if seen not in (None, record.person.revision):
        raise Refusal(Reason.STALE)


def _named(terms: Terms, also: Sequence[str] = ()) -> str:
    """For the log: what was set, but no badge and no PIN."""

    def said(name: str, value: Any) -> str:
        if value is None or value == ():
            return f"{name} cleared"
        if name in ("badge", "pin", "duress_pin"):
            return name
        return f"{name}: {' '.join(value) if name == 'groups' else value}"

    return ", ".join([*also, *starmap(said, terms.given.items())])
