"""What an operator may read of people and of the log. Each runs on the store's thread."""

from datetime import tzinfo

from msgspec.structs import replace

from appliance.access.changing_faces import enrolment_in, entries_in
from appliance.access.identity import number_in
from appliance.access.people_search import Listing, search
from appliance.access.records import Alarm, EventKind, Person
from appliance.access.times import parse_time, with_day_spelt_out
from appliance.config.schema import Direction
from appliance.daemon.operator.directory import Directory
from appliance.daemon.operator.people_changes import whom
from appliance.protocol.messages import (
    Export,
    FindPeople,
    FoundPeople,
    Inside,
    KeptEntry,
    LogPage,
    Parcel,
    PeopleList,
    ReadLog,
    RollCall,
    ScanFacts,
)
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.store.event_search import Search

_OUTCOMES = {*EventKind, *Reason, *Alarm}


def one_person(who: int | str, store: Store) -> PeopleList:
    return PeopleList([store.people.get(who).person])


def everyone(directory: Directory, store: Store) -> PeopleList:
    return PeopleList(_as_of_now(directory.everyone, store))


def find_people(order: FindPeople, directory: Directory, store: Store) -> FoundPeople:
    lists = {"due": directory.due, "waiting": directory.waiting}
    found = search(lists[order.only], order.search) if order.only else directory.search(order.search)
    shown = _as_of_now(found[order.start : order.start + order.count], store)
    return FoundPeople(shown, len(found), len(directory.due), len(directory.waiting))


def roll_call(directory: Directory, _: Store) -> RollCall:
    return RollCall(
        [
            Inside(each.id, each.person.name, last.time, last.door or None)
            for each in directory.everyone
            if (last := each.person.passage) and last.direction is Direction.IN
        ]
    )


def _as_of_now(listings: list[Listing], store: Store) -> list[Person]:
    now = store.clock.now()
    return [each.person.at(now) for each in listings]


def export(order: Export, store: Store) -> Parcel:
    """Export a person. It is logged, since it gives out a face."""
    record = store.people.get(whom(order))
    captures = face.captures if (face := store.people.face(record.person.id)) else ()
    enrolment, entries = [] if order.only_entries else enrolment_in(captures), entries_in(captures)
    store.log.add(
        EventKind.EXPORTED,
        record.person.id,
        detail="the kept scans were looked at" * order.only_entries,
        by=order.by,
    )
    return Parcel(
        record.person,
        tuple(each.surface for each in enrolment),
        None if order.only_entries else record.pins,
        tuple(KeptEntry(each.taken, each.surface) for each in entries if each.taken),
        tuple(
            ScanFacts(each.taken, each.origin, each.skin, each.noise_mm) for each in (*enrolment, *entries)
        ),
    )


def read_log(order: ReadLog, zone: tzinfo | None, directory: Directory, store: Store) -> LogPage:
    only = order.filter
    if unknown := set(only.outcomes) - _OUTCOMES:
        raise Refusal(Reason.BAD_OUTCOME, ", ".join(unknown))
    today = store.clock.now().astimezone(zone).date()
    since, until = (
        None if typed is None else parse_time(with_day_spelt_out(typed, today), zone, end_of_day=is_end)
        for typed, is_end in ((only.since, False), (only.until, True))
    )
    here = store.place.get().door
    doors = None if only.door is None else [only.door, *[""] * (only.door == here)]
    people = (
        _person_ids(only.person, store)
        if not only.search
        else sorted(each.id for each in directory.search(only.search))  # SQLite takes them faster in order
    )
    query = Search(people, since, until, only.outcomes, doors)
    if order.count_only:
        count, reached, more = store.log.count(query, order.start, order.backwards)
        return LogPage([], reached, more, count)
    events, reached, more = store.log.page(
        query, order.start, order.backwards, store.people.name_of, order.most
    )
    return LogPage(
        [replace(each, door=each.door or here) for each in events] if here else events, reached, more
    )


def _person_ids(who: str | int | tuple[int, ...] | None, store: Store) -> tuple[int, ...] | None:
    """A number also finds the events of someone who has been removed."""
    if isinstance(who, str) and not store.people.ids_named(who):
        who = number_in(who) or _bare_number(who.strip(), store) or who
    if who is None or isinstance(who, tuple):
        return who
    was_given = isinstance(who, int) and 0 < who <= store.people.last_id.get()
    return (int(who) if was_given else store.people.id_of(who),)


def _bare_number(typed: str, store: Store) -> int | None:
    """A person's number without its `#`. Raises `Refusal` if it could as well be a badge."""
    number = number_in(f"#{typed}")
    if number and (typed.startswith("0") or store.people.id_with_badge(typed) not in (None, number)):
        raise Refusal(
            Reason.UNKNOWN_PERSON, f"{typed} may be a badge. For a person's number, write #{number}"
        )
    return number
