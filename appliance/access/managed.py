"""Notes who last set a managed person's terms, so that the roster never undoes an operator's restriction."""

from msgspec import UNSET
from msgspec.structs import replace

from appliance.access.records import Managed, Person
from appliance.access.terms import Terms

_MOST_BADGES = 10


def after_change(before: Person, after: Person, terms: Terms, roster_id: str | None) -> Managed | None:
    """The notes after a change by `terms`. `roster_id` is `None` if an operator made it."""
    by_roster = roster_id is not None
    notes = before.roster or (None if roster_id is None else Managed(roster_id))
    if notes is None:
        return None
    if terms.suspended is not UNSET:
        is_operators = before.suspended and not notes.is_missing
        notes = replace(notes, is_missing=after.suspended and by_roster and not is_operators)
    if by_roster:
        return notes
    dates = {"valid_from", "valid_until"} & terms.given.keys()
    set_now = {term for term in dates if getattr(after, term)}
    notes = replace(
        notes,
        operators_dates=tuple(sorted({*notes.operators_dates} - dates | set_now)),
        taken_groups=tuple(sorted({*notes.taken_groups, *before.groups} - {*after.groups})),
    )
    if before.badge != after.badge:
        taken = [badge for badge in (*notes.taken_badges, before.badge) if badge and badge != after.badge]
        notes = replace(notes, taken_badges=tuple(taken[-_MOST_BADGES:]))
    return notes
