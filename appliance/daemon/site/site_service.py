"""Keeps a connection to the broker, and runs the replication, the log and the reports over it."""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import datetime
from typing import NoReturn, TypeVar

from nats.aio.msg import Msg

from appliance.access.identity import name_key
from appliance.access.records import DoorMode, Place
from appliance.daemon.settings import Settings
from appliance.daemon.site.changes import PATIENCE_S, catch_up, make_change
from appliance.daemon.site.log_sharing import LogSharing
from appliance.daemon.site.other_doors import OtherDoors, Report
from appliance.daemon.site.replication import Replication
from appliance.daemon.store_thread import StoreThread
from appliance.protocol.messages import DoorStatus, SetMode, SiteDoor, Unlock
from appliance.reasons import Reason, Refusal
from appliance.site import broker_config as names
from appliance.site.broker import data_folder, delete_unused_data
from appliance.site.door_keys import Member
from appliance.site.envelopes import sealed
from appliance.site.link import FAILURES, Link, Overtaken, connected
from appliance.site.site_file import Node, SiteFile
from appliance.store.database import Store

_journal = logging.getLogger(__name__)

_ROUND_S, _RETRY_S = 1.0, 0.5
_SAVE_S = 300.0  # how often the time of being in step is saved
_REFUSED = "it refuses this door, which may have been revoked or replaced. If so, disconnect its relay"

T = TypeVar("T")


class SiteService:
    """This door's part in its site. Its methods raise `Refusal`."""

    def __init__(self, settings: Settings, store_thread: StoreThread, place: Place) -> None:
        try:
            file = SiteFile.read(settings.config.store.keys)
        except OSError as error:
            raise Refusal(Reason.SITE_FAULT, str(error)) from error
        self.place = place
        self._settings = settings
        self._store_thread = store_thread
        self._file = file
        self._changed, self._new_events, self._report_due = (asyncio.Event() for _ in range(3))
        self._replication = Replication(settings.config.store, store_thread, file.membership(), self._wake)
        self._others = OtherDoors(self._replication, lambda order: self._obey(order))
        self._link: Link | None = None  # only once the copies have been compared
        self._problem = "it has not answered yet"
        self._has_tried = False
        self._hears_reports = False
        self._in_step: datetime | None = place.in_step
        self._saved_s = -_SAVE_S

    # What the rest of the daemon asks.

    @property
    def fault(self) -> tuple[Reason, str] | None:
        """Why nobody may be admitted, if there is a reason."""
        site = self._replication.site
        if site.own.id in site.revoked:
            return Reason.SITE_FAULT, "this door has been revoked. Invite it again"
        if self.place.awaits_site:
            return (
                Reason.SITE_FAULT,
                "it was restored, and no other manager has confirmed its copy. See `facelatch reviewed`",
            )
        return None if self._has_tried else (Reason.NOT_READY, "it is catching up with the site")

    @property
    def lag_s(self) -> float | None:
        """How old the copy is: 0 while it is in step, and `None` if it never was."""
        if self._link:
            return 0
        return max((self._store_thread.now() - self._in_step).total_seconds(), 0) if self._in_step else None

    @property
    def warning(self) -> str | None:
        if self._link:
            away = (
                [door.name for door in self._doors(0) if not door.online]
                if self._replication.is_manager
                else []
            )
            return (
                f"no word from {', '.join(away[:10])}. Nobody is removed as unused meanwhile"
                if away
                else None
            )
        zone, lag_s = self._settings.config.site.time_zone, self.lag_s
        age = (
            f"as of {self._in_step.astimezone(zone):%F %T}, {lag_s / 60:.0f} min old"
            if self._in_step and lag_s is not None
            else "that has never been in step"
        )
        return f"the broker is away ({self._problem}), so this door goes on with a copy {age}"

    @property
    def may_erase_expired(self) -> bool:
        """Only with a copy that is up to date, since their stay may have been extended at another door."""
        return bool(self._link and self._replication.is_manager and not self.fault)

    async def knows_all_use(self) -> bool:
        taken, site = (
            await self._store_thread.do(lambda store: store.taken_events.get()),
            self._replication.site,
        )
        others = [(each, self._others.heard.get(each.id)) for each in self._newest() if each != site.me]
        return self.may_erase_expired and all(
            heard
            and heard.is_online
            and taken.get(f"{door.name} {heard.report.board}", 0) >= heard.report.logged_through > 0
            for door, heard in others
        )

    def require_manager(self) -> None:
        if not self._replication.is_manager:
            raise Refusal(
                Reason.NOT_MANAGER, ", ".join(each.name for each in self._newest() if each.is_manager)
            )

    def door_named(self, typed: str, *, even_if_revoked: bool = False) -> Member:
        members = self._replication.site.ever.values() if even_if_revoked else self._newest()
        if member := next((each for each in members if name_key(each.name) == name_key(typed)), None):
            return member
        raise Refusal(Reason.UNKNOWN_DOOR, typed)

    async def change(self, work: Callable[[Store], T], touched: Collection[str] = ()) -> T:
        self.require_manager()
        try:
            return await make_change(self._replication, None if self.fault else self._link, work, touched)
        except Refusal as refusal:
            if refusal.reason is Reason.BROKER_AWAY and self.place.awaits_site and self.fault:
                raise Refusal(*self.fault) from None
            raise

    async def doors(self, wait_s: float) -> list[SiteDoor]:
        """Waits up to `wait_s` for the doors that are online to confirm all that this one now holds."""
        state = self._replication.state
        if self._link and not self._hears_reports:  # a door that is no manager listens only once it is asked
            with suppress(*FAILURES):
                await self._listen_to_reports(self._link)
                await asyncio.sleep(1.5 * _ROUND_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while any(door.online and not door.confirmed for door in self._doors(state)):
                    self._others.news.clear()
                    await self._others.news.wait()
        return self._doors(state)

    async def command(self, member: Member, order: Unlock | SetMode) -> DoorStatus:
        """A lockdown that cannot be delivered waits in the site's records, until that door is back."""
        self.require_manager()
        mode = order.mode if isinstance(order, SetMode) else None
        if mode in (DoorMode.NORMAL, DoorMode.HOLD_OPEN):
            await self._withdraw_lockdown(member.name)
        try:
            return await self._others.command(self._link, member, order)
        except Refusal as refusal:
            if refusal.reason is not Reason.DOOR_AWAY or mode is not DoorMode.LOCKDOWN:
                raise
            waiting = {member.name: secrets.token_hex(8)}
            await self.change(lambda store: store.lockdowns.put(store.lockdowns.get() | waiting))
            raise Refusal(
                Reason.DOOR_AWAY, f"{refusal.detail}. It locks down once it hears of this"
            ) from None

    async def _withdraw_lockdown(self, name: str) -> None:
        def withdraw(store: Store) -> None:
            if name in (waiting := store.lockdowns.get()):
                store.lockdowns.put({door: each for door, each in waiting.items() if door != name})

        with suppress(Refusal):  # a door is worked even with a faulty store
            await self.change(withdraw)

    async def revoke(self, name: str) -> str:
        """A manager is revoked only in step with the broker, so that all agree on what it signed."""
        self.require_manager()
        if (name := self.door_named(name).name) == self.place.door:
            raise Refusal(Reason.NOT_ALLOWED, "a door cannot revoke itself")
        await self._revoke([each for each in self._replication.site.members if each.name == name])
        return name

    async def notice_invitations(self) -> None:
        with suppress(OSError, Refusal):  # the connection's loop reports that
            await self._replication.take_statements()

    async def trust_copy(self) -> None:
        await self._save_place(awaits_site=False)

    def door_changed(self) -> None:
        self._report_due.set()

    # The connection.

    async def run(
        self,
        obey: Callable[[Unlock | SetMode], Awaitable[DoorStatus]],
        state: Callable[[], tuple[DoorStatus, tuple[Reason, ...]]],
    ) -> NoReturn:
        """`obey` carries out a manager's order, and `state` gives the door's state and faults."""
        self._obey, self._state = obey, state
        is_loaded = False
        while True:
            try:
                if not is_loaded:
                    await self._replication.load()
                    is_loaded = True
                await self._replication.take_statements()
                nodes = [*map(Node.of, self._settings.config.site.brokers)] or list(self._file.nodes)
                async with connected(self._file, random.sample(nodes, len(nodes))) as link:
                    await self._use(link, len(nodes))
            except* (*FAILURES, Refusal) as failures:
                problem = str(failures.exceptions[0]) or "it did not answer"
                problem = _REFUSED if "Authorization" in problem else problem
                if problem != self._problem:
                    _journal.warning("the broker is away: %s", problem)
                self._problem = problem
            self._link, self._has_tried, self._hears_reports = None, is_loaded, False
            await asyncio.sleep(_RETRY_S * random.uniform(0.5, 1.5))

    async def _use(self, link: Link, replicas: int) -> None:
        await link.make_streams(replicas)
        await link.listen(names.NEW_CHANGE, _setting(self._changed))
        await link.listen(names.NEW_EVENTS, _setting(self._new_events))
        await link.listen(names.ORDER + self._replication.site.own.id, self._others.take_order)
        if self._replication.is_manager or self.place.awaits_site:
            await self._listen_to_reports(link)
        async with self._replication.lock:
            await self._replication.compare(link)
        await (log := LogSharing(link, self._replication, self._store_thread, self.place.board)).begin()
        self._link, self._has_tried, self._problem = link, True, ""
        _journal.info("in step with the site")
        if replicas == 1:
            await asyncio.to_thread(delete_unused_data, data_folder(self._settings.config.store.path, 0))
        # Before Python 3.13, a task group that fails leaves its task marked as cancelled. On Debian 12's
        # Python, that task's next timeout would end it, and the door would never connect again.
        await asyncio.create_task(self._work_until_cut(link, log))

    async def _work_until_cut(self, link: Link, log: LogSharing) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_repeat(self._changed, lambda: self._keep_in_step(link)))
            tasks.create_task(_repeat(self._new_events, log.read))
            tasks.create_task(_repeat(self._report_due, lambda: self._report(link, log)))

    async def _keep_in_step(self, link: Link) -> None:
        replication = self._replication
        async with replication.lock:
            await replication.take_statements()
            await replication.read_new(link)
            with suppress(Overtaken):
                await replication.send_missing(link)
                await replication.tidy(link)
        if not replication.is_tidy:
            self._changed.set()
        self._in_step = self._store_thread.now()
        if time.monotonic() > self._saved_s + _SAVE_S:
            await self._save_place(in_step=self._in_step)
            self._saved_s = time.monotonic()
        await self._heed_reports()

    async def _heed_reports(self) -> None:
        site, heard = self._replication.site, self._others.heard
        # Only a manager can vouch for a restored copy, which may not know that another door was revoked.
        reports = (each.report for id, each in heard.items() if each.is_online and site.is_manager(id))
        if self.place.awaits_site and any(
            each.is_trusted and each.digest == self._replication.digest for each in reports
        ):
            await self.trust_copy()
        # A board that has been invited under an old door's name takes its place, once it is running.
        members = site.members
        last = {each.name: number for number, each in enumerate(members) if each.id in heard}
        old = [
            each for number, each in enumerate(members) if number < last.get(each.name, 0) and each != site.me
        ]
        if old and self._replication.is_manager:
            await self._revoke(old)

    async def _revoke(self, members: list[Member]) -> None:
        replication, link, ids = self._replication, self._link, [each.id for each in members]
        if not any(each.is_manager for each in members):
            return await replication.take_statements([replication.site.revoking(ids)])
        with suppress(*FAILURES):
            async with asyncio.timeout(PATIENCE_S), replication.lock:
                while link:
                    with suppress(Overtaken):
                        await catch_up(replication, link)
                        return await replication.append(link, names.STATEMENT, replication.site.revoking(ids))
        raise Refusal(Reason.BROKER_AWAY)

    async def _report(self, link: Link, log: LogSharing) -> None:
        await log.send()
        replication, is_trusted = self._replication, not self.place.awaits_site
        report = Report(
            self._others.run,
            time.monotonic(),
            self.place.board,
            replication.digest,
            is_trusted,
            log.sent_through,
            *self._state(),
        )
        await link.tell(names.REPORT + replication.site.own.id, sealed(replication.site, "report", report))

    async def _listen_to_reports(self, link: Link) -> None:
        self._hears_reports = True
        await link.listen(f"{names.REPORT}*", self._others.hear)

    async def _save_place(self, **changes: object) -> None:
        def save(store: Store) -> Place:
            store.place.put(place := store.place.get().with_(**changes))
            return place

        self.place = await self._store_thread.do(save)

    def _doors(self, state: int) -> list[SiteDoor]:
        me = self._replication.site.me
        own = SiteDoor(me.name, me.is_manager, True, True, 0, *self._state(), is_this=True)
        others = (self._others.state_of(each, state) for each in self._newest() if each.name != me.name)
        return sorted([own, *others], key=lambda door: name_key(door.name))

    def _newest(self) -> list[Member]:
        """One member for each name: the newest board that has been heard from, or else the newest."""
        members = self._replication.site.members
        return list(
            {
                each.name: each for each in (*members, *(m for m in members if m.id in self._others.heard))
            }.values()
        )

    def _wake(self) -> None:
        self._changed.set()
        self._report_due.set()


async def _repeat(due: asyncio.Event, work: Callable[[], Awaitable[None]]) -> NoReturn:
    """Do the work whenever it is due, and at least once in each round."""
    task = asyncio.current_task()
    assert task is not None
    while True:
        due.clear()
        await work()
        if task.cancelling():  # on Python 3.11, nats-py loses a cancellation that comes together with a reply
            raise asyncio.CancelledError
        with suppress(TimeoutError):
            async with asyncio.timeout(_ROUND_S):
                await due.wait()


def _setting(event: asyncio.Event) -> Callable[[Msg], Awaitable[None]]:
    async def handle(_: Msg) -> None:
        event.set()

    return handle
