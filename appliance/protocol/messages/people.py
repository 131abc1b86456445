"""The operator's orders about people and their hours."""

from datetime import MAXYEAR, MINYEAR, datetime
from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from appliance.access.pins import Pins
from appliance.access.records import (
    Person,
    SearchText,
    Timetable,
)
from appliance.access.terms import Terms
from appliance.protocol.messages.base import Count, Name, Order, Reply, Timeout
from appliance.reasons import Reason
from appliance.recognition.verdict import MAX_CAPTURES, Origin, Portrait
from appliance.scan.units import Unit


class AboutPerson(Order, frozen=True, kw_only=True):
    """An order about the person with this id, or else with the order's `name`.

    A change that could give access is refused if their record is no longer at the `revision` that was seen.
    """

    id: Count | None = None
    revision: Count | None = None
    dry_run: bool = False
    roster_id: Name | None = None  # the order comes from the roster, which manages them under this id


class EnrolMode(StrEnum):
    """Whether an enrolment makes a new person, adds scans, or replaces them."""

    NEW = "new"
    ADD = "add"
    REPLACE = "replace"


class Enrol(AboutPerson, frozen=True, tag="enrol"):
    """An order to enrol, with one scan for each of `units`. `surfaces` are from a `Parcel` or `Portraits`."""

    name: str
    units: tuple[Unit, ...]
    consent: str | None = None
    terms: Terms = Terms()
    mode: EnrolMode = EnrolMode.NEW
    lookalike: bool = False
    surfaces: tuple[bytes, ...] = ()
    pins: Pins | None = None
    consented: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    changed_face: bool = False  # the operator confirms that it is them, though the old scans do not match
    planned_scans: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0  # in a dry run, those still to be taken
    namesake: bool = False  # the operator confirms that this is not the person who has that name already
    awaits_face: bool = False  # a new person with no scans, who is to be scanned later

    def __post_init__(self) -> None:
        _require_storable(self.consented)


class Enrolled(Reply, frozen=True, tag="enrolled"):
    """The reply to `Enrol`: the person, and the names of those whom they closely resemble."""

    person: Person
    resembles: list[str]


class CaptureScans(Order, frozen=True, tag="capture"):
    """An order to capture the next person's good frames, which open nothing. A `count` of 0 ends a capture.

    With `skip_enrolled`, enrolled people enter as usual, except the person whom the scans are `of`.
    """

    count: Annotated[int, msgspec.Meta(ge=0, le=MAX_CAPTURES)] = 3
    timeout_s: Timeout = 30.0
    skip_enrolled: bool = False
    of: str | Count | None = None


class AppraiseScan(Order, frozen=True, tag="appraise"):
    """An order to check one scan for enrolment. With `of`, it must be that person's face."""

    unit: Unit
    of: str | None = None


class WorkOutUnit(Order, frozen=True, tag="work_out_unit"):
    """A request for the unit in which one scan, from a file, holds a life-size face."""


class UnitFound(Reply, frozen=True, tag="unit"):
    """The reply to `WorkOutUnit`."""

    unit: Unit


class Portraits(Reply, frozen=True, tag="portraits"):
    """The reply to `CaptureScans` or `AppraiseScan`: the scans that are fit to enrol."""

    portraits: list[Portrait]
    missing: int = 0  # of the scans that a capture asked for


class Change(AboutPerson, frozen=True, tag="change"):
    """An order to change a person's terms or name."""

    name: str
    terms: Terms
    rename: str | None = None
    namesake: bool = False


class Withdraw(AboutPerson, frozen=True, tag="withdraw"):
    """An order to erase a person's face, since they have withdrawn consent."""

    name: str


class Remove(AboutPerson, frozen=True, tag="remove"):
    """An order to erase a person."""

    name: str


class Removed(Reply, frozen=True, tag="removed"):
    """The reply to `Remove`."""

    id: int
    name: str


class Export(AboutPerson, frozen=True, tag="export"):
    """A request for a person's `Parcel`. With `only_entries`, it lacks their enrolment scans and PINs."""

    name: str
    only_entries: bool = False


class ScanFacts(msgspec.Struct, frozen=True):
    """When and how a stored scan was taken, and how good it is."""

    taken: datetime | None
    origin: Origin
    skin: float | None
    noise_mm: float | None


class KeptEntry(msgspec.Struct, frozen=True):
    """A scan that was kept from an entry."""

    time: datetime
    surface: bytes


class Parcel(Reply, frozen=True, tag="parcel"):
    """All that another door needs of a person. Export files hold these, so fields may only be added."""

    person: Person
    surfaces: tuple[bytes, ...]
    pins: Pins | None
    entries: tuple[KeptEntry, ...] = ()
    facts: tuple[ScanFacts, ...] = ()  # of the `surfaces`, and then of the `entries`


class ForgetEntries(AboutPerson, frozen=True, tag="forget_entries"):
    """An order to erase the scans kept from a person's entries: those taken at these `times`, or all."""

    name: str
    times: Annotated[tuple[datetime, ...], msgspec.Meta(max_length=MAX_CAPTURES)] | None = None


class ListPeople(Order, frozen=True, tag="list_people"):
    """A request for one person, or for everyone."""

    name: str | None = None
    id: Count | None = None


class PeopleList(Reply, frozen=True, tag="people"):
    """A reply that lists people."""

    people: list[Person]


class FindPeople(Order, frozen=True, tag="find_people"):
    """A request for `count` of those who fit a `search`, in order of name, after the first `start`."""

    search: SearchText = ""
    only: Literal["due", "waiting"] | None = None
    start: Count = 0
    count: Count = 50


class FoundPeople(Reply, frozen=True, tag="found_people"):
    """The reply to `FindPeople`. It counts all who fit, and all who are `due` or `waiting` for scans."""

    people: list[Person]
    count: int
    due: int
    waiting: int


class CheckAccess(Order, frozen=True, tag="check_access"):
    """A question: if this person came now and were recognised, would the door open?"""

    id: Count


class Access(Reply, frozen=True, tag="access"):
    """The reply to `CheckAccess`: `granted`, or what would stop them."""

    reason: Reason
    detail: str = ""


class ReadRollCall(Order, frozen=True, tag="read_roll_call"):
    """A request for those who came in and have not gone out."""


class Inside(msgspec.Struct, frozen=True):
    """Someone who is inside, and when and by which door they came in."""

    id: int
    name: str
    since: datetime
    door: str | None


class RollCall(Reply, frozen=True, tag="roll_call"):
    """The reply to `ReadRollCall`, by name."""

    people: list[Inside]


class ReadLastSync(Order, frozen=True, tag="read_last_sync"):
    """A request for the date of the roster that was last synced."""


class NoteSync(Order, frozen=True, tag="note_sync"):
    """An order to log a sync of a roster. Its file is `dated`, and `detail` counts the outcomes."""

    dated: Annotated[datetime, msgspec.Meta(tz=True)]
    detail: Annotated[str, msgspec.Meta(max_length=500)] = ""
    checksum: Count | None = None  # of the ids that the file lists

    def __post_init__(self) -> None:
        _require_storable(self.dated)


class LastSync(Reply, frozen=True, tag="last_sync"):
    """The date of the roster that was last synced, if any was, and the `checksums` of recent ones."""

    dated: datetime | None = None
    checksums: list[int] = []


class FindFormer(Order, frozen=True, tag="find_former"):
    """A request for those of these names that belonged to people who were removed or renamed."""

    names: Annotated[list[str], msgspec.Meta(max_length=200)]


class SetTimetable(Order, frozen=True, tag="set_timetable"):
    """An order to change the named groups and holidays. `None` removes a group, and `False` a holiday."""

    groups: dict[str, tuple[str, ...] | None] = {}
    holidays: dict[str, bool] = {}
    doors: dict[str, tuple[str, ...]] = {}  # in a site: those that each of these groups opens


class ReadTimetable(Order, frozen=True, tag="read_timetable"):
    """A request for the groups and holidays."""


class TimetableNow(Reply, frozen=True, tag="timetable"):
    """A reply with the current timetable."""

    timetable: Timetable


PersonChange = Enrol | Change | Withdraw | ForgetEntries | Remove


def _require_storable(time: datetime | None) -> None:
    if time and time.year in (MINYEAR, MAXYEAR):  # in UTC it could be outside the calendar
        raise ValueError(f"the year {time.year} is out of range")


PeopleRequest = (
    PersonChange
    | CaptureScans
    | AppraiseScan
    | WorkOutUnit
    | Export
    | ListPeople
    | FindPeople
    | CheckAccess
    | ReadRollCall
    | ReadLastSync
    | NoteSync
    | FindFormer
    | SetTimetable
    | ReadTimetable
)
