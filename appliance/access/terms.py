"""The terms on which a person may enter, as an operator sets them."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from appliance.access.identity import name_key, tidy_badge
from appliance.access.records import Person, Timetable
from appliance.access.times import FAR_YEARS, parse_time
from appliance.reasons import Reason, Refusal

_TAKES_AWAY = {
    **dict.fromkeys(("badge", "pin", "duress_pin")),
    "groups": (),
    "suspended": True,
    "needs_badge": True,
    "long_unlock": False,
    "learn_from_entries": False,
}


class Terms(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A change to a person's terms of entry. An unset field stays as it is, and `None` clears one."""

    badge: str | UnsetType | None = UNSET
    groups: tuple[str, ...] | UnsetType = UNSET
    valid_from: str | UnsetType | None = UNSET
    valid_until: str | UnsetType | None = UNSET
    suspended: bool | UnsetType = UNSET
    long_unlock: bool | UnsetType = UNSET
    needs_badge: bool | UnsetType = UNSET
    pin: str | UnsetType | None = UNSET
    duress_pin: str | UnsetType | None = UNSET
    learn_from_entries: bool | UnsetType = UNSET

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not UNSET}

    @property
    def only_takes_away(self) -> bool:
        """Whether this can only reduce access, whatever the person's terms are now."""
        return all(_TAKES_AWAY.get(name, UNSET) == value for name, value in self.given.items())


def on_terms(person: Person, terms: Terms, timetable: Timetable, zone: tzinfo | None) -> Person:
    """Apply `terms` to a person. Raises `Refusal`. The caller applies PINs, since hashing is slow."""
    changes = {name: value for name, value in terms.given.items() if name in Person.__struct_fields__}
    if isinstance(terms.badge, str):
        changes["badge"] = tidy_badge(terms.badge)
    if terms.groups is not UNSET:
        changes["groups"] = tuple(sorted({group_named(name, timetable.groups) for name in terms.groups}))
    if isinstance(terms.valid_from, str):
        changes["valid_from"] = parse_time(terms.valid_from, zone, years=FAR_YEARS)
    if isinstance(terms.valid_until, str):
        changes["valid_until"] = parse_time(terms.valid_until, zone, end_of_day=True, years=FAR_YEARS)

    person = msgspec.structs.replace(person, **changes)
    if person.valid_from and person.valid_until and person.valid_until <= person.valid_from:
        raise Refusal(Reason.BAD_TIME, "the access would end before it begins")
    if terms.needs_badge is True and not person.badge:  # but a lost badge can always be taken away
        raise Refusal(Reason.INCOMPLETE, f"as a look-alike, {person.name} needs a badge")
    return person


def group_named(typed: str, names: Iterable[str]) -> str:
    """The group's own spelling. Raises `Refusal`."""
    for name in names:
        if name_key(name) == name_key(typed):
            return name
    raise Refusal(Reason.UNKNOWN_GROUP, typed)
