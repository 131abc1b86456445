"""The body of a PLY, OFF or PCD file: tables whose rows and columns the header has described."""

from collections.abc import Iterable
from dataclasses import dataclass

from appliance.scan.limits import ScanError, check_limit, check_size

AXES = ("x", "y", "z")
CORNERS = "vertex_indices"
# Each column, and each list of uneven length, costs a step of Python.
_MAX_COLUMNS = 1000
_MAX_LISTS_IN_ROW = 8
_MAX_LISTS = 16_000_000


@dataclass(frozen=True)
class Column:
    """A table's column: `count` values, or a list that starts with its length. Types are numpy's letters."""

    name: str
    type: str
    length_type: str = ""
    count: int = 1


@dataclass(frozen=True)
class Table:
    """One table that a header declares. Only `vertex` and `face` are kept."""

    name: str
    rows: int
    columns: list[Column]

    @property
    def list_count(self) -> int:
        return sum(bool(column.length_type) for column in self.columns)


def usable(tables: Iterable[Table]) -> list[Table]:
    """The tables that have rows, once their counts and columns are found to make a scan."""
    tables = [table for table in tables if table.rows]
    rows = {table.name: table.rows for table in tables}
    if "vertex" not in rows:
        raise ScanError("empty: no vertices")
    check_size(rows["vertex"], rows.get("face", 0))
    check_limit(sum(len(table.columns) for table in tables), _MAX_COLUMNS, "properties")
    check_limit(sum(table.rows * table.list_count for table in tables), _MAX_LISTS, "lists")
    for table in tables:
        check_limit(table.list_count, _MAX_LISTS_IN_ROW, "lists in one row")
        if not table.columns:
            raise ScanError(f"damaged: each {table.name[:80]} has no properties")
        needed = {"vertex": AXES, "face": (CORNERS,)}.get(table.name, ())
        present = {c.name for c in table.columns if bool(c.length_type) == (c.name == CORNERS)}
        if missing := [name for name in needed if name not in present]:
            raise ScanError(f"damaged: each {table.name} lacks {', '.join(missing)}")
    return tables
