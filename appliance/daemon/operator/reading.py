"""What an operator may read of people and of the log. Each runs on the store's thread."""

from datetime import tzinfo

from appliance.access.changing_faces import enrolment_in, entries_in
from appliance.access.records import Alarm, EventKind
from appliance.access.times import parse_time
from appliance.daemon.operator.people_changes import whom
from appliance.protocol.messages import (
    Export,
    KeptEntry,
    ListPeople,
    LogPage,
    Parcel,
    PeopleList,
    ReadLog,
    ScanFacts,
)
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.store.events import Search

_OUTCOMES = {*EventKind, *Reason, *Alarm}


def list_people(order: ListPeople, store: Store) -> PeopleList:
    who = order.name if order.id is None else order.id
    return PeopleList(store.people.all() if who is None else [store.people.get(who).person])


def export(order: Export, store: Store) -> Parcel:
    """Export a person. It is logged, since it gives out a face."""
    record = store.people.get(whom(order))
    captures = face.captures if (face := store.people.face(record.person.id)) else ()
    enrolment, entries = enrolment_in(captures), entries_in(captures)
    store.log.add(EventKind.EXPORTED, record.person.id, by=order.by)
    return Parcel(
        record.person,
        tuple(each.surface for each in enrolment),
        record.pins,
        tuple(KeptEntry(each.taken, each.surface) for each in entries if each.taken),
        tuple(
            ScanFacts(each.taken, each.origin, each.skin, each.noise_mm) for each in (*enrolment, *entries)
        ),
    )


def read_log(order: ReadLog, zone: tzinfo | None, store: Store) -> LogPage:
    only = order.filter
    if unknown := set(only.outcomes) - _OUTCOMES:
        raise Refusal(Reason.BAD_OUTCOME, ", ".join(unknown))
    search = Search(
        None if only.person is None else store.people.id_of(only.person),
        None if only.since is None else parse_time(only.since, zone),
        None if only.until is None else parse_time(only.until, zone, end_of_day=True),
        only.outcomes,
    )
    return LogPage(*store.log.page(search, order.start, order.backwards, store.people.name_of))
