"""The store on a thread of its own, so that a slow disk holds up neither the sockets nor the lock."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import product
from typing import TypeVar

import msgspec

from appliance.access.records import EventKind
from appliance.daemon.settings import Settings
from appliance.reasons import Reason, Refusal
from appliance.store.backlog import Backlog, Entry
from appliance.store.database import Store, open_store
from appliance.store.people import Changed
from appliance.system.reserve import Reserve

_journal = logging.getLogger(__name__)

_STORE_ERRORS = (OSError, sqlite3.Error, msgspec.ValidationError, UnicodeDecodeError)  # the last two: bit rot
_RETRY_S = 1.0

T = TypeVar("T")


class StoreThread:
    """The thread that does all work on the store, in the order submitted, each item as one commit."""

    def __init__(self, settings: Settings) -> None:
        self.fault: str | None = None
        self.not_erased: str | None = None  # why a deleted face may still be in the files
        self._settings = settings
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")
        self._store: Store | None = None
        self._opened = ExitStack()
        self._reported: set[str] = set()
        self._backlog = Backlog(settings.config.store.path)
        self._reserve = Reserve(settings.config.store.path)
        self._reserve.fill()
        self._followers: list[Callable[[Changed], object]] = []

    @property
    def unlogged(self) -> list[Entry]:
        """The events that the store has not taken yet. Read it on the store's thread."""
        return self._backlog.entries

    @property
    def last_event_id(self) -> int:
        """Of the last event that this daemon has logged."""
        return self._store.log.last_added if self._store else 0

    def follow(self, follower: Callable[[Changed], None]) -> None:
        """Call `follower` on the event loop for each change to a person, before its requester is answered."""
        loop = asyncio.get_running_loop()
        self._followers.append(lambda change: loop.call_soon_threadsafe(follower, change))

    async def do(self, work: Callable[[Store], T], *, use_reserve: bool = False) -> T:
        """Run `work` in one commit, even if the caller is cancelled. Raises `Refusal`.

        Work that takes access away may `use_reserve` (reserved disk space), so it succeeds on a full disk.
        """
        done = self._thread.submit(self._do_with_reserve if use_reserve else self._do, work)
        return await asyncio.shield(asyncio.wrap_future(done))

    def note(
        self,
        kind: EventKind,
        reason: Reason | None = None,
        detail: str = "",
        by: str = "",
        person_id: int | None = None,
    ) -> Future[int | None]:
        """Journal an event, and log it as soon as the store allows. Never waits. The future gives its id."""
        level = (
            logging.ERROR if kind in (EventKind.FAULT, EventKind.ALARM, EventKind.DURESS) else logging.INFO
        )
        fields = {"FACELATCH_EVENT": kind.value, "FACELATCH_REASON": str(reason or "")}
        said = "" if kind is EventKind.LOGIN else detail  # a login's detail holds a name
        words = (kind, f"person {person_id}" if person_id else "", reason, said)
        _journal.log(level, ": ".join(filter(None, words)), extra=fields)
        return self._thread.submit(self._log, Entry(self.now(), kind, person_id, reason, detail, by))

    def note_fault(self, part: Reason, fault: str | None) -> None:
        """Note that a part has failed or, with `None`, that it works again."""
        self.note(EventKind.MENDED if fault is None else EventKind.FAULT, part, fault or "")

    async def run(self) -> None:
        """Catch up with what a fault has left undone, even if nobody uses the door."""
        while True:
            await asyncio.sleep(_RETRY_S)
            if self.fault or self.not_erased or self._backlog.entries:
                with suppress(Refusal):
                    await self.do(lambda _: None)
                    if self.not_erased:
                        await self.do(lambda _: None, use_reserve=True)

    def close(self) -> None:
        self._thread.submit(self._opened.close)
        self._thread.shutdown()

    def now(self) -> datetime:
        return self._store.clock.now() if self._store else datetime.now(UTC)

    def _log(self, entry: Entry) -> int | None:
        try:
            return self._do(
                lambda store: store.log.add(
                    entry.kind, entry.person_id, entry.reason, None, entry.detail, entry.by
                )
            )
        except Refusal:
            self._backlog.add(entry)
            return None

    def _do_with_reserve(self, work: Callable[[Store], T]) -> T:
        self._reserve.release()
        try:
            return self._do(work, catch_up=False)
        finally:
            self._reserve.fill()

    def _do(self, work: Callable[[Store], T], *, catch_up: bool = True) -> T:
        try:
            # Once open, it is never reopened: another file's ids would not be those in the gallery.
            store = self._store = self._store or self._opened.enter_context(open_store(self._settings.config))
            store.check_in_place()
            store.log.max_events = self._settings.config.log.max_events
            if catch_up:
                self._log_backlog(store)
            try:
                with store.commit():
                    result = work(store)
                self._feed(store)
            finally:
                self._erase(store)
                self._report_damage(store)
        except _STORE_ERRORS as error:
            if self.fault != str(error):
                _journal.error("fault: %s: %s", Reason.STORE_FAULT, error)
            if self.fault is None:
                self._backlog.add(
                    Entry(self.now(), EventKind.FAULT, None, Reason.STORE_FAULT, str(error), "")
                )
            self.fault = str(error)
            raise Refusal(Reason.STORE_FAULT, self.fault) from error
        if self.fault is not None and catch_up and not self._backlog.entries:
            with suppress(*_STORE_ERRORS):  # a full disk can be read, so only a write shows that all is well
                store.log.add(EventKind.MENDED, reason=Reason.STORE_FAULT)
                self.fault = None
                self._reserve.fill()
        return result

    def _feed(self, store: Store) -> None:
        changes, store.people.changes = store.people.changes, []
        for change, follower in product(changes, self._followers):
            follower(change)

    # If a step below fails, it is retried next time, and does not undo the work.

    def _log_backlog(self, store: Store) -> None:
        if self._backlog.entries:
            with suppress(*_STORE_ERRORS):
                with store.commit():
                    for each in self._backlog.entries:
                        store.log.add(
                            each.kind, each.person_id, each.reason, None, each.detail, each.by, each.time
                        )
                self._backlog.clear()

    def _erase(self, store: Store) -> None:
        try:
            if not store.erased:
                store.erase_deleted()
            self.not_erased = None if store.erased else "another program is reading the store"
        except _STORE_ERRORS as error:
            self.not_erased = str(error)

    def _report_damage(self, store: Store) -> None:
        self._reported &= store.people.damaged.keys()
        for place in store.people.damaged.keys() - self._reported:
            self._reported.add(place)
            _journal.error("fault: %s: %s", Reason.DAMAGED_RECORD, detail := store.people.damaged[place])
            with suppress(*_STORE_ERRORS):
                store.log.add(EventKind.FAULT, reason=Reason.DAMAGED_RECORD, detail=detail)
