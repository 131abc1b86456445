"""Keeps this door's copy of the records and the broker's stream of changes equal, in both directions.

No position in the stream is stored. Each connection begins by comparing what both hold, so a broker that has
lost writes, or its whole disk, is refilled.
"""

import asyncio
import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from cachetools import FIFOCache

from appliance.access.records import EventKind
from appliance.config.schema import StoreConfig
from appliance.daemon.store_thread import StoreThread
from appliance.keys.folder import Keys
from appliance.site.broker_config import CHANGES, ENVELOPE, STATEMENT
from appliance.site.envelopes import Forged, NotYetReadable
from appliance.site.link import Link, Overtaken, Stored
from appliance.site.membership import Membership, name_of
from appliance.site.replica import Replica
from appliance.site.site_file import add_statements, path_in
from appliance.store.database import Store

_AT_ONCE = 50  # envelopes in one commit, so that a decision never waits long for the store
_REMEMBERED_STATES = 10_000

T = TypeVar("T")


class Replication:
    """The copy's bookkeeping. Whoever calls a method that takes a `Link` must hold `lock`.

    `digest` is equal at two doors that hold the same. `states` numbers this door's recent digests.
    """

    def __init__(
        self, files: StoreConfig, store_thread: StoreThread, site: Membership, on_change: Callable[[], None]
    ) -> None:
        self.site = site
        self.lock = asyncio.Lock()
        self.end = 0  # of the stream, as far as it has been read
        self.digest, self.state = 0, 0
        self.states: FIFOCache[int, int] = FIFOCache(_REMEMBERED_STATES)
        self._files = files
        self._store_thread = store_thread
        self._on_change = on_change
        self._held: set[str] = set()  # subjects, as are the next two
        self._at_broker: set[str] = set()
        self._unreadable: set[str] = set()
        self._made: object = None
        self._file_seen = 0
        self._taking_statements = asyncio.Lock()
        self._logins: dict[str, str] | None = None

    @property
    def is_manager(self) -> bool:
        return self.site.is_manager(self.site.own.id)

    @property
    def has_sent_all(self) -> bool:
        return self._held <= self._at_broker

    async def load(self) -> None:
        def load(replica: Replica) -> None:
            if (place := replica.store.place.get()).was_restored:
                replica.put_all_again()
                replica.store.place.put(place.with_(was_restored=False))
            for name, signer in replica.store.envelopes.names_and_signers():
                replica.turnover[name] = signer not in replica.site.revoked

        await self.do(load)
        self._turn_over(self._statements())
        await self._take_over()

    async def do(self, work: Callable[[Replica], T], *, use_reserve: bool = False) -> T:
        """Run `work` in one commit, and note what it did to the copy even if the caller is cancelled."""

        def in_store(store: Store) -> tuple[T, dict[str, bool], dict[str, str]]:
            replica = Replica(store, self.site, self._files)
            return work(replica), replica.turnover, store.logins.get()

        async def run() -> T:
            result, turnover, logins = await self._store_thread.do(in_store, use_reserve=use_reserve)
            self._turn_over({ENVELOPE + name: is_held for name, is_held in turnover.items()})
            if logins != self._logins:
                with suppress(OSError), Keys(self._files.keys).editing_list("logins") as file:  # tried again
                    file.clear()
                    file |= logins
                with suppress(OSError):
                    self._logins = Keys(self._files.keys).read_list("logins")
            return result

        return await asyncio.shield(run())

    async def take_statements(self, statements: Sequence[bytes] = ()) -> None:
        """Also those that a command has put in the site's file."""
        async with self._taking_statements:
            await self._take_statements(statements)

    async def _take_statements(self, statements: Sequence[bytes]) -> None:
        seen = path_in(self._files.keys).stat().st_mtime_ns
        if not statements and seen == self._file_seen:
            return
        before, self.site = self.site, await asyncio.to_thread(add_statements, self._files.keys, statements)
        self._file_seen = seen
        if self.site.statements == before.statements:
            return
        for id, member in self.site.ever.items() if self.is_manager else ():
            if id not in before.ever or id in self.site.revoked - before.revoked:
                what = "was revoked" if id in self.site.revoked else "was invited"
                self._store_thread.note(EventKind.SITE_CHANGED, detail=f"the door {member.name} {what}")
        await self.load()
        if self.is_manager and (repair := self.site.repair()):
            await self._take_statements([repair])

    async def compare(self, link: Link) -> None:
        """Take in all that the broker has and this door lacks."""
        _, self._made = await link.end_of(CHANGES)
        self.end, subjects = await link.list_changes()
        self._at_broker, self._unreadable = set(subjects), set()
        await self.do(lambda replica: replica.store.envelopes.mark_sent(_names(self._at_broker)))
        for prefix in (STATEMENT, ENVELOPE):
            await self._fetch(
                link, [each for each in subjects if each.startswith(prefix) and each not in self._held]
            )
        await self.read_new(link)

    async def read_new(self, link: Link) -> None:
        """Raises `ConnectionError` if the stream is no longer the one that was compared."""
        end, made = await link.end_of(CHANGES)
        if end < self.end or made != self._made:
            raise ConnectionError("the broker has lost changes")
        while self.end < end:
            batch, at = list[Stored](), self.end
            while at < end and len(batch) < _AT_ONCE:
                stored = await link.first_after(CHANGES, at)
                batch += [stored] if stored else []
                at = stored.sequence if stored else end
            self._at_broker.update(each.subject for each in batch)
            await self._receive(link, batch)
            self.end = at

    async def send_missing(self, link: Link) -> None:
        """Send some of what the broker lacks. Raises `Overtaken`: then read on, since it may need a merge."""
        for statement in self.site.statements:
            if (subject := STATEMENT + name_of(statement)) not in self._at_broker:
                await self._refill(link, subject, statement)
        missing = _names(self._held - self._at_broker)
        random.shuffle(missing)  # so that doors which refill at once share the work
        found = (
            await self.do(lambda replica: replica.store.envelopes.some_of(missing, _AT_ONCE))
            if missing
            else []
        )
        await asyncio.gather(
            *(self._refill(link, ENVELOPE + name, content) for name, content, unsent in found if not unsent)
        )
        for _, content, unsent in found:
            if unsent:
                await self.append(link, ENVELOPE, content)

    async def append(self, link: Link, prefix: str, content: bytes) -> None:
        """Append a change that was checked against the stream as far as it is read. Raises `Overtaken`."""
        subject = prefix + name_of(content)
        self.end = await link.append(subject, content, after=self.end)
        self._at_broker.add(subject)
        await self._receive(link, [Stored(self.end, subject, content)])

    async def tidy(self, link: Link) -> None:
        """As a manager, erase some of what has been replaced, once the broker has all that replaces it."""
        if self.is_manager and self.has_sent_all:
            await self.do(Replica.settle_badges)
            replaced = list(self._replaced())[:_AT_ONCE] if self.has_sent_all else []
            await asyncio.gather(*map(link.erase, replaced))
            self._at_broker.difference_update(replaced)

    @property
    def is_tidy(self) -> bool:
        return self.has_sent_all and not (self.is_manager and self._replaced())

    def _replaced(self) -> set[str]:
        return {each for each in self._at_broker - self._held - self._unreadable if each.startswith(ENVELOPE)}

    async def _refill(self, link: Link, subject: str, content: bytes) -> None:
        with suppress(Overtaken):
            await link.append(subject, content, after_own=0)
        self._at_broker.add(subject)

    async def _fetch(self, link: Link, subjects: Sequence[str]) -> None:
        async def get(subject: str) -> Stored | None:
            return await link.last_of(CHANGES, subject, from_any_node=True) or await link.last_of(
                CHANGES, subject
            )

        # Statements are fetched all together, since they must be taken in order.
        at_once = len(subjects) if subjects and subjects[0].startswith(STATEMENT) else _AT_ONCE
        for start in range(0, len(subjects), at_once):
            found = await asyncio.gather(*map(get, some := subjects[start : start + at_once]))
            self._at_broker.difference_update(
                each for each, stored in zip(some, found, strict=True) if not stored
            )
            await self._receive(link, sorted(filter(None, found), key=lambda each: each.sequence))

    async def _receive(self, link: Link, batch: Sequence[Stored]) -> None:
        """In order, since what a manager signed before it was revoked still counts."""
        envelopes: list[Stored] = []
        for stored in batch:
            if not stored.subject.startswith(STATEMENT):
                envelopes.append(stored)
            elif stored.subject not in self._held:
                await self._merge(envelopes)
                await self.take_statements([stored.content])
                envelopes, retried, self._unreadable = [], list(self._unreadable), set()
                await self._fetch(link, retried)
        await self._merge(envelopes)

    async def _merge(self, batch: Sequence[Stored]) -> None:
        def merge(replica: Replica) -> list[str]:
            unreadable = []
            replica.store.envelopes.mark_sent(_names(each.subject for each in batch))
            for stored in new:
                try:
                    replica.receive(stored.content)
                except NotYetReadable:
                    unreadable.append(stored.subject)
                except Forged:
                    pass
            return unreadable

        new = [each for each in batch if each.subject not in self._held]
        if forged := [each.subject for each in batch if each.subject != ENVELOPE + name_of(each.content)]:
            new = [each for each in new if each.subject not in forged]
            self._at_broker.difference_update(self._held.intersection(forged))
        if batch:
            self._unreadable.update(await self.do(merge, use_reserve=bool(self._store_thread.fault)))

    async def _take_over(self) -> None:
        if self.is_manager:
            managers = [each.id for each in self.site.members if each.is_manager]
            keys = await self.do(lambda replica: replica.store.envelopes.keys_not_signed_by(managers))
            for start in range(0, len(keys), _AT_ONCE):
                await self.do(partial(Replica.take_over, keys=keys[start : start + _AT_ONCE]))

    def _statements(self) -> dict[str, bool]:
        return {STATEMENT + name_of(each): True for each in self.site.statements}

    def _turn_over(self, changes: dict[str, bool]) -> None:
        before = self.digest
        for subject, is_held in changes.items():
            if is_held != (subject in self._held):
                self._held ^= {subject}
                self.digest ^= int(subject[-15:], 16)
        if self.digest != before:
            self.state += 1
            self.states[self.digest] = self.state
            self._on_change()


def _names(subjects: Iterable[str]) -> list[str]:
    return [each.removeprefix(ENVELOPE) for each in subjects if each.startswith(ENVELOPE)]
