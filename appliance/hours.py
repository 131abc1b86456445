"""Weekly hours, as people write them: `mon-fri 08:00-18:00`, `sat,sun 22:00-06:00`, `holiday`, `always`."""

import re
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from appliance.reasons import Reason, Refusal

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "holidays")
_HOLIDAY = 7  # a holiday is an eighth kind of day, in place of its day of the week
_DAY_MIN = 24 * 60
_SETS = {"daily": range(7), "always": range(8)}
_SPAN = re.compile(r"([a-z, -]+?)(?: (\d?\d)[:.]([0-5]\d)-(\d?\d)[:.]([0-5]\d))?")


@dataclass(frozen=True)
class Span:
    """One weekly time range, in wall-clock minutes from the start of one of `days`. It may end next day."""

    days: frozenset[int]
    start_min: int
    end_min: int


def within(hours: Collection[str], local: datetime, holidays: Container[date]) -> bool:
    """Whether `local`, in the site's time zone, falls in any of `hours`."""
    minute = 60 * local.hour + local.minute
    for days_ago in (0, 1):
        day = local.date() - timedelta(days_ago)
        kind = _HOLIDAY if day in holidays else day.weekday()
        for span in map(parse_span, hours):
            if kind in span.days and span.start_min <= minute + days_ago * _DAY_MIN < span.end_min:
                return True
    return False


def holiday_in_the_way(hours: Collection[str], local: datetime, holidays: Collection[date]) -> date | None:
    """For a time outside `hours`: the holiday without which it would be inside them, if there is one."""
    days = (local.date(), local.date() - timedelta(1))
    return next((day for day in days if day in holidays and within(hours, local, {*holidays} - {day})), None)


def is_always(hours: Iterable[str]) -> bool:
    """Whether they take in every whole day, so that the time does not matter."""
    whole = (span for span in map(parse_span, hours) if (span.start_min, span.end_min) == (0, _DAY_MIN))
    return len({day for span in whole for day in span.days}) == len(_DAYS)


def are_within(hours: Iterable[str], others: Iterable[str]) -> bool:
    """Whether `others` surely take in every minute of `hours`, whichever days are holidays."""

    def minutes(spans: Iterable[str]) -> set[tuple[int, int]]:
        parsed = map(parse_span, spans)
        return {
            (day, minute)
            for span in parsed
            for day in span.days
            for minute in range(span.start_min, span.end_min)
        }

    return is_always(others := list(others)) or minutes(hours) <= minutes(others)


def tidy_span(typed: str) -> str:
    """The span as it is kept and shown. Raises `Refusal`."""
    parse_span(typed)
    return _tidied(typed)


@lru_cache(maxsize=1024)
def parse_span(typed: str) -> Span:
    """Raises `Refusal`."""
    if not (parts := _SPAN.fullmatch(_tidied(typed))):
        raise Refusal(Reason.BAD_HOURS, typed)
    days = frozenset(day for item in parts[1].split(",") for day in _days(item))
    if parts[2] is None:
        return Span(days, 0, _DAY_MIN)
    start, end = (60 * int(parts[n]) + int(parts[n + 1]) for n in (2, 4))
    if start >= _DAY_MIN or end > _DAY_MIN or start == end:
        raise Refusal(Reason.BAD_HOURS, f"{typed}: a whole day is 00:00-24:00")
    return Span(days, start, end if end > start else end + _DAY_MIN)


def _tidied(typed: str) -> str:
    return re.sub(r" ?([-,]) ?", r"\1", " ".join(typed.lower().replace("\N{EN DASH}", "-").split()))


def _days(item: str) -> Iterable[int]:
    if item in _SETS:
        return _SETS[item]
    match [_day(name) for name in item.split("-")]:
        case [day]:
            return [day]
        case [first, last] if _HOLIDAY not in (first, last):
            return [(first + n) % 7 for n in range((last - first) % 7 + 1)]
    raise Refusal(Reason.BAD_HOURS, f"{item} is no range of days")


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise Refusal(Reason.BAD_HOURS, f"{name!r} is no day")
