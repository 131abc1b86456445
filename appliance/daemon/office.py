"""The operator's socket. Each operation is written once, in the daemon; the tools are thin clients of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from appliance.access.times import parse_time
from appliance.daemon.backups import Backups
from appliance.daemon.camera_reports import CameraReports
from appliance.daemon.enrolment import Registrar
from appliance.daemon.failed_tries import FailedTries
from appliance.daemon.health import Monitor
from appliance.daemon.keeper import Keeper
from appliance.daemon.lock import Lock
from appliance.daemon.network import Network
from appliance.daemon.porter import Porter
from appliance.daemon.register import Register
from appliance.daemon.settings import Settings
from appliance.daemon.studio import Studio
from appliance.errors import SetupError
from appliance.files import set_mark
from appliance.protocol import messages
from appliance.protocol.messages import Reply
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.records import Alarm, DoorMode, EventKind
from appliance.store.database import Store
from appliance.store.events import Search

_OUTCOMES = {*EventKind, *Reason, *Alarm}
# These are never refused for want of room: they work the door, or may take access away.
URGENT = (
    *(messages.Status, messages.Unlock, messages.SetMode),
    *(messages.Change, messages.Withdraw, messages.ForgetEntries, messages.Remove, messages.Reload),
)


@dataclass(frozen=True)
class Office:
    _settings: Settings
    _keeper: Keeper
    _lock: Lock
    _registrar: Registrar
    _porter: Porter
    _studio: Studio
    _network: Network
    _monitor: Monitor
    _backups: Backups
    _tries: FailedTries
    _reports: CameraReports

    async def answer(self, order: messages.OperatorRequest, scans: Sequence[RawScan]) -> Reply:
        try:
            return await self._carry_out(order, scans)
        finally:
            if _may_take_access_away(order):
                self._backups.make_soon()

    async def _carry_out(self, order: messages.OperatorRequest, scans: Sequence[RawScan]) -> Reply:
        match order:
            case messages.Status():
                return await self._monitor.health()
            case messages.Enrol():
                return await self._registrar.enrol(order, scans)
            case messages.CaptureScans():
                return await self._studio.capture(order, await self._owner(order.of))
            case messages.AppraiseScan():
                return await self._studio.appraise(scans[0], await self._owner(order.of))
            case messages.ListCameras():
                return messages.CameraList(self._reports.cameras)
            case messages.Change():
                person = await self._registrar.change(order)
                if isinstance(order.terms.pin, str):  # guesses at the old one no longer count
                    self._tries.succeeded(person.id)
                return messages.PeopleList([person])
            case messages.Withdraw():
                return messages.PeopleList([await self._registrar.withdraw(order)])
            case messages.ForgetEntries():
                return messages.PeopleList([await self._registrar.forget_entries(order)])
            case messages.Remove():
                return await self._registrar.remove(order)
            case messages.ListPeople(name):
                return await self._keeper.do(partial(_people, name))
            case messages.FindFormer(names):
                return await self._keeper.do(
                    lambda s: messages.Names([*filter(s.people.is_former_name, names)])
                )
            case messages.SetTimetable():
                return messages.TimetableNow(await self._registrar.set_timetable(order))
            case messages.Unlock():
                return await self._porter.unlock(order)
            case messages.SetMode():
                return await self._porter.set_mode(order)
            case messages.SetClock():
                await self._keeper.do(partial(self._set_clock, order))
                return await self._monitor.health()
            case messages.Reload():
                return await self._reload(order.by)
            case messages.Export():
                return await self._registrar.export(order)
            case messages.Note():
                return await self._note(order)
            case messages.ReadLog():
                return await self._keeper.do(partial(self._read_log, order))

    async def _owner(self, name: str | None) -> int | None:
        return None if name is None else await self._keeper.do(partial(_id_of, name))

    async def _reload(self, by: str) -> messages.Reloaded:
        await self._network.reload(by)  # first: a revocation must not wait for a sound config
        self._reports.forget_silent()
        try:
            changed, waiting = self._settings.reload(), self._settings.waiting
        except SetupError as error:
            self._keeper.note(EventKind.FAULT, Reason.BAD_CONFIG, str(error), by)
            raise Refusal(Reason.BAD_CONFIG, str(error)) from error
        detail = ", ".join([*changed, *(f"{section} after a restart" for section in waiting)])
        self._keeper.note(EventKind.RELOADED, detail=detail, by=by)
        timings = self._settings.config.door
        await asyncio.wrap_future(self._lock.adjust(lambda door, _: replace(door, config=timings)))
        return messages.Reloaded(waiting)

    async def _note(self, order: messages.Note) -> messages.Noted:
        await asyncio.wrap_future(self._keeper.note(EventKind(order.event), detail=order.detail, by=order.by))
        if order.event == "reviewed":
            await self._keeper.do(lambda _: set_mark(self._settings.config.store.review_mark, present=False))
        return messages.Noted()

    def _set_clock(self, order: messages.SetClock, store: Store) -> None:
        before = store.clock.now()
        store.clock.set(
            None if order.time is None else parse_time(order.time, self._settings.config.site.time_zone)
        )
        store.log.add(EventKind.CLOCK_SET, detail=f"from {before:%F %T %Z}", by=order.by)
        Register(store, self._settings.config, order.by).follow_new_time()

    def _read_log(self, order: messages.ReadLog, store: Store) -> messages.LogPage:
        only, zone = order.filter, self._settings.config.site.time_zone
        if unknown := set(only.outcomes) - _OUTCOMES:
            raise Refusal(Reason.BAD_OUTCOME, ", ".join(unknown))
        search = Search(
            None if only.person is None else store.people.id_of(only.person),
            None if only.since is None else parse_time(only.since, zone),
            None if only.until is None else parse_time(only.until, zone, end_of_day=True),
            only.outcomes,
        )
        return messages.LogPage(*store.log.page(search, order.start, order.backwards, store.people.name_of))


def _may_take_access_away(order: messages.OperatorRequest) -> bool:
    match order:
        case messages.SetTimetable(groups, holidays):
            return bool(groups or holidays)
        case messages.Enrol():
            return order.mode is not messages.EnrolMode.NEW
        case messages.ForgetEntries():
            return True
        case messages.Note():
            return order.event == "login"
        case messages.SetMode():
            return order.mode is DoorMode.LOCKDOWN
    return isinstance(order, messages.Change | messages.Withdraw | messages.Remove | messages.Reload)


def _people(name: str | None, store: Store) -> messages.PeopleList:
    return messages.PeopleList(store.people.all() if name is None else [store.people.named(name).person])


def _id_of(name: str, store: Store) -> int:
    return store.people.id_of(name)
