"""The cells of an .xlsx file's first sheet, as the text that a clean CSV file would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook

_MOST_UNPACKED_BYTES = 150_000_000
_MOST_CELLS = 5_000_000
_MOST_EXACT = 10**15  # a spreadsheet rounds numbers from here on
_MERGED_ROWS = re.compile(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(?!\2")\d+)"')


def workbook_rows(content: bytes) -> Iterator[list[str]]:
    """Raises `ValueError`."""
    try:
        # Its warnings are about styles and extensions, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            _require_plain(content)
            cells = 0
            for values, sources in zip(
                _rows(content, values=True), _rows(content, values=False), strict=True
            ):
                if (cells := cells + len(values) + 1) > _MOST_CELLS:
                    raise ValueError(f"it has over {_MOST_CELLS:,} cells")
                yield list(map(_text, values, sources))
    except ValueError:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise ValueError(f"it is not a whole .xlsx file ({error})") from error


def _require_plain(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {_MOST_UNPACKED_BYTES // 10**6} MB")
        for name in archive.namelist():
            # All but the first of those rows would seem empty, which under `until` means no end.
            if name.startswith("xl/worksheets/") and (merged := _MERGED_ROWS.search(archive.read(name))):
                raise ValueError(f"the cells {merged[1].decode()} are merged across rows. Unmerge them")


def _rows(content: bytes, *, values: bool) -> Any:
    """With each formula's saved value, or else with the formula itself."""
    book = load_workbook(io.BytesIO(content), read_only=True, data_only=values)
    sheet: Any = next(each for each in book.worksheets if each.sheet_state == "visible")
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the list short
    return sheet.iter_rows()


def _text(cell: Any, source: Any) -> str:
    match value := cell.value:
        case None:
            return "#N/A" if source.data_type == "f" and cell.data_type != "str" else ""  # never calculated
        case datetime():
            return f"{value:%F}" if value.time() == time() else f"{value:%F %T}"
        case bool():
            return str(value)
        case int() | float() if abs(value) >= _MOST_EXACT:
            return f"{value:E}"
        case int() | float() if value == int(value):
            shown_digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
            return str(int(value)).zfill(shown_digits)
    return str(value)
