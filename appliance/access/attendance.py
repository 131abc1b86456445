"""Attendance by day, from the grants at doors that face in or out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import groupby

from appliance.access.records import Event
from appliance.config.schema import Direction

LONGEST_STAY = timedelta(hours=20)  # after this, they are taken to have left unrecorded


@dataclass
class Day:
    """One person's day. A stay belongs to the day on which it began, and counts only if its end is known."""

    date: date
    person_id: int
    person: str | None
    first_in: datetime | None = None
    last_out: datetime | None = None
    inside: timedelta = timedelta()
    complete: bool = True  # every entry has its exit, and every exit its entry


def attendance(grants: Iterable[Event], zone: tzinfo | None) -> list[Day]:
    passages = sorted(
        (each for each in grants if each.detail in tuple(Direction)),
        key=lambda each: (each.person_id, each.time),
    )
    days = [
        day for _, theirs in groupby(passages, lambda each: each.person_id) for day in _days(theirs, zone)
    ]
    return sorted(days, key=lambda day: (day.date, day.person or "", day.person_id))


def _days(passages: Iterator[Event], zone: tzinfo | None) -> Iterable[Day]:
    days: dict[date, Day] = {}

    def day_of(event: Event) -> Day:
        on = event.time.astimezone(zone).date()
        return days.setdefault(on, Day(on, event.person_id or 0, event.person))

    entry: Event | None = None
    last: Event | None = None
    for event in passages:
        is_second_try = last and last.detail == event.detail and event.time - last.time < timedelta(minutes=1)
        last = event
        if is_second_try:
            continue
        if entry and (event.detail == Direction.IN or event.time - entry.time > LONGEST_STAY):
            day_of(entry).complete, entry = False, None
        if event.detail == Direction.IN:
            entry = event
            day_of(event).first_in = day_of(event).first_in or event.time
        else:
            (day := day_of(entry or event)).last_out = event.time
            day.inside += event.time - (entry or event).time
            day.complete, entry = day.complete and bool(entry), None
    if entry:
        day_of(entry).complete = False
    return days.values()
