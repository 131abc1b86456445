"""Which of a file's headings is which of a roster's columns."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from appliance.access.identity import name_key

COLUMNS = ("id", "name", "consent", "consent_reference", "badge", "groups", "from", "until", "pin", "scans")
IGNORED = "-"  # in a header, a column that is not read


@dataclass(frozen=True)
class Columns:
    """How to read a file's headings. `mapped` gives a column's heading, or an empty text if it has none."""

    mapped: Mapping[str, str] = field(default_factory=dict)
    ignored: Collection[str] = ()
    ignore_others: bool = False
    # A row is read only if, under each of these headings, it has one of its values.
    only: Collection[tuple[str, str]] = ()
    dates: str | None = None  # "dmy" or "mdy"

    def column_of(self, cell: str) -> str | None:
        heading = heading_key(cell)
        for column, theirs in self.mapped.items():
            if heading and heading in _headings(column, theirs):
                return column
        is_ours = heading in COLUMNS and heading not in (*self.mapped, *map(heading_key, self.ignored))
        return heading if is_ours else None

    def header_of(self, cells: Sequence[str]) -> list[str]:
        """Each cell's column, `IGNORED`, or an empty text if it has no heading. Raises `ValueError`."""
        header = [self.column_of(cell) or (heading_key(cell) and IGNORED) for cell in cells]
        for column, theirs in self.mapped.items():
            if theirs and not {*_headings(column, theirs)} <= {*map(heading_key, cells)}:
                raise ValueError(f"there is no heading {theirs!r} for `{column}`")
        if lacking := [each for each, _ in self.only if heading_key(each) not in map(heading_key, cells)]:
            raise ValueError(f"there is no heading {lacking[0]!r} to choose rows by")
        absent = [column for column in COLUMNS if column not in (*header, *self.mapped)]
        for cell, column in zip(cells, header, strict=True):
            if column == IGNORED:
                self._require_ignorable(cell, absent)
            elif column and header.count(column) > len(_headings(column, self.mapped.get(column, column))):
                raise ValueError(f"the column {column!r} is repeated. Delete one")
        if self.ignore_others and "until" in absent and IGNORED in header:
            raise ValueError(
                "there is no `until`, and an ignored column may hold the end dates. "
                "Name it with --column until=HEADING, or say that there is none with --column until="
            )
        return header

    def reader(self, headings: Sequence[str]) -> Callable[[list[str]], list[str] | None]:
        """A function that gives a row's cells with its name joined, or `None` if it is not to be read."""
        keys, wanted = list(map(heading_key, headings)), defaultdict(set)
        for heading, value in self.only:
            wanted[keys.index(heading_key(heading))].add(name_key(value))
        name_parts = [keys.index(each) for each in _headings("name", self.mapped.get("name", "name"))]

        def read(cells: list[str]) -> list[str] | None:
            def at(place: int) -> str:
                return cells[place] if place < len(cells) else ""

            name = " ".join(filter(None, (at(place).strip() for place in name_parts)))
            is_wanted = all(name_key(at(place)) in values for place, values in wanted.items())
            return (
                [name if place in name_parts else cell for place, cell in enumerate(cells)]
                if is_wanted
                else None
            )

        return read

    def _require_ignorable(self, cell: str, absent: list[str]) -> None:
        if (heading := heading_key(cell)) in map(heading_key, (*self.ignored, *dict(self.only))):
            return
        if close := get_close_matches(heading, absent, n=1, cutoff=0.8):
            raise ValueError(
                f"the column {heading!r} may be a misspelt `{close[0]}`. Correct it, or --ignore it"
            )
        if not self.ignore_others:
            raise ValueError(
                f"the column {heading!r} is unknown. Make it one of {', '.join(COLUMNS)}, "
                "or use --column or --ignore"
            )


def _headings(column: str, theirs: str) -> list[str]:
    """A name may be made of several columns, as in `First name+Last name`."""
    return [heading_key(each) for each in (theirs.split("+") if column == "name" else [theirs])]


def heading_key(cell: str) -> str:
    return name_key(cell).replace(" ", "_")
