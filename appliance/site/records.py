"""Translates between a door's store and the values of the site's shared records."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from appliance.access.changing_faces import enrolment_in, entries_in
from appliance.access.pins import Pins
from appliance.access.records import Person, Timetable
from appliance.reasons import Refusal
from appliance.recognition.verdict import Capture
from appliance.site.fields import LOCKDOWNS, LOGINS, PERSON, REMOVED, TIMETABLE
from appliance.store.database import Store
from appliance.store.person_record import Record, Use

Values = dict[str, Any]
_TERMS = (
    *("name", "enrolled", "badge", "groups", "valid_from", "valid_until", "suspended"),
    *("long_unlock", "needs_badge", "learn_from_entries", "roster"),
)


class _Face(msgspec.Struct, frozen=True):
    """A face with its consent, which always change together. Scans kept from entries stay at their door."""

    consent: str | None
    consented: datetime | None
    awaits_face: bool
    captures: tuple[Capture, ...]
    matcher: str


def values_in(store: Store, key: str, old: Values) -> Values:
    """A record as this door's store now has it. `old` is as the site last knew it. Raises `Refusal`."""
    if key in (LOGINS, LOCKDOWNS):
        return dict.fromkeys(old) | (store.logins if key == LOGINS else store.lockdowns).get()
    if key == TIMETABLE:
        timetable = store.timetable.get()
        groups = {
            f"group {name}": [list(hours), list(timetable.doors.get(name, ()))]
            for name, hours in timetable.groups.items()
        }
        gone = {name: None if name.startswith("group ") else False for name in old}
        return gone | groups | {f"holiday {day}": True for day in timetable.holidays}
    if not (record := store.people.with_id(store.people.number_for(key.removeprefix(PERSON)))):
        return {
            REMOVED: old.get(REMOVED) or (old.get("roster") and store.people.site_tag(old["roster"]["id"]))
        }
    person, face = record.person, old.get("face")
    with suppress(Refusal):  # a damaged face must not keep anyone from being suspended
        stored = store.people.face(person.id)
        captures = tuple(enrolment_in(stored.captures)) if stored else ()
        now = _plain(
            _Face(
                person.consent,
                person.consented,
                person.awaits_face,
                captures,
                stored.matcher if stored else "",
            )
        )
        face = face if face and _lasting(face) == _lasting(now) else now
    return dict(_plain({name: getattr(person, name) for name in _TERMS} | {"pins": record.pins}), face=face)


def put_values(store: Store, key: str, values: Values) -> None:
    if key in (LOGINS, LOCKDOWNS):
        (store.logins if key == LOGINS else store.lockdowns).put(
            {name: each for name, each in values.items() if each}
        )
    elif key == TIMETABLE:
        store.timetable.put(_timetable(values))
    elif REMOVED in values:
        store.people.note_removed(key.removeprefix(PERSON), values[REMOVED])
    else:
        _put_person(store, key.removeprefix(PERSON), values)


def _timetable(values: Values) -> Timetable:
    groups = {name[6:]: each for name, each in values.items() if name.startswith("group ") and each}
    days = (
        date.fromisoformat(name[8:]) for name, each in values.items() if name.startswith("holiday ") and each
    )
    hours, doors = ({name: tuple(each[part]) for name, each in groups.items()} for part in (0, 1))
    return Timetable(hours, frozenset(days), doors)


def _put_person(store: Store, uid: str, values: Values) -> None:
    people, clock, face = store.people, store.clock, msgspec.convert(values["face"], _Face)
    person_id, pins = people.number_for(uid), msgspec.convert(values["pins"], Pins | None)
    old, stored = None, None
    with suppress(Refusal):  # what is damaged here is mended
        old = people.with_id(person_id)
        stored = people.face(person_id)
    person = replace(
        msgspec.convert(
            {name: values[name] for name in _TERMS} | {"id": person_id, "last_used": clock.now()}, Person
        ),
        uid=uid,
        revision=old.person.revision if old else 0,
        scans=len(face.captures),
        consent=face.consent,
        consented=face.consented,
        awaits_face=face.awaits_face,
        has_pin=bool(pins and pins.usual),
        has_duress_pin=bool(pins and pins.duress),
    )
    record = Record(person, pins, old.use if old else Use(clock.now(), clock.age_s()))
    if not old or old.person.valid_until != person.valid_until:
        record = record.with_use(expires_s=person.valid_until and clock.age_at(person.valid_until))
    record, held = people.put(record), stored.captures if stored else ()
    is_same = [each.surface for each in enrolment_in(held)] == [each.surface for each in face.captures]
    if not is_same or (not face.captures and people.captures.has_any(person_id)):
        renewed = record.with_use(last_used=clock.now(), used_s=clock.age_s()) if face.captures else record
        people.put_face(renewed.with_use(margins=()), face.matcher, face.captures)
    elif stored and entries_in(held) and (person.needs_badge or not person.learn_from_entries):
        people.put_face(record, stored.matcher, enrolment_in(held))


def _lasting(face: Values) -> object:
    """Without the features, which each door rebuilds for its own release."""
    return face | {"matcher": None, "captures": [each["surface"] for each in face["captures"]]}


def _plain(value: object) -> Any:
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value))
