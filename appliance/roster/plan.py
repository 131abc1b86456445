"""What a sync must do to make the people whom the roster manages agree with it. Nothing is changed here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from appliance.access.identity import name_key, roster_key, tidy_name
from appliance.access.records import DEFAULT_GROUP, Managed, Person, Timetable
from appliance.access.terms import on_terms
from appliance.access.times import FAR_YEARS, parse_time
from appliance.explanations import explained
from appliance.reasons import Refusal
from appliance.roster.rows import Row

_NO_END_YEARS = 1000  # HR systems write a year such as 4712 or 9999 for no end
# So many people, if they are also over this share of those who are managed, need to be confirmed.
_MANY = ((2, 0.6), (3, 0.4), (5, 0.1), (20, 0.02))
_MANY_MOVED = 20  # to other groups, if they are also a quarter of those


@dataclass
class Step:
    """What is to be done about one row, or about a managed person who has none. A joiner has no `person`."""

    id: str
    row: Row | None
    person: Person | None
    terms: dict[str, Any] = field(default_factory=dict)
    rename: str | None = None
    erases_face: bool = False
    earlier_end: datetime | None = None  # applied even if the rest of the row is refused
    changes: list[str] = field(default_factory=list)  # in words, as are the next two
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    shuts_out: bool = False
    lifts_end: bool = False


@dataclass(frozen=True)
class Planner:
    """The maker of a sync's steps. With `adopt`, a row takes over the unmanaged person of its name."""

    people: Sequence[Person]
    timetable: Timetable
    zone: tzinfo | None
    now: datetime
    adopt: bool = False

    def steps(self, rows: Sequence[Row]) -> list[Step]:
        managed = {roster_key(person.roster.id): person for person in self.people if person.roster}
        listed, unlisted = defaultdict(list), defaultdict(list)
        for row in rows:
            listed[roster_key(row.id)].append(row)
        for person in self.people:
            if not (person.roster and roster_key(person.roster.id) in listed):
                unlisted[name_key(person.name)].append(person)
        new_names = Counter(name_key(row.name) for row in rows if roster_key(row.id) not in managed)
        steps = []
        for row in rows:
            steps.append(
                step := Step(row.id, row, managed.get(roster_key(row.id)), problems=list(row.problems))
            )
            if not (step.person or step.problems):
                self._look_for(step, row, unlisted[name_key(row.name)], new_names[name_key(row.name)])
            if step.person and row is listed[roster_key(row.id)][0]:
                self._restrict(step, listed[roster_key(row.id)], step.person)
            if step.person and not step.problems:
                self._compare(step, row, step.person)
            elif not step.problems:
                self._add(step, row)
        return steps + [
            _missing(each) for key, each in managed.items() if not (key in listed or each.suspended)
        ]

    def doubts(self, steps: Sequence[Step]) -> Iterator[str]:
        """Each reason to think that these steps come from a damaged file."""
        managed = sum(bool(each.roster and not each.suspended) for each in self.people)
        for count, what in (
            (sum(step.shuts_out for step in steps), "shut out, or erase the faces of,"),
            (sum(step.lifts_end for step in steps), "lift the end dates of"),
        ):
            if any(count >= least and count > share * managed for least, share in _MANY):
                yield f"It would {what} {count} people. The roster manages {managed} who are not suspended."
        moved = sum(bool(step.person and step.terms.get("groups")) for step in steps)
        if moved >= max(_MANY_MOVED, managed / 4):
            yield f"It would change the groups of {moved} people."

    def _look_for(self, step: Step, row: Row, namesakes: list[Person], rows_of_that_name: int) -> None:
        """A new id may be someone who was enrolled by other means, or only someone of the same name."""
        badge = row.cells.get("badge")
        same_badge = [each for each in namesakes if badge and each.badge == badge]
        # Someone with an end date that the row lacks is taken for a visitor.
        possible = same_badge or [
            each
            for each in namesakes
            if not (badge and each.badge) and (each.roster or each.valid_until in (None, self._end_in(row)))
        ]
        if other_id := next((each.roster.id for each in possible if each.roster), None):
            step.problems.append(
                f"The roster had someone of this name under the id {other_id}. "
                "If it is them, give the row that id. If not, give the two of them different badges."
            )
        elif self.adopt and len(possible) == 1 and (same_badge or rows_of_that_name == 1):
            step.person = possible[0]
            step.changes.append(
                f"Take over #{step.person.id}, who was enrolled on {step.person.enrolled:%F}."
            )
        elif self.adopt and possible:
            step.problems.append("Several people have this name. Give the right one this row's badge first.")
        elif possible:
            step.problems.append(
                "Someone of this name is enrolled, whom the roster does not manage. If it is them, sync with "
                "adoption (`--adopt`). If not, give the two of them different badges."
            )

    def _add(self, step: Step, row: Row) -> None:
        if "groups" not in row.cells and self.timetable.groups.keys() != {DEFAULT_GROUP}:
            step.problems.append("The row names no group, and nobody gets all hours by default at this site.")
        step.terms = row.terms.given
        shown = (f"{column} {row.cells[column]}" for column in _TERMS if column in row.cells)
        step.changes.append(f"{', '.join(['Add them', *shown])}.")

    def _restrict(self, step: Step, rows: Sequence[Row], person: Person) -> None:
        """What all of a person's rows clearly take away. It is applied even if they are refused."""
        if all(row.declines for row in rows) and (person.scans or person.awaits_face):
            step.erases_face, step.shuts_out = True, bool(person.scans)
            step.changes.append("Erase their face." if person.scans else "Stop waiting for their face.")
        ends = list(filter(None, map(self._end_in, rows)))
        if len(ends) == len(rows) and not (person.valid_until and person.valid_until <= max(ends)):
            step.earlier_end = max(ends)
            step.shuts_out |= max(ends) <= self.now and not person.expired

    def _end_in(self, row: Row) -> datetime | None:
        with suppress(KeyError, Refusal):
            return parse_time(row.cells["until"], self.zone, end_of_day=True, years=FAR_YEARS)
        return None

    def _compare(self, step: Step, row: Row, person: Person) -> None:
        notes = person.roster or Managed(row.id, operators_dates=("valid_from", "valid_until"))
        try:
            wanted = on_terms(Person(0, "", self.now, self.now), row.terms, self.timetable, self.zone)
            name = tidy_name(row.name)
        except Refusal as refusal:
            step.problems.append(explained(refusal))
            return
        if (notes.is_missing or person.expired) and not {*name_key(name).split()} & {
            *name_key(person.name).split()
        }:
            step.problems.append(
                f"This id was that of {person.name}, who has left. "
                "If it is them, rename them yourself first. Anyone else needs an id of their own."
            )
            return
        if row.consents and not (person.scans or person.awaits_face):
            step.notes.append("They have no face, and a roster never brings one back. Scan them at the door.")
        if name != person.name:
            step.rename = name
            step.changes.append(f"Change the name from {person.name} to {name}.")
        self._compare_terms(step, row, person, wanted, notes)
        if notes.is_missing:
            step.terms["suspended"] = False
            step.changes.append("End the suspension, since they are back in the roster.")
        elif person.suspended:
            step.notes.append("An operator has suspended them, and only an operator can end that.")
        if "pin" in row.cells and not person.has_pin:
            step.notes.append("They have no PIN. A roster sets one only for a joiner.")

    def _compare_terms(self, step: Step, row: Row, person: Person, wanted: Person, notes: Managed) -> None:
        """A column that the roster lacks is not compared."""
        for column, term in _TERMS.items():
            old, new = getattr(person, term), getattr(wanted, term)
            if column == "groups" and (taken := sorted({*new} & {*notes.taken_groups})):
                step.notes.append(
                    f"An operator took them out of {' and '.join(taken)}, so they are not put back."
                )
                new = tuple(group for group in new if group not in taken) or old
            if column not in row.columns or old == new:
                continue
            if column == "groups" and not new and self.timetable.groups.keys() == {DEFAULT_GROUP}:
                continue  # at such a site an empty cell is usual
            if column == "badge" and new in notes.taken_badges:
                step.notes.append(f"An operator took the badge {new} away, so it is not given back.")
            elif why := self._why_a_date_stays(term, old, new, notes):
                step.notes.append(f"`{column}` stays {self._shown(column, old)}, since {why}.")
            else:
                step.terms[term] = new.isoformat() if isinstance(new, datetime) else new
                step.changes.append(
                    f"Change `{column}` from {self._shown(column, old)} to {self._shown(column, new)}."
                )
                step.lifts_end |= column == "until" and bool(old) and new.year - self.now.year > _NO_END_YEARS
                step.shuts_out |= column in ("groups", "badge") and not new
                step.shuts_out |= column == "from" and bool(new) and new > self.now > (old or person.enrolled)

    def _why_a_date_stays(self, term: str, old: Any, new: Any, notes: Managed) -> str | None:
        if not isinstance(old, datetime) or (new and (new < old if term == "valid_until" else new > old)):
            return None  # the row gives no more than they have
        if term in notes.operators_dates:
            return "an operator has limited it"
        if not new and term == "valid_until":
            return "an empty cell never gives more access. For no end, write 9999-12-31"
        if not new and old > self.now:
            return "an empty cell never gives more access. Write the day on which they begin"
        return None

    def _shown(self, column: str, value: str | tuple[str, ...] | datetime | None) -> str:
        if isinstance(value, datetime):
            local = value.astimezone(self.zone)
            return (
                f"{local - timedelta(column == 'until'):%F}" if local.time() == time() else f"{local:%F %R}"
            )
        return (" and ".join(value) if isinstance(value, tuple) else value) or "none"


_TERMS = {"badge": "badge", "groups": "groups", "from": "valid_from", "until": "valid_until"}


def _missing(person: Person) -> Step:
    assert person.roster
    changes = ["Suspend them, since they are not in the roster."]
    return Step(person.roster.id, None, person, {"suspended": True}, changes=changes, shuts_out=True)
