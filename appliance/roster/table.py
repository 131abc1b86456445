"""A roster's file as a table of text, however a spreadsheet has saved it."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from bs4 import UnicodeDammit

from appliance.access.identity import plain_text
from appliance.errors import SetupError

MAX_BYTES = 16_000_000
HEADER_WITHIN = 100_000  # characters, which leaves room for any titles above it
_MAX_CELLS = 16_384  # in a row, as in Excel


@dataclass(frozen=True)
class RosterFile:
    """A roster's bytes, and what to call it in a message. Its methods raise `SetupError`."""

    name: str
    content: bytes

    @classmethod
    def read(cls, name: str, file: IO[bytes]) -> "RosterFile":
        content = file.read(MAX_BYTES + 1)  # a pipe has no size to ask for
        if len(content) > MAX_BYTES:
            raise SetupError(
                f"{name} is over {MAX_BYTES // 10**6} MB. Leave out the columns that are not needed."
            )
        if not content:
            raise SetupError(f"{name} is empty. Give it a header row, and a row for each person.")
        return cls(name, content)

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith(b"PK\3\4")

    @property
    def ends_in_mid_line(self) -> bool:
        return not (self.is_workbook or self.content.rstrip(b"\0").endswith((b"\n", b"\r")))

    def table(self, is_heading: Callable[[str], bool]) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not blank, each with its number."""
        number = 0
        try:
            for number, cells in enumerate(self._rows(is_heading), 1):
                if len(cells) > _MAX_CELLS:
                    raise SetupError(
                        f"{self.name}, row {number} has over {_MAX_CELLS:,} cells. Is it a roster?"
                    )
                if plain_text("".join(cells)):
                    yield number, cells
        except csv.Error as error:
            raise SetupError(
                f"{self.name}, row {number + 1}: {error}. Pair up its quotation marks."
            ) from error
        except ValueError as error:
            raise SetupError(f"{self.name} cannot be read: {error}.") from error

    def _rows(self, is_heading: Callable[[str], bool]) -> Iterable[list[str]]:
        if self.is_workbook:
            from appliance.roster.workbook import workbook_rows

            return workbook_rows(self.content)
        # What a byte-order mark says comes first, and then the first of these that fits every byte.
        text = UnicodeDammit(self.content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        if text is None or "\0" in text:
            raise SetupError(
                f'{self.name} is not text. Save it from the spreadsheet as .xlsx or "CSV UTF-8".'
            )
        lines = text[:HEADER_WITHIN].replace('"', "").splitlines()

        def fit(separator: str) -> tuple[int, int]:
            """The most known headings that it finds in a line and, for a tie at none, how common it is."""
            known = max((sum(map(is_heading, line.split(separator))) for line in lines), default=0)
            return known, 0 if known else sum(line.count(separator) for line in lines)

        separator = max(",;\t|", key=fit)
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
