"""The client for the operator's tools."""

import getpass
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from appliance.access.records import Alert, DoorMode, Event, EventFilter, Person, Timetable
from appliance.access.terms import Terms
from appliance.errors import Unreachable
from appliance.protocol import messages
from appliance.protocol.connection import ReplyT, RequestRefused, connect
from appliance.protocol.messages import EnrolMode
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Portrait
from appliance.scan.units import Unit

_ENROL_TIMEOUT_S = 300.0  # an enrolment waits for a worker that is still starting
_FOLLOW_S = 0.25
_PASSING_FAULTS = (Reason.STORE_FAULT, Reason.BUSY)
_DOORS_AT_ONCE = 32
_ALL, _NO_TERMS = EventFilter(), Terms()

Who = str | int  # a name, or an id, which never comes to mean someone else
DoorOrder = Callable[["Operator", str | None], messages.DoorStatus]  # for the door of that name, or this one


def local_user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"


@dataclass(frozen=True)
class Operator:
    """A client of the operator's socket.

    Calls raise `RequestRefused` or `Unreachable`. The log says that they were made `by` this name.
    """

    socket_path: Path
    by: str = field(default_factory=local_user)
    timeout_s: float = 10.0
    login: messages.Login | None = None  # for the console

    def status(self) -> messages.Health:
        return self.ask(messages.Status(), messages.Health)

    def cameras(self) -> list[messages.Camera]:
        return self.ask(messages.ListCameras(), messages.CameraList).cameras

    def enrol(
        self,
        name: str,
        scans: Sequence[RawScan],
        consent: str | None = None,
        terms: Terms = _NO_TERMS,
        mode: EnrolMode = EnrolMode.NEW,
        lookalike: bool = False,
    ) -> messages.Enrolled:
        request = messages.Enrol(name, tuple(scan.unit for scan in scans), consent, terms, mode, lookalike)
        return self.enrol_with(request, scans)

    def enrol_with(self, request: messages.Enrol, scans: Sequence[RawScan] = ()) -> messages.Enrolled:
        return self.ask(request, messages.Enrolled, scans, _ENROL_TIMEOUT_S)

    def capture(self, count: int, timeout_s: float) -> list[Portrait]:
        """Capture scans live. Returns as many as came in time, and at least one."""
        return self.capture_with(messages.CaptureScans(count, timeout_s)).portraits

    def capture_with(self, request: messages.CaptureScans) -> messages.Portraits:
        return self.ask(request, messages.Portraits, timeout_s=request.timeout_s + self.timeout_s)

    def appraise(self, scan: RawScan, of: str | None = None) -> Portrait:
        request = messages.AppraiseScan(scan.unit, of)
        return self.ask(request, messages.Portraits, [scan], _ENROL_TIMEOUT_S).portraits[0]

    def unit_of(self, scan: RawScan) -> Unit:
        """The unit in which the scan's numbers make a life-size face. Its own `unit` is ignored."""
        return self.ask(messages.WorkOutUnit(), messages.UnitFound, [scan], _ENROL_TIMEOUT_S).unit

    def export(self, name: Who, *, only_entries: bool = False) -> messages.Parcel:
        return self.ask(messages.Export(**_about(name), only_entries=only_entries), messages.Parcel)

    def change(
        self,
        name: Who,
        terms: Terms,
        rename: str | None = None,
        revision: int | None = None,
        *,
        namesake: bool = False,
    ) -> Person:
        request = messages.Change(
            **_about(name), terms=terms, rename=rename, revision=revision, namesake=namesake
        )
        return self.ask(request, messages.PeopleList).people[0]

    def withdraw(self, name: Who) -> Person:
        return self.ask(messages.Withdraw(**_about(name)), messages.PeopleList).people[0]

    def forget_entries(self, name: Who, times: Iterable[datetime] | None = None) -> Person:
        request = messages.ForgetEntries(**_about(name), times=None if times is None else tuple(times))
        return self.ask(request, messages.PeopleList).people[0]

    def remove(self, name: Who) -> messages.Removed:
        return self.ask(messages.Remove(**_about(name)), messages.Removed)

    def people(self, name: Who | None = None) -> list[Person]:
        request = messages.ListPeople() if name is None else messages.ListPeople(**_about(name))
        return self.ask(request, messages.PeopleList).people

    def find_people(self, request: messages.FindPeople) -> messages.FoundPeople:
        return self.ask(request, messages.FoundPeople)

    def former_names(self, names: Iterable[str]) -> set[str]:
        """Those that belonged to someone who has been removed or renamed."""
        rest, found = iter(names), set[str]()
        while some := list(islice(rest, 200)):
            found.update(self.ask(messages.FindFormer(some), messages.Names).names)
        return found

    def timetable(
        self,
        groups: Mapping[str, tuple[str, ...] | None] | None = None,
        holidays: Mapping[str, bool] | None = None,
        doors: Mapping[str, tuple[str, ...]] | None = None,
    ) -> Timetable:
        """The timetable, after any changes that are given."""
        change = messages.SetTimetable(dict(groups or {}), dict(holidays or {}), dict(doors or {}))
        return self.ask(
            change if groups or holidays or doors else messages.ReadTimetable(), messages.TimetableNow
        ).timetable

    def unlock(self, door: str | None = None, *, unless_lockdown: bool = False) -> messages.DoorStatus:
        return self.ask(messages.Unlock(time.monotonic(), door, unless_lockdown), messages.DoorStatus)

    def set_mode(
        self, mode: DoorMode, for_s: float | None = None, door: str | None = None
    ) -> messages.DoorStatus:
        return self.ask(messages.SetMode(mode, time.monotonic(), for_s, door), messages.DoorStatus)

    def doors(self, wait_s: float = 0) -> list[messages.SiteDoor]:
        """The site's doors, or none at a door on its own. It can wait for them to confirm."""
        return self.ask(messages.ListDoors(wait_s), messages.DoorList).doors

    def require_whole_log(self) -> None:
        """Raises `Refusal` at a site's door that keeps only its own events."""
        if any(each.is_this and not each.manager for each in self.doors()):
            raise Refusal(Reason.NOT_MANAGER, "only managers have every door's events")

    def door_names(self, *, for_lockdown: bool = False) -> list[str]:
        """Those of the site's doors. If the store cannot give them, a lockdown still begins at this door."""
        try:
            return [each.name for each in self.doors()]
        except Refusal as refusal:
            if not for_lockdown:
                raise
            self.set_mode(DoorMode.LOCKDOWN)
            raise Refusal(refusal.reason, f"so it was done at this door only: {refusal.detail}") from None

    def at_doors(self, names: Sequence[str], order: DoorOrder) -> dict[str, messages.DoorStatus | Refusal]:
        """Give several doors an order at once, so that one which is away delays no other."""

        def at(name: str) -> messages.DoorStatus | Refusal:
            try:
                return order(self, name)
            except Refusal as refusal:
                return refusal

        with ThreadPoolExecutor(_DOORS_AT_ONCE) as pool:
            return dict(zip(names, pool.map(at, names), strict=True))

    def alerts(self) -> list[Alert]:
        return self.ask(messages.ReadAlerts(), messages.Alerts).alerts

    def acknowledge(self, up_to: int) -> list[Alert]:
        """Returns those that are left."""
        return self.ask(messages.Acknowledge(up_to), messages.Alerts).alerts

    def unknown_badges(self) -> list[str]:
        return self.ask(messages.ListUnknownBadges(), messages.Names).names

    def set_clock(self, to: str | None = None) -> messages.Health:
        return self.ask(messages.SetClock(to), messages.Health)

    def reload(self) -> messages.Reloaded:
        return self.ask(messages.Reload(), messages.Reloaded)

    def log(self, last: int | None = None, only: EventFilter = _ALL, follow: bool = False) -> Iterator[Event]:
        """All events, or the `last` so many, oldest first. `follow` waits for more, through restarts."""
        start = None
        if last is not None:
            start = max((event.id for event in self.newest(most=1)), default=0)
            yield from reversed(list(self.newest(only, start + 1, last)))
            if not follow:
                return
        while True:
            try:
                for page in self._pages(messages.ReadLog(only, start), follow):
                    yield from page.events
                    start = page.reached
                return
            except (Unreachable, RequestRefused) as error:
                is_passing = isinstance(error, Unreachable) or error.reason in _PASSING_FAULTS
                if not (follow and is_passing) or start is None:
                    raise
                time.sleep(_FOLLOW_S)

    def newest(
        self, only: EventFilter = _ALL, before: int | None = None, most: int | None = None
    ) -> Iterator[Event]:
        return self._events(messages.ReadLog(only, before, backwards=True, most=most))

    def oldest(
        self, only: EventFilter = _ALL, after: int | None = None, most: int | None = None
    ) -> Iterator[Event]:
        return self._events(messages.ReadLog(only, after, most=most))

    def count_events(self, only: EventFilter = _ALL, after: int | None = None) -> int:
        return sum(page.count for page in self._pages(messages.ReadLog(only, after, count_only=True)))

    def ask(
        self,
        request: messages.Order,
        expected: type[ReplyT],
        scans: Sequence[RawScan] = (),
        timeout_s: float | None = None,
    ) -> ReplyT:
        with connect(self.socket_path, timeout_s or self.timeout_s) as connection:
            connection.send(replace(request, by=self.by, login=self.login), scans)
            return connection.receive(expected)

    def _events(self, request: messages.ReadLog) -> Iterator[Event]:
        return islice((event for page in self._pages(request) for event in page.events), request.most)

    def _pages(self, request: messages.ReadLog, follow: bool = False) -> Iterator[messages.LogPage]:
        with connect(self.socket_path, self.timeout_s) as connection:
            while True:
                connection.send(replace(request, login=self.login))
                yield (page := connection.receive(messages.LogPage))
                request = replace(request, start=page.reached)
                if not page.more:
                    if not follow:
                        return
                    time.sleep(_FOLLOW_S)


def _about(who: Who) -> dict[str, Any]:
    return {"name": "", "id": who} if isinstance(who, int) else {"name": who}
