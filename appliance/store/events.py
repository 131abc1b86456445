"""The event log: bounded, and chained with a keyed hash.

It has two chains, each with its own size limit. Denials and failed sign-ins that anyone can cause are "junk",
and evict only older junk. An encrypted head holds both ends of each chain.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import datetime

import msgspec
from sqlite_utils import Database

from appliance.access.records import Alert, Event, EventKind
from appliance.reasons import Reason
from appliance.store.documents import Document
from appliance.store.event_search import Search, next_window, time_text
from appliance.store.seal import Seal

JUNK_SHARE = 10  # one event in so many may be junk
PAGE = 1000  # the most events that one query returns
_TRIMMED_AT_ONCE = 100  # after the bound is lowered
_COLUMNS = "id, time, event, person_id, reason, score, detail, operator"
# Whoever holds a badge can cause any number of the other denials in its owner's name.
_WORTH_KEEPING = {
    *(Reason.NO_MATCH, Reason.WRONG_PIN, Reason.SUSPENDED, Reason.NOT_YET_VALID, Reason.EXPIRED),
    *(Reason.NO_GROUP, Reason.OUTSIDE_HOURS, Reason.CLOCK_UNTRUSTED, Reason.LOCKDOWN, Reason.TRIAL),
    *(Reason.NO_BADGE, Reason.RELAY_FAULT, Reason.PANEL_FAULT),
}


class _Chain(msgspec.Struct):
    """The length and both end hashes of one hash chain."""

    count: int = 0
    trimmed_id: int = 0  # the newest event that the bound has pushed out, and its link
    trimmed_link: bytes = b""
    link: bytes = b""


class Head(msgspec.Struct):
    """The log's head: the latest time, the last id, and both chains."""

    latest: datetime  # of all events since the clock was last set
    last_id: int = 0
    chains: tuple[_Chain, _Chain] = msgspec.field(default_factory=lambda: (_Chain(), _Chain()))


class EventLog:
    """The tamper-evident event log."""

    def __init__(self, db: Database, seal: Seal, now: Callable[[], datetime], max_events: int) -> None:
        self.head = Document(db, seal, "log's head", Head)
        self.max_events = max_events
        self.last_added = 0
        self._db = db
        self._seal = seal
        self._now = now

    def add(
        self,
        kind: EventKind,
        person_id: int | None = None,
        reason: Reason | None = None,
        score: float | None = None,
        detail: str = "",
        by: str = "",
        time: datetime | None = None,
        door: str | None = None,
    ) -> int:
        """Append an event, at `time` or now, and return its id. `door` is given only for another door's.

        `detail` outlives a removal, so it never holds a name or badge.
        """
        now = self._now()
        junk = kind is EventKind.DENIED and (person_id is None or reason not in _WORTH_KEEPING)
        junk = junk or reason is Reason.WRONG_PASSWORD
        score = None if score is None or score != score else round(score, 2) + 0.0  # as SQLite gives it back
        with nullcontext() if self._db.conn.in_transaction else self._db.atomic():  # a savepoint is slow
            head = self.head.get()
            head.last_id += 1
            head.latest = now if kind is EventKind.CLOCK_SET and not door else max(head.latest, now)
            chain = head.chains[junk]
            row = (head.last_id, time_text(time or now), kind, person_id, reason, score, detail, by)
            chain.link = self._link(chain.link, row, door)
            chain.count += 1
            self._db.execute(
                "INSERT INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?)", (*row, junk, chain.link, door)
            )
            self._trim(chain, junk, head.last_id)
            self.head.put(head)
        self.last_added = head.last_id
        return head.last_id

    def had_own(self, event_id: int) -> bool:
        """Whether this door's own event of that id is in the log, or has been pushed out of it."""
        is_there = self._db.execute(
            "SELECT 1 FROM events WHERE id = ? AND door IS NULL", (event_id,)
        ).fetchone()
        return bool(is_there) or event_id <= max(chain.trimmed_id for chain in self.head.get().chains)

    def page(
        self,
        search: Search,
        start: int | None,
        backwards: bool,
        names: Callable[[int], str | None],
        most: int | None = None,
    ) -> tuple[list[Event], int, bool]:
        """Events beyond the id `start`; then the id to go on from, and whether any are left to search."""
        window, most = next_window(self._db, search, start, backwards=backwards), min(most or PAGE, PAGE)
        rows = self._db.execute(
            f"""SELECT {_COLUMNS}, door FROM events WHERE {window.condition}
                ORDER BY id {"DESC" if backwards else "ASC"} LIMIT {most + 1}""",
            window.values,
        ).fetchall()
        reached, more = (rows[most - 1][0], True) if len(rows) > most else (window.reached, window.more)
        named = {person: names(person) for person in {row[3] for row in rows} - {None}}
        fields = Event.__struct_fields__
        events = [
            dict(zip(fields, (*row[:-1], named.get(row[3]), row[-1]), strict=True)) for row in rows[:most]
        ]
        return msgspec.convert(events, list[Event]), reached, more

    def count(self, search: Search, start: int | None, backwards: bool) -> tuple[int, int, bool]:
        """As `page`, with the number of events in the place of the events."""
        window = next_window(self._db, search, start, backwards=backwards)
        query = f"SELECT count(*) FROM events WHERE {window.condition}"
        return self._db.execute(query, window.values).fetchone()[0], window.reached, window.more

    def alerts_after(self, event_id: int, up_to: int = 2**62) -> list[Alert]:
        """The alarms by kind, and the duress PINs by person, so that a flood of one hides no other."""
        rows = self._db.execute(
            """SELECT iif(event = 'alarm', detail, event) AS kind, person_id,
                      count(*), min(time), max(time), max(id) AS newest, door
               FROM events INDEXED BY alerts WHERE event IN ('alarm', 'duress') AND id > ? AND id <= ?
               GROUP BY kind, person_id, door ORDER BY newest""",
            (event_id, up_to),
        )
        return msgspec.convert(
            [dict(zip(Alert.__struct_fields__, row, strict=False)) for row in rows], list[Alert]
        )

    def verify(self) -> tuple[int, list[str]]:
        """How many events there are, and each place at which the log is not as it was written."""
        problems = []
        with self._db.atomic():  # one view of the head and the events, while the daemon writes on
            chains = self.head.get().chains
            links, counts = [chain.trimmed_link for chain in chains], [0, 0]
            for *row, junk, link, door in self._db.execute(
                f"SELECT {_COLUMNS}, junk, link, door FROM events ORDER BY id"
            ):
                if junk not in (0, 1) or link != self._link(links[junk], row, door):
                    problems.append(f"event {row[0]} was altered or added, or events before it are missing")
                links[junk == 1] = link
                counts[junk == 1] += 1
        if links != [chain.link for chain in chains]:
            problems.append("the log does not end where it should: its newest events are missing or altered")
        if (written := sum(chain.count for chain in chains)) != sum(counts):
            problems.append(f"the log should hold {written:,} events")
        return sum(counts), problems

    def _link(self, last: bytes, row: Sequence[object], door: str | None) -> bytes:
        return self._seal.tag(last, row) if door is None else self._seal.tag(last, row, door)

    def _trim(self, chain: _Chain, junk: bool, last_id: int) -> None:
        most_junk = self.max_events // JUNK_SHARE
        most = most_junk if junk else self.max_events - most_junk
        if chain.count <= most:
            return
        # Never delete a recent event: if someone has emptied the log, the count is too high.
        if oldest := self._db.execute(
            "SELECT id, link FROM events WHERE id > ? AND id <= ? AND junk = ? ORDER BY id LIMIT ?",
            (chain.trimmed_id, last_id - most, junk, min(chain.count - most, _TRIMMED_AT_ONCE)),
        ).fetchall():
            self._db.conn.executemany("DELETE FROM events WHERE id = ?", [row[:1] for row in oldest])
            chain.trimmed_id, chain.trimmed_link = oldest[-1]
            chain.count -= len(oldest)
