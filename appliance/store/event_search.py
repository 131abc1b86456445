"""Searches the log one window at a time, so that no query holds up the door for long.

A window is a range of ids. Where an index fits the search, the window is as wide as that index allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from sqlite_utils import Database

from appliance.access.records import EventKind

WINDOW = 5000  # the most events that one query looks at, for each index that it uses
_FEW_PEOPLE = 200  # with more, a plain scan is faster than the index
_PEOPLE, _OUTCOMES, _DOORS = (
    f"IN (SELECT value FROM json_each(:{name}))" for name in ("people", "outcomes", "doors")
)
# A unary + keeps SQLite from choosing an index for that column.
_MATCHING = f"""(:people IS NULL OR +person_id {_PEOPLE})
    AND (:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)
    AND (:outcomes = '[]' OR +event {_OUTCOMES} OR +coalesce(reason, detail) {_OUTCOMES})
    AND (:doors IS NULL OR coalesce(door, '') {_DOORS})"""


@dataclass(frozen=True)
class Search:
    """A query on the log. An event must match every field that is given."""

    person_ids: Sequence[int] | None = None
    since: datetime | None = None
    until: datetime | None = None
    outcomes: Sequence[str] = ()
    doors: Sequence[str] | None = None  # an empty name stands for this door's own events

    @property
    def values(self) -> dict[str, object]:
        """The values for `_MATCHING`."""
        return {
            "people": None if self.person_ids is None else msgspec.json.encode(self.person_ids).decode(),
            "doors": None if self.doors is None else msgspec.json.encode(self.doors).decode(),
            "since": self.since and time_text(self.since),
            "until": self.until and time_text(self.until),
            "outcomes": msgspec.json.encode(self.outcomes).decode(),
        }

    @property
    def indexed(self) -> list[str]:
        """Conditions that each use an index, and between them hold every match. Empty if no index fits."""
        if self.person_ids is not None and len(self.person_ids) <= _FEW_PEOPLE:
            return [f"person_id {_PEOPLE}"]
        if self.outcomes and EventKind.GRANTED not in self.outcomes:
            return [
                f"event != 'granted' AND {each} {_OUTCOMES}" for each in ("event", "coalesce(reason, detail)")
            ]
        if self.doors and all(self.doors):
            return [f"door {_DOORS}"]
        return []


@dataclass(frozen=True)
class Window:
    """The next part of the log to search: an SQL condition for its matches, and where it ends."""

    condition: str
    values: dict[str, object]
    reached: int
    more: bool  # whether the log goes on beyond it


def next_window(db: Database, search: Search, start: int | None, *, backwards: bool) -> Window:
    """The window that follows the id `start`, or else begins at one end of the log."""
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()
    low, high = (0, last if start is None else start - 1) if backwards else ((start or 0) + 1, last)
    values = search.values
    if search.since or search.until:
        earliest, latest = db.execute(
            """SELECT coalesce(min(first_id), 1), coalesce(max(last_id), 0) FROM event_hours
               WHERE hour BETWEEN substr(coalesce(:since, ''), 1, 13) AND coalesce(:until, 'z')""",
            values,
        ).fetchone()
        low, high = max(low, earliest), min(high, latest)
    values |= {"low": low, "high": high}

    in_range = "id BETWEEN :low AND :high"
    candidates = [f"SELECT id FROM events WHERE {each} AND {in_range}" for each in search.indexed]
    at_edge = f"ORDER BY id {'DESC' if backwards else 'ASC'} LIMIT 1 OFFSET {WINDOW}"
    queries = candidates or [f"SELECT id FROM events WHERE {in_range}"]
    edges = [edge for query in queries for (edge,) in db.execute(f"{query} {at_edge}", values)]
    reached = 0 if backwards else last
    if edges and backwards:
        reached = values["low"] = max(edges) + 1
    elif edges:
        reached = values["high"] = min(edges) - 1
    within = f"id IN ({' UNION ALL '.join(candidates)})" if candidates else in_range
    return Window(f"{within} AND {_MATCHING}", values, reached, bool(edges))


def time_text(time: datetime) -> str:
    """Of one width and zone, so that times sort as text."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")
