"""A roster's table as rows of people."""

from collections.abc import Iterator
from itertools import islice

from appliance.access.identity import name_key, roster_key
from appliance.errors import SetupError
from appliance.roster.columns import COLUMNS, Columns
from appliance.roster.rows import Row, refuse_shared, row_of
from appliance.roster.table import HEADER_WITHIN, RosterFile

MAX_PEOPLE = 100_000
_OUR_OWN = Columns()


def read_roster(file: RosterFile, columns: Columns = _OUR_OWN, *, by_id: bool = False) -> list[Row]:
    """People are told apart `by_id`, or else by name. Raises `SetupError`."""
    table, rows = file.table(lambda cell: bool(columns.column_of(cell))), list[Row]()
    headings, header = _header(table, file, columns)
    if by_id != ("id" in header):
        advice = "no `id` column, by which a sync knows people" if by_id else "an `id` column. Give --sync"
        raise SetupError(f"{file.name} has {advice}.")
    name_at, read, is_short, is_last = header.index("name"), columns.reader(headings), False, False
    for number, cells in table:
        if "name" in map(columns.column_of, cells[name_at : name_at + 1]) and _keys(cells) == _keys(headings):
            continue  # the header again, where two lists were joined
        if len(rows) == MAX_PEOPLE:
            raise SetupError(f"{file.name} has over {MAX_PEOPLE:,} people, which is the limit.")
        if (wanted := read(cells)) is not None:
            rows.append(row_of(number, header, wanted, columns.dates))
        is_short, is_last = len(cells) < len(header), wanted is not None
    if not rows:
        raise SetupError(f"{file.name} has nobody below its header.")
    if by_id and is_last and file.ends_in_mid_line and is_short:
        rows[-1].problems.append("The file ends in the middle of this row, so it may have been cut off.")
    refuse_shared(
        rows, "id" if by_id else "name", lambda row: [roster_key(row.id) if by_id else name_key(row.name)]
    )
    refuse_shared(rows, "badge", lambda row: [row.cells.get("badge")])
    return rows


def headings_in(file: RosterFile) -> list[str]:
    """The likeliest header, before its headings are mapped: one with known headings, or the fullest."""

    def is_known(cell: str) -> bool:
        return bool(_OUR_OWN.column_of(cell))

    top = ([cell.strip() for cell in cells if cell.strip()] for _, cells in islice(file.table(is_known), 20))
    return max(top, key=lambda cells: (sum(map(is_known, cells)) > 1, len(cells)), default=[])


def _header(
    table: Iterator[tuple[int, list[str]]], file: RosterFile, columns: Columns
) -> tuple[list[str], list[str]]:
    """Consume any titles and the header row. Returns that row's cells, and each one's column."""
    passed = 0
    for number, cells in table:
        if "name" in map(columns.column_of, cells):
            try:
                return cells, columns.header_of(cells)
            except ValueError as error:
                raise SetupError(f"{file.name}, row {number}: {error}.") from None
        if (passed := passed + len(",".join(cells))) > HEADER_WITHIN:
            break
    name = columns.mapped.get("name") or "name"
    raise SetupError(f"{file.name} has no header row with `{name}`. Its columns may be {', '.join(COLUMNS)}.")


def _keys(cells: list[str]) -> list[str]:
    return list(map(name_key, cells))
