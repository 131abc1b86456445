"""The client for the operator's tools."""

import getpass
import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from appliance.access.terms import Terms
from appliance.protocol import messages
from appliance.protocol.connection import ReplyT, connect
from appliance.protocol.messages import EnrolMode
from appliance.protocol.wire import RawScan
from appliance.records import DoorMode, Event, EventFilter, Person, Timetable
from appliance.verdict import Portrait

_ENROL_TIMEOUT_S = 300.0  # an enrolment waits for a worker that is still starting
_FOLLOW_S = 0.25
_ALL, _NO_TERMS = EventFilter(), Terms()


def local_user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"


@dataclass(frozen=True)
class Operator:
    """Calls raise `RequestRefused` or `Unreachable`. The log says that they were made `by` this name."""

    socket_path: Path
    by: str = field(default_factory=local_user)
    timeout_s: float = 10.0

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
        """As many as came in time, and at least one."""
        return self.capture_with(messages.CaptureScans(count, timeout_s)).portraits

    def capture_with(self, request: messages.CaptureScans) -> messages.Portraits:
        return self.ask(request, messages.Portraits, timeout_s=request.timeout_s + self.timeout_s)

    def appraise(self, scan: RawScan, of: str | None = None) -> Portrait:
        request = messages.AppraiseScan(scan.unit, of)
        return self.ask(request, messages.Portraits, [scan], _ENROL_TIMEOUT_S).portraits[0]

    def export(self, name: str) -> messages.Parcel:
        return self.ask(messages.Export(name), messages.Parcel)

    def change(self, name: str, terms: Terms, rename: str | None = None) -> Person:
        return self.ask(messages.Change(name, terms, rename), messages.PeopleList).people[0]

    def withdraw(self, name: str) -> Person:
        return self.ask(messages.Withdraw(name), messages.PeopleList).people[0]

    def forget_entries(self, name: str, times: Iterable[datetime] | None = None) -> Person:
        request = messages.ForgetEntries(name, None if times is None else tuple(times))
        return self.ask(request, messages.PeopleList).people[0]

    def remove(self, name: str) -> messages.Removed:
        return self.ask(messages.Remove(name), messages.Removed)

    def people(self, name: str | None = None) -> list[Person]:
        return self.ask(messages.ListPeople(name), messages.PeopleList).people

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
    ) -> Timetable:
        """The timetable, after any changes that are given."""
        request = messages.SetTimetable(dict(groups or {}), dict(holidays or {}))
        return self.ask(request, messages.TimetableNow).timetable

    def unlock(self) -> messages.DoorStatus:
        return self.ask(messages.Unlock(time.monotonic()), messages.DoorStatus)

    def set_mode(self, mode: DoorMode) -> messages.DoorStatus:
        return self.ask(messages.SetMode(mode, time.monotonic()), messages.DoorStatus)

    def set_clock(self, to: str | None = None) -> messages.Health:
        return self.ask(messages.SetClock(to), messages.Health)

    def reload(self) -> messages.Reloaded:
        return self.ask(messages.Reload(), messages.Reloaded)

    def log(self, last: int | None = None, only: EventFilter = _ALL, follow: bool = False) -> Iterator[Event]:
        """All events, or the `last` so many, oldest first. To `follow` is to wait for more, for ever."""
        start = None
        if last is not None:
            start = max((event.id for event in islice(self.newest(), 1)), default=0)
            yield from reversed(list(islice(self.newest(only, start + 1), last)))
            if not follow:
                return
        for page in self._pages(messages.ReadLog(only, start)):
            yield from page.events
            if not (page.more or follow):
                return
            if not page.more:
                time.sleep(_FOLLOW_S)

    def newest(
        self, only: EventFilter = _ALL, before: int | None = None, searching: float = math.inf
    ) -> Iterator[Event]:
        """Events, newest first. It may give up after `searching` so many."""
        first = None
        for page in self._pages(messages.ReadLog(only, before, backwards=True)):
            yield from page.events
            first = first or page.reached
            if not page.more or first - page.reached > searching:
                return

    def ask(
        self,
        request: messages.Order,
        expected: type[ReplyT],
        scans: Sequence[RawScan] = (),
        timeout_s: float | None = None,
    ) -> ReplyT:
        with connect(self.socket_path, timeout_s or self.timeout_s) as connection:
            connection.send(replace(request, by=self.by), scans)
            return connection.receive(expected)

    def _pages(self, request: messages.ReadLog) -> Iterator[messages.LogPage]:
        with connect(self.socket_path, self.timeout_s) as connection:
            while True:
                connection.send(request)
                yield (page := connection.receive(messages.LogPage))
                request = replace(request, start=page.reached)
