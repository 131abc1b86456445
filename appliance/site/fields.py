"""A shared record is a set of fields, each with the stamp of its last change.

Two versions of a record merge field by field, so doors agree in whatever order the versions come.
No door ever steps back to an older value.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from appliance.hours import are_within

Stamp = tuple[int, str]  # milliseconds by a clock that never goes back, and the door's id
Fields = dict[str, tuple[Stamp, Any]]

REMOVED = "removed"  # a tombstone's only field
# The records' names, or their prefix.
PERSON, TIMETABLE, LOGINS, LOCKDOWNS = "person ", "timetable", "logins", "lockdowns"
_STRICTEST: dict[str, Any] = {
    **dict.fromkeys(("suspended", "needs_badge"), True),
    **dict.fromkeys(("long_unlock", "learn_from_entries"), False),
    "badge": None,
    "groups": [],
    "pins": None,
}


def merged(versions: Iterable[Fields]) -> Fields:
    fields: Fields = {}
    for version in versions:
        fields |= {
            name: new for name, new in version.items() if name not in fields or new[0] > fields[name][0]
        }
    return {REMOVED: fields[REMOVED]} if REMOVED in fields else fields


def covers(fields: Fields, other: Fields) -> bool:
    """Whether `other` would add nothing to `fields`."""
    if REMOVED in fields and REMOVED not in other:
        return True
    return all(name in fields and fields[name][0] >= stamp for name, (stamp, _) in other.items())


def values_of(fields: Fields) -> dict[str, Any]:
    return {name: value for name, (_, value) in fields.items()}


def only_takes_away(key: str, old: Mapping[str, Any], changes: Mapping[str, Any]) -> bool:
    """Such a change may be made while the broker is away."""
    if key == LOCKDOWNS:  # withdrawing one that waits ends none that has begun
        return True
    is_new_person = key.startswith(PERSON) and not old and REMOVED not in changes
    return not is_new_person and all(
        _gives_no_more(key, name, new, old.get(name)) for name, new in changes.items()
    )


def stricter(key: str, name: str, ours: Any, theirs: Any) -> Any:
    """The value for a field that this door restricted, while another door changed it too."""
    if _gives_no_more(key, name, ours, theirs):
        return ours
    if _gives_no_more(key, name, theirs, ours):
        return theirs
    if key == TIMETABLE:
        (hours, doors), (their_hours, their_doors) = ours, theirs
        common = [span for span in hours if are_within([span], their_hours)]
        common += [span for span in their_hours if are_within([span], hours) and span not in common]
        return [common, [door for door in doors if door in their_doors]]
    return [group for group in ours if group in theirs] if name == "groups" else _STRICTEST.get(name, ours)


def _gives_no_more(key: str, name: str, new: Any, old: Any) -> bool:
    if key == LOCKDOWNS:
        return new is not None
    if new == old or (new is None and not key.startswith(PERSON)):
        return True
    if key == TIMETABLE:  # a holiday changes which hours count, either way
        is_group = isinstance(new, list) and bool(old)
        return is_group and are_within(new[0], old[0]) and set(new[1]) <= set(old[1])
    if key == LOGINS:
        return False
    match name:
        case "groups":
            return set(new) <= set(old)
        case "valid_until":
            return new is not None and (old is None or new <= old)
        case "valid_from":
            return new is not None and (old is None or new >= old)
        case "pins" if new and old:
            return not (new["usual"] or new["duress"]) or all(
                hashed in (b"", old[kind]) for kind, hashed in new.items()
            )
        case "face":
            return not (new["captures"] or new["awaits_face"])
    return name in (REMOVED, "roster") or (name in _STRICTEST and new == _STRICTEST[name])
