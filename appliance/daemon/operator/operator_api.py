"""The operator's socket. Each operation is written once, in the daemon; the tools are thin clients of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from appliance.access.records import DoorMode, EventKind
from appliance.access.roles import Right
from appliance.access.times import parse_time
from appliance.daemon.door.door_orders import DoorOrders
from appliance.daemon.door.lock_thread import LockThread
from appliance.daemon.entry.admission import Admission
from appliance.daemon.entry.badge_check import BadgeCheck
from appliance.daemon.entry.camera_reports import CameraReports
from appliance.daemon.entry.decision_counts import DecisionCounts
from appliance.daemon.entry.failed_tries import FailedTries
from appliance.daemon.entry.live_capture import LiveCapture
from appliance.daemon.health import HealthCheck
from appliance.daemon.operator import reading
from appliance.daemon.operator.alerts import acknowledge, read_alerts
from appliance.daemon.operator.automatic_backups import AutomaticBackups
from appliance.daemon.operator.credentials import Credentials, login_change
from appliance.daemon.operator.directory import Directory
from appliance.daemon.operator.people_api import PeopleApi
from appliance.daemon.operator.permissions import require_right
from appliance.daemon.operator.retention import Retention
from appliance.daemon.operator.roster_history import last_sync, note_sync
from appliance.daemon.operator.timetable_changes import set_timetable
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.transport.tcp_scanners import TcpScanners
from appliance.errors import SetupError
from appliance.keys.logins import login_name
from appliance.protocol import messages
from appliance.protocol.messages import Reply
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.system.files import set_mark

# These are never refused as busy: they operate the door, or may take access away.
URGENT = (
    *(messages.Status, messages.Unlock, messages.SetMode, messages.Reload, messages.CheckLogin),
    *(messages.ReadAlerts, messages.SignOut, messages.RevokeDoor),
    *(messages.Change, messages.Withdraw, messages.ForgetEntries, messages.Remove),
    *(messages.RemoveLogin, messages.RevokeScanner),
)


@dataclass(frozen=True)
class OperatorApi:
    """The handler of operators' orders. It identifies the sender, and dispatches each order."""

    _settings: Settings
    _store_thread: StoreThread
    _lock: LockThread
    _people_api: PeopleApi
    _door_orders: DoorOrders
    _live_capture: LiveCapture
    _network: TcpScanners
    _health: HealthCheck
    _backups: AutomaticBackups
    _tries: FailedTries
    _reports: CameraReports
    _admission: Admission
    _badges: BadgeCheck
    _shared: SharedChanges
    _counts: DecisionCounts
    _directory: Directory

    async def answer(self, order: messages.OperatorRequest, scans: Sequence[RawScan]) -> Reply:
        if order.login:  # otherwise it is from a user of the board, who may do everything
            login = self._credentials.as_it_now_is(order.login)
            require_right(login.role, order)
            order = structs.replace(order, by=f"{login.name} (console)", login=login)
        try:
            return await self._carry_out(order, scans)
        finally:
            if _may_take_access_away(order):
                self._backups.make_soon()

    async def _carry_out(self, order: messages.OperatorRequest, scans: Sequence[RawScan]) -> Reply:
        in_store, directory = self._store_thread.do, self._directory
        match order:
            # People and their hours.
            case (
                messages.Enrol()
                | messages.Change()
                | messages.Withdraw()
                | messages.ForgetEntries()
                | messages.Remove()
            ):
                return await self._change_person(order, scans)
            case messages.ListPeople(id=int(who)) | messages.ListPeople(name=str(who)):
                return await in_store(partial(reading.one_person, who))
            case messages.ListPeople():
                return await directory.read(partial(reading.everyone, directory))
            case messages.FindPeople():
                return await directory.read(partial(reading.find_people, order, directory))
            case messages.ReadRollCall():
                return await directory.read(partial(reading.roll_call, directory))
            case messages.CheckAccess():
                return messages.Access(*await self._admission.foresee(order.id))
            case messages.ReadLastSync():
                if site := await self._shared.find_site():
                    site.require_manager()  # each sync begins with this
                return await in_store(last_sync)
            case messages.NoteSync():
                return await in_store(partial(note_sync, order))
            case messages.Export():
                return await in_store(partial(reading.export, order))
            case messages.FindFormer(names):
                return await in_store(
                    lambda store: messages.Names([*filter(store.people.is_former_name, names)])
                )
            case messages.CaptureScans():
                return await self._live_capture.capture(order, await self._owner(order.of))
            case messages.AppraiseScan():
                return await self._people_api.appraise(scans[0], await self._owner(order.of))
            case messages.WorkOutUnit():
                return messages.UnitFound(await self._people_api.unit_of(scans[0]))
            case messages.ReadTimetable():
                return await in_store(lambda store: messages.TimetableNow(store.timetable.get()))
            case messages.SetTimetable():
                doors = {group: await self._doors_named(names) for group, names in order.doors.items()}
                change = partial(set_timetable, structs.replace(order, doors=doors))
                return await self._shared.commit(change, use_reserve=True)
            # The door.
            case messages.Status():
                return await self._health.health()
            case messages.ListCameras():
                return messages.CameraList(self._reports.cameras)
            case messages.Unlock() | messages.SetMode():
                return await self._work_a_door(order)
            case messages.ReadMetrics():
                return await self._health.metrics(self._counts)
            case messages.ListDoors(wait_s):
                site = await self._shared.find_site()
                return messages.DoorList(await site.doors(wait_s) if site else [])
            case messages.RevokeDoor(name):
                return messages.Names([await (await self._shared.require_site()).revoke(name)])
            case messages.ReadAlerts():
                return await in_store(lambda store: read_alerts(self._store_thread.unlogged, store))
            case messages.Acknowledge():
                return await in_store(partial(acknowledge, order))
            case messages.ListUnknownBadges():
                return messages.Names(list(self._badges.unknown))
            case messages.SetClock():
                await in_store(partial(self._set_clock, order))
                return await self._health.health()
            case messages.Reload():
                return await self._reload(order.by)
            case messages.LogNote():
                return await self._note(order)
            case messages.ReadLog():
                return await self._read_log(order)
            # Logins and paired scanners.
            case messages.SignIn():
                return await self._sign_in(order)
            case messages.CheckLogin():
                return order.login or messages.Done()
            case messages.SignOut():
                self._store_thread.note(EventKind.LOGIN, detail="signed out", by=order.by)
                return messages.Done()
            case messages.ListLogins():
                return self._credentials.list_logins()
            case _:
                return await self._change_credentials(order)

    async def work_this_door(self, order: messages.Unlock | messages.SetMode) -> messages.DoorStatus:
        if isinstance(order, messages.SetMode):
            return await self._door_orders.set_mode(order)
        return await self._door_orders.unlock(order)

    async def _work_a_door(self, order: messages.Unlock | messages.SetMode) -> messages.DoorStatus:
        if isinstance(order, messages.Unlock) and order.login and not order.login.role.may(Right.RUN_DOOR):
            order = structs.replace(order, unless_lockdown=True)
        if order.door is not None:
            member = (site := await self._shared.require_site()).door_named(order.door)
            if member.name != site.place.door:
                return await site.command(member, order)
        return await self.work_this_door(order)

    async def _doors_named(self, typed: Sequence[str]) -> tuple[str, ...]:
        site = await self._shared.require_site()
        return tuple(sorted({site.door_named(name, even_if_revoked=True).name for name in typed}))

    async def _read_log(self, order: messages.ReadLog) -> messages.LogPage:
        if (only := order.filter).door is not None:
            order = structs.replace(
                order, filter=structs.replace(only, door=await self._door_in_log(only.door))
            )
        read = partial(reading.read_log, order, self._settings.config.site.time_zone, self._directory)
        return await (self._store_thread.do(read) if only.search is None else self._directory.read(read))

    async def _door_in_log(self, typed: str) -> str:
        (name,) = await self._doors_named([typed])
        if name != self._shared.door:  # only managers keep the others' events
            (await self._shared.require_site()).require_manager()
        return name

    @property
    def _credentials(self) -> Credentials:
        return Credentials(self._settings.config.store)

    async def _change_person(self, order: messages.PersonChange, scans: Sequence[RawScan]) -> Reply:
        reply = await self._people_api.change(order, scans)
        has_new_pin = (
            isinstance(order, messages.Change) and isinstance(order.terms.pin, str) and not order.dry_run
        )
        if has_new_pin and isinstance(reply, messages.PeopleList):  # guesses at the old one no longer count
            await self._tries.load()
            self._tries.succeeded(reply.people[0].id)
        return reply

    async def _owner(self, who: int | str | None) -> int | None:
        return None if who is None else await self._store_thread.do(lambda store: store.people.id_of(who))

    async def _sign_in(self, order: messages.SignIn) -> messages.Login:
        try:
            login = await asyncio.to_thread(self._credentials.sign_in, order.name, order.password)
        except Refusal as refusal:
            # Text that is no login's name is not logged, since it may be a password in the wrong field.
            is_known = (name := login_name(order.name)) in self._credentials.list_logins().names
            detail = f"for {name if is_known else 'an unknown name'}, from {order.address}"
            self._store_thread.note(EventKind.LOGIN, refusal.reason, detail)
            raise
        self._store_thread.note(
            EventKind.LOGIN, detail=f"signed in from {order.address}", by=f"{login.name} (console)"
        )
        return login

    async def _change_credentials(self, order: messages.CredentialChange) -> messages.Names:
        if isinstance(order, messages.SetLogin | messages.RemoveLogin) and self._shared.site:
            changed = await self._shared.commit(
                await asyncio.to_thread(self._credentials.change_for_site, order)
            )
        else:
            changed = await asyncio.to_thread(self._credentials.change, order)
        if isinstance(order, messages.PairScanner | messages.RevokeScanner):
            await self._network.reload(order.by)
        else:
            self._store_thread.note(
                EventKind.LOGIN, detail=login_change(changed.names[0], order), by=order.by
            )
        return changed

    async def _reload(self, by: str) -> messages.Reloaded:
        await self._network.reload(by)  # first, so that a revocation works even if the config has an error
        self._reports.forget_silent()
        try:
            changed, waiting = self._settings.reload(), self._settings.waiting
        except SetupError as error:
            self._store_thread.note(EventKind.FAULT, Reason.BAD_CONFIG, str(error), by)
            raise Refusal(Reason.BAD_CONFIG, str(error)) from error
        detail = ", ".join([*changed, *(f"{section} after a restart" for section in waiting)])
        self._store_thread.note(EventKind.RELOADED, detail=detail, by=by)
        timings = self._settings.config.door
        await asyncio.wrap_future(self._lock.adjust(lambda door, _: replace(door, config=timings)))
        return messages.Reloaded(waiting)

    async def _note(self, order: messages.LogNote) -> messages.Noted:
        await asyncio.wrap_future(
            self._store_thread.note(EventKind(order.event), detail=order.detail, by=order.by)
        )
        if order.event == "reviewed":
            if site := await self._shared.find_site():
                await site.trust_copy()
            await self._store_thread.do(
                lambda _: set_mark(self._settings.config.store.review_mark, present=False)
            )
        return messages.Noted()

    def _set_clock(self, order: messages.SetClock, store: Store) -> None:
        before = store.clock.now()
        store.clock.set(
            None if order.time is None else parse_time(order.time, self._settings.config.site.time_zone)
        )
        store.log.add(EventKind.CLOCK_SET, detail=f"from {before:%F %T %Z}", by=order.by)
        Retention(store, self._settings.config).follow_new_time(store.clock.now() - before)


def _may_take_access_away(order: messages.OperatorRequest) -> bool:
    match order:
        case messages.AboutPerson(dry_run=True):
            return False
        case messages.SetTimetable(groups, holidays):
            return bool(groups or holidays or order.doors)
        case messages.Enrol():
            return order.mode is not messages.EnrolMode.NEW
        case messages.SetMode():
            return order.mode is DoorMode.LOCKDOWN
    return isinstance(
        order, messages.PersonChange | messages.CredentialChange | messages.Reload | messages.RevokeDoor
    )
