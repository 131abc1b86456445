"""Everyone's record, kept in memory, since decrypting 50,000 for one list would hold up the door."""

import asyncio
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import TypeVar

from appliance.access.people_search import Listing, search
from appliance.access.records import Person
from appliance.daemon.store_thread import StoreThread
from appliance.reasons import Refusal
from appliance.store.database import Store

_BATCH = 100  # people read at a time, so that a decision hardly waits for the store
_CATCH_UP_S = 5.0
_SORT_KEY = attrgetter("sort_key")

T = TypeVar("T")


class Directory:
    """A copy of the people, in order of name, for lists and searches. The door admits nobody by it.

    It is read only within `read`, on the store's thread.
    """

    def __init__(self, store_thread: StoreThread) -> None:
        self.everyone: list[Listing] = []
        self.due: list[Listing] = []  # for new scans
        self.waiting: list[Listing] = []  # for their first
        self._store_thread = store_thread
        self._by_id: dict[int, Listing] = {}
        self._has_begun = False
        self._last_search: tuple[str, list[Listing]] | None = None  # one page of the log repeats its search

    async def run(self) -> None:
        """Keep it nearly current, so that no reader has to wait for many records."""
        while True:
            await asyncio.sleep(_CATCH_UP_S)
            with suppress(Refusal):
                await self.read(lambda _: None)

    async def read(self, work: Callable[[Store], T]) -> T:
        """Run `work`, which must change nobody, once the copy agrees with the store. Raises `Refusal`."""

        def when_current(store: Store) -> tuple[T] | None:
            return (work(store),) if self._catch_up(store) else None  # wrapped, as work may give None

        while (done := await self._store_thread.do(when_current)) is None:
            pass
        return done[0]

    def search(self, typed: str) -> list[Listing]:
        if not self._last_search or self._last_search[0] != typed:
            self._last_search = typed, search(self.everyone, typed)
        return self._last_search[1]

    def _catch_up(self, store: Store) -> bool:
        """Read some of the records that were written. Returns whether none is left."""
        written = store.people.written
        if not self._has_begun:
            written.update(store.people.ids())
            self._has_begun = True
        for person_id in list(islice(written, _BATCH)):
            record = None
            with suppress(Refusal):  # it is damaged, which the store reports
                record = store.people.with_id(person_id)
            self._replace(person_id, Listing.of(record.person) if record else None)
            written.remove(person_id)
        return not written

    def _replace(self, person_id: int, new: Listing | None) -> None:
        self._last_search = None
        if old := self._by_id.pop(person_id, None):
            for people in self._lists_with(old.person):
                del people[bisect_left(people, old.sort_key, key=_SORT_KEY)]
        if new:
            self._by_id[person_id] = new
            for people in self._lists_with(new.person):
                insort(people, new, key=_SORT_KEY)

    def _lists_with(self, person: Person) -> Iterator[list[Listing]]:
        yield self.everyone
        if person.scans_due:
            yield self.due
        if person.awaits_face and not person.suspended:
            yield self.waiting
