"""A roster's file, as a spreadsheet saves it."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from bs4 import UnicodeDammit

from appliance.access.identity import name_key, plain_text
from appliance.errors import SetupError
from appliance.roster.rows import COLUMNS, Row, refuse_shared, row_of

MAX_BYTES = 16_000_000
MAX_PEOPLE = 100_000
_MAX_CELLS = 16_384  # in a row, as in Excel
_HEADER_WITHIN = 100_000  # characters, which leaves room for any titles above it

_Table = Iterator[tuple[int, list[str]]]  # the rows that are not blank, each with its number


def read_roster(path: Path) -> list[Row]:
    """Raises `SetupError` or `OSError`."""
    table, rows = _table(_text(path), path), list[Row]()
    header = _header(table, path)
    name_at = header.index("name")
    for number, cells in table:
        if "name" in map(_heading, cells[name_at : name_at + 1]) and list(map(_heading, cells)) == header:
            continue  # the header again, where two lists were joined
        if len(rows) == MAX_PEOPLE:
            raise SetupError(f"{path} has over {MAX_PEOPLE:,} people. Split it into several rosters.")
        rows.append(row_of(number, header, cells))
    if not rows:
        raise SetupError(f"{path} has nobody below its header.")
    refuse_shared(rows, "name", lambda row: [name_key(row.name)])
    refuse_shared(rows, "badge", lambda row: [row.cells.get("badge")])
    return rows


def _text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)  # a pipe has no size to ask for
    if len(content) > MAX_BYTES:
        raise SetupError(f"{path} is over {MAX_BYTES // 10**6} MB. If it is a roster, split it into several.")
    if not content:
        raise SetupError(f"{path} is empty. Give it a header row, and a row for each person.")
    # What a byte-order mark says comes first, and then the first of these that fits every byte.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise SetupError(f'{path} is not text. Save it from the spreadsheet as "CSV UTF-8".')
    return text


def _table(text: str, path: Path) -> _Table:
    """Parse the CSV, with the separator that gives the most known column names."""
    lines = text[:_HEADER_WITHIN].replace('"', "").splitlines()

    def columns_with(separator: str) -> int:
        counts = (sum(_heading(cell) in COLUMNS for cell in line.split(separator)) for line in lines)
        return max(counts, default=0)

    separator, number = max(",;\t|", key=columns_with), 0
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        for number, cells in enumerate(reader, 1):
            if len(cells) > _MAX_CELLS:
                raise SetupError(f"{path}, row {number} has over {_MAX_CELLS:,} cells. Is it a roster?")
            if plain_text("".join(cells)):
                yield number, cells
    except csv.Error as error:
        raise SetupError(f"{path}, row {number + 1}: {error}. Pair up its quotation marks.") from error


def _header(table: _Table, path: Path) -> list[str]:
    """Consume and return the header row, skipping any titles above it."""
    passed = 0
    for number, cells in table:
        if "name" in (header := list(map(_heading, cells))):
            for column in filter(None, header):
                if column not in COLUMNS or header.count(column) > 1:
                    raise SetupError(
                        f"{path}, row {number}: the column {column!r} is unknown or repeated. "
                        f"Delete it, or make it one of {', '.join(COLUMNS)}."
                    )
            return header
        if (passed := passed + len(",".join(cells))) > _HEADER_WITHIN:
            break
    raise SetupError(f"{path} has no header row. Add one with `name`, and any of {', '.join(COLUMNS[1:])}.")


def _heading(cell: str) -> str:
    return name_key(cell).replace(" ", "_")
