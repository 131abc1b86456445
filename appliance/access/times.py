"""Dates and times as an operator types them, and whether the computer's clock can be believed."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from appliance.access.identity import plain_text
from appliance.reasons import Reason, Refusal

_SLIP = timedelta(seconds=5)  # a time source may step the clock back by this much
_ISO = re.compile(r"(\d{4})-\d\d-\d\d([ T]\d\d:.*)?")  # 01/02/2027 could be either of two days
_NEAR_YEARS = range(2000, 3000)  # any other year is a typing error, in a clock or a holiday
FAR_YEARS = range(1900, 10_000)  # personnel systems write 1900-01-01 and 9999-12-31 for "no limit"
# The last hour that every time zone can show: at UTC+14 it is 23:00 on the last day that Python has.
LAST_TIME = datetime(9999, 12, 31, 9, tzinfo=UTC)


def parse_time(
    typed: str, zone: tzinfo | None, *, end_of_day: bool = False, years: range = _NEAR_YEARS
) -> datetime:
    """Raises `Refusal`. Without an offset it is the site's time; a bare date is its start, or its end."""
    try:
        if not (parts := _ISO.fullmatch(plain_text(typed))):
            raise ValueError(typed)
        if int(parts[1]) not in years:
            raise ValueError(f"the year must be from {years[0]} to {years[-1]}")
        moment = datetime.fromisoformat(parts[0])
        if moment.date() >= LAST_TIME.date() - timedelta(days=1):  # a change of zone could overflow
            return LAST_TIME
        moment += timedelta(days=end_of_day and not parts[2])
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except ValueError as error:
        raise Refusal(Reason.BAD_TIME, str(error)) from None


def with_day_spelt_out(typed: str, today: date) -> str:
    """Put the date in the place of a leading `today` or `yesterday`. A time of day alone is today's."""
    typed = f"today {typed.strip()}" if re.fullmatch(r"\d\d:\d\d(:\d\d)?", typed.strip()) else typed
    word, _, rest = typed.strip().partition(" ")
    days_ago = {"today": 0, "yesterday": 1}.get(word.casefold())
    return typed if days_ago is None else f"{today - timedelta(days_ago)} {rest.strip()}".strip()


def parse_date(typed: str) -> date:
    """Raises `Refusal`."""
    if len(typed.strip()) > len("2027-03-01"):
        raise Refusal(Reason.BAD_TIME, f"{typed} is more than a date")
    return parse_time(typed, UTC).date()


def clock_doubt(now: datetime, latest_event: datetime, *, has_source: bool) -> str | None:
    """Why the clock cannot be trusted, if it cannot."""
    if now < latest_event - _SLIP:
        return f"it is before the last event, of {latest_event:%F %T %Z}"
    if not has_source:
        return "the computer has started with neither a battery clock nor a time source"
    return None
