"""One row of a roster: what its cells mean, and what a spreadsheet may have done to them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from appliance.access.identity import NO, YES, as_answer, is_invisible, name_key, plain_text
from appliance.access.terms import Terms
from appliance.roster.columns import IGNORED

_DATES_IN_DIGITS = {
    None: ("%Y %m %d", "%d %m %Y", "%m %d %Y"),
    "dmy": ("%Y %m %d", "%d %m %Y"),
    "mdy": ("%Y %m %d", "%m %d %Y"),
}
_DATES_IN_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_DAY_COUNT = re.compile(r"\d{5,7}([.,]\d+)?")
_KEPT_AS_TEXT = re.compile(r"""^="(.*)"$|^'(?=[\d=+@-])""")
_AS_NUMBER = re.compile(r"\d+([.,]\d+)+(e[+-]?\d+)?|\d+e[+-]\d+", re.IGNORECASE)
_NO_VALUE = re.compile(r"#+|#[a-z/0]+[!?]|#?n/a|null|nan|none|[-?\N{EN DASH}\N{EM DASH}]", re.IGNORECASE)
_LONGEST_ID = 64
_MOST_ROWS_NAMED = 5  # in one message, which each of those rows gets


@dataclass
class Row:
    """One row of a roster. `number` is as the spreadsheet shows it; `cells` holds only valid values."""

    number: int
    columns: Sequence[str]
    cells: dict[str, str] = field(default_factory=dict)
    no_face: bool = False
    scans: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # Missing scans: a problem only for someone not yet enrolled.
    missing: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.cells.get("name", "")

    @property
    def id(self) -> str:
        return self.cells.get("id", "")

    @property
    def declines(self) -> bool:
        """Whether the row says clearly that no face is to be kept."""
        return self.no_face or as_answer(self.cells.get("consent", "")) in NO

    def consent_or(self, default: str | None) -> str | None:
        """The reference to keep, if there is consent. `default` is for a row that does not say."""
        if self.consents is None:
            return None if self.no_face else default
        return self.cells.get("consent_reference", YES[0]) if self.consents else None

    @property
    def consents(self) -> bool | None:
        """`None` if the row does not say. Whatever it says but yes is not consent."""
        if not {"consent", "consent_reference"} & self.cells.keys():
            return None
        return as_answer(self.cells.get("consent", "")) in YES

    @property
    def terms(self) -> Terms:
        names = {"badge": "badge", "pin": "pin", "from": "valid_from", "until": "valid_until"}
        given = {term: self.cells[column] for column, term in names.items() if column in self.cells}
        groups = {"groups": tuple(listed(self.cells["groups"]))} if "groups" in self.cells else {}
        return Terms(**given, **groups)  # type: ignore[arg-type]


def row_of(number: int, header: Sequence[str], cells: Sequence[str], dates: str | None = None) -> Row:
    """`header` has an empty text for a column with no heading."""
    row = Row(number, header)
    typed = {
        column: _bare(cell)
        for column, cell in zip(header, cells, strict=False)
        if column not in ("", IGNORED)
    }
    unheaded = [cell for column, cell in zip(header, cells, strict=False) if not column]
    if _bare("".join([*unheaded, *cells[len(header) :]])):
        row.problems.append(
            "A cell has no heading. Delete it, or put quotes round a value with a separator in it."
        )
    row.no_face = name_key(typed.get("scans", "")) == "no face"
    if row.no_face:
        typed |= {"consent": "", "consent_reference": ""}  # there is nothing to consent to
    for column, value in typed.items():
        try:
            if value:
                row.cells[column] = _value(column, value, dates)
        except ValueError as error:
            row.problems.append(str(error))
            if column in ("name", "consent"):
                row.cells[column] = value
    for column in ("id", "name"):
        if column in header and not typed.get(column):
            row.problems.append(f"`{column}` is empty. Fill it in, or delete the row.")
    if "consent_reference" in row.cells and "consent" not in row.cells:
        row.problems.append("A reference is not consent. Write yes or no under `consent`.")
    return row


def listed(cell: str, separators: str = ",;|\n") -> list[str]:
    """A cell of separators alone is kept, to be refused: it must not pass for an empty one."""
    return [item.strip() for item in re.split(f"[{separators}]", cell) if item.strip()] or [cell]


def refuse_shared(rows: Iterable[Row], what: str, values: Callable[[Row], Iterable[object]]) -> None:
    """Refuse all rows that share a value, since nothing says which of them is right."""
    sharers = defaultdict(list)
    for row in rows:
        for value in filter(None, values(row)):
            sharers[value].append(row)
    for same in (each for each in sharers.values() if len(each) > 1):
        numbers = ", ".join(str(row.number) for row in same[:_MOST_ROWS_NAMED])
        more = f" and {len(same) - _MOST_ROWS_NAMED} more" if len(same) > _MOST_ROWS_NAMED else ""
        problem = f"Rows {numbers}{more} have the same {what}. Keep it in one."
        for row in same:
            if problem not in row.problems:
                row.problems.append(problem)


def _bare(cell: str) -> str:
    """Without blanks at its ends, or the marks that make a spreadsheet keep it as text."""
    blanks = "".join(character for character in set(cell) if character.isspace() or is_invisible(character))
    return _KEPT_AS_TEXT.sub(r"\1", cell.strip(blanks)).strip(blanks)


def _value(column: str, value: str, dates: str | None) -> str:
    """Raises `ValueError`, whose text never holds a PIN."""
    if column == "consent" and as_answer(value) not in YES + NO:
        raise ValueError(
            f"`consent` holds {value!r}. Write yes or no, and put any reference under `consent_reference`."
        )
    if column == "consent_reference" and as_answer(value) in NO:
        raise ValueError(f"`consent_reference` holds {value!r}. Give the form's number, or leave it empty.")
    if _NO_VALUE.fullmatch(value) and not (column == "name" and value.isalpha()):
        raise ValueError(f"`{column}` holds {value!r}. Give the real value, or leave the cell empty.")
    if column == "name" and re.search("[?\ufffd]", value):
        raise ValueError('The name has lost letters. Type it again, and save the file as "CSV UTF-8".')
    if column == "name" and re.search("[\n\t]", value):
        raise ValueError("The name holds a line break or a tab. Give one name, on one line.")
    if column in ("badge", "id") and _AS_NUMBER.fullmatch(value := plain_text(value)):
        raise ValueError(
            f"The {column} {value} was saved as a number. Format the column as text, and retype it."
        )
    if column == "id" and not (len(value) <= _LONGEST_ID and value.isprintable()):
        raise ValueError(f"An id has up to {_LONGEST_ID} printable characters.")
    return _iso(column, " ".join(plain_text(value).split()), dates) if column in ("from", "until") else value


def _iso(column: str, value: str, dates: str | None) -> str:
    """A spreadsheet rewrites dates in its own way. One that can mean only one day is taken."""
    if _DAY_COUNT.fullmatch(value):  # from 1900 or from 1904, and the file does not say which
        raise ValueError(f"`{column}` {value} was saved as a number. Format the column as a date.")
    day, *time = re.split(r"[ T](?=\d\d?:)", value, maxsplit=1)
    day, days = re.sub(r"[ ,./-]+", " ", day), set()
    for form in _DATES_IN_DIGITS[dates] if day.replace(" ", "").isdecimal() else _DATES_IN_WORDS:
        with suppress(ValueError):
            days.add(datetime.strptime(day, form).date().isoformat())
    if len(days) != 1:
        meaning = f"could be {' or '.join(sorted(days))}" if days else "is not a whole date"
        raise ValueError(f"`{column}` {value} {meaning}. Write it like 2027-03-01.")
    return " ".join([*days, *(re.sub(r"^\d:", r"0\g<0>", each) for each in time)])
