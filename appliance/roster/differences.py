"""How a row differs from the person who is enrolled under its name, and the commands that would end that."""

import shlex
from collections.abc import Iterator
from datetime import datetime, tzinfo

from appliance.access.records import DEFAULT_GROUP, Person
from appliance.roster.rows import Row


def differences(row: Row, wanted: Person, person: Person, zone: tzinfo | None) -> list[str]:
    """`wanted` is a blank person on the row's terms. A column that the roster lacks is not compared."""
    found = list(_in_face(row, person))
    if changes := list(_in_terms(row, wanted, person, zone)):
        facts = "; ".join(fact for fact, _ in changes)
        change = _command("change", person, *(word for _, words in changes for word in words))
        found.append(f"Enrolled on other terms: {facts}. If the row is right, run {change}.")
    return found


def another_face(person: Person) -> str:
    replace = _command("enrol", person, "SCAN", "--replace", "--consent", "TEXT")
    return (
        "This is not the face that is enrolled under that name. Enrol a namesake with `--namesake`, "
        f"or if the enrolled face is wrong, run {replace}."
    )


def _command(verb: str, person: Person, *options: str) -> str:
    """Quoted so that it can be pasted into a shell, whatever the name holds."""
    words = [*options, "--", person.name] if person.name.startswith("-") else [person.name, *options]
    return f"`{shlex.join(['facelatch', verb, *words])}`"


def _in_face(row: Row, person: Person) -> Iterator[str]:
    faceless = row.no_face or row.consents is False
    if person.scans and faceless:
        says = "no face" if row.no_face else "that they do not consent"
        yield f"Their face is kept, but the row says {says}. Erase it with {_command('withdraw', person)}."
    if not person.scans and not faceless and (row.consents or row.scans or "scans" in row.cells):
        yield (
            "They are enrolled with no face, and may have withdrawn consent. Write `no face` under `scans`, "
            f"or if they consent anew, run {_command('enrol', person, 'SCAN', '--add', '--consent', 'TEXT')}."
        )


def _in_terms(
    row: Row, wanted: Person, person: Person, zone: tzinfo | None
) -> Iterator[tuple[str, list[str]]]:
    """Each difference, with the options of `facelatch change` that end it."""

    def shown(time: datetime | None) -> str | None:
        return f"{time.astimezone(zone):%F %R}" if time else None

    # An empty cell means all hours, but is no reason to give them to someone who has none.
    same_groups = set(person.groups) == set(wanted.groups) or (
        not wanted.groups and person.groups == (DEFAULT_GROUP,)
    )
    for column, same, enrolled in (
        ("badge", wanted.badge == person.badge, person.badge),
        ("groups", same_groups, ", ".join(person.groups)),
        ("from", wanted.valid_from == person.valid_from, shown(person.valid_from)),
        ("until", wanted.valid_until == person.valid_until, shown(person.valid_until)),
        ("pin", ("pin" in row.cells) == person.has_pin, "set" if person.has_pin else None),
    ):
        if same or column not in row.columns:
            continue
        if (cell := row.cells.get(column)) is None:
            cell, options = "empty", ["--clear", column]
        elif column == "pin":
            cell, options = "filled in", ["--pin"]  # without a value, it prompts
        elif column == "groups":
            options = [word for group in wanted.groups for word in ("--group", group)]
        else:
            options = [f"--{column}", cell]
        yield f"`{column}` is {cell} in the row, but {enrolled or 'none'} at the door", options
