"""The headers of requests and replies. Each is a JSON object whose `type` says which it is."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from appliance.access.pins import Pins
from appliance.access.terms import Terms
from appliance.guidance import Hint
from appliance.reasons import Reason
from appliance.records import Alarm, Cause, DoorMode, DoorState, Event, EventFilter, Person, Timetable
from appliance.scan.units import Unit
from appliance.verdict import MAX_CAPTURES, Portrait

MOST_CAMERAS, MOST_NAME_CHARACTERS, MOST_FAULT_CHARACTERS = 16, 64, 200
SCANS_IN_A_TURN = 3  # a scan that is fused from a whole turn of the head counts as this many in a capture

_NO_CONTROL_CODES = r"^[^\x00-\x1f\x7f-\x9f]*\Z"
_Name = Annotated[str, msgspec.Meta(max_length=MOST_NAME_CHARACTERS, pattern=_NO_CONTROL_CODES)]
_Fault = Annotated[str, msgspec.Meta(max_length=MOST_FAULT_CHARACTERS, pattern=_NO_CONTROL_CODES)]
_Millimetres = Annotated[float, msgspec.Meta(ge=0, le=100_000)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]  # within what SQLite can hold
_Timeout = Annotated[float, msgspec.Meta(ge=0.1, le=120)]


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Strict, since a misspelt `badge` must not turn a claim into a search."""


class Reply(msgspec.Struct, frozen=True):
    """Lenient, so that a later daemon may add fields."""


class Refused(Reply, frozen=True, tag="refused"):
    """May answer any request. `scan` is the index of the enrolment scan at fault."""

    reason: Reason
    message: str
    detail: str = ""
    scan: int | None = None


# The scanner's socket.


class Begin(Request, frozen=True, tag="begin"):
    badge: str | None = None
    pin: str | None = None


class Begun(Reply, frozen=True, tag="begun"):
    attempt: str


Fused = Literal["moment", "turn"]


class Frame(Request, frozen=True, tag="frame", omit_defaults=True):
    """Carries one scan. `captured_after_s` counts from the arrival of `Begun`, and may be negative.

    A depth camera says what it has `fused`. A capture passes over a moment, and waits for a turn of the head.
    """

    attempt: str
    unit: Unit
    captured_after_s: float
    last: bool = False
    fused: Fused | None = None


class End(Request, frozen=True, tag="end"):
    """The person has left, so their attempt is closed now and not when it times out."""

    attempt: str


class Decision(Reply, frozen=True, tag="decision"):
    """Holds no score and no detail: a sender gets nothing to climb on."""

    granted: bool
    person: str | None
    reason: Reason
    message: str
    over: bool


class Camera(msgspec.Struct, frozen=True):
    """`distance_mm` is where people usually stand, and `noise_mm` the error of one frame there."""

    name: _Name
    fault: _Fault | None = None
    distance_mm: _Millimetres | None = None
    noise_mm: _Millimetres | None = None
    simulated: bool = False

    @property
    def label(self) -> str:
        return self.name or "the camera"


class CameraReport(Request, frozen=True, tag="report"):
    """From a program that runs depth cameras, at least once a second. The `last` says goodbye."""

    cameras: Annotated[tuple[Camera, ...], msgspec.Meta(max_length=MOST_CAMERAS)]
    hint: Hint = Hint.NOBODY
    turned: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # how far a turn of the head has come
    last: bool = False


class Reported(Reply, frozen=True, tag="reported"):
    pass


ScannerRequest = Begin | Frame | End | CameraReport


# The kiosk's socket. `sent_s`, here and below, is the board's monotonic clock: a request can be late.


class Enter(Request, frozen=True, tag="enter"):
    sent_s: float
    badge: str | None = None
    pin: str | None = None
    timeout_s: _Timeout = 10.0


class Verify(Request, frozen=True, tag="verify"):
    name: str | None = None
    badge: str | None = None
    pin: str | None = None
    timeout_s: _Timeout = 10.0

    def __post_init__(self) -> None:
        if (self.name is None) == (self.badge is None):
            raise ValueError("give a `name` or a `badge`, and not both")


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    COULD_NOT_TELL = "could_not_tell"


class Verification(Reply, frozen=True, tag="verification"):
    answer: Answer
    person: str | None
    reason: Reason
    message: str


KioskRequest = Enter | Verify


# The stream of events, which also carries each `Decision`.


class DoorStatus(Reply, frozen=True, tag="door"):
    state: DoorState
    mode: DoorMode
    cause: Cause | None = None
    open: bool | None = None
    alarms: tuple[Alarm, ...] = ()


class Duress(Reply, frozen=True, tag="duress"):
    person: str


class Guidance(Reply, frozen=True, tag="guidance"):
    """It holds until the next. `captured` is how far a capture has come, from 0 to 1."""

    hint: Hint = Hint.NOBODY
    captured: float | None = None
    no_camera_works: bool = False


Notice = Decision | DoorStatus | Duress | Guidance


# The operator's socket.


class Order(Request, frozen=True, kw_only=True):
    """`by` names the operator in the log."""

    by: Annotated[str, msgspec.Meta(max_length=200)] = ""


class Status(Order, frozen=True, tag="status"):
    pass


class Health(Reply, frozen=True, tag="health"):
    """Any of `faults` means that it is not `ready`; `warnings` do not."""

    ready: bool
    people: int | None
    door: DoorStatus
    relay: str
    time: datetime | None
    last_frame_s: float | None  # how long ago a scanner last sent one
    faults: dict[Reason, str]
    warnings: dict[str, str]


class ListCameras(Order, frozen=True, tag="list_cameras"):
    pass


class CameraList(Reply, frozen=True, tag="cameras"):
    cameras: list[Camera]


class EnrolMode(StrEnum):
    NEW = "new"
    ADD = "add"
    REPLACE = "replace"


class Enrol(Order, frozen=True, tag="enrol"):
    """Carries one scan for each of `units`. `surfaces` are from a `Parcel` or from `Portraits`."""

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


class Enrolled(Reply, frozen=True, tag="enrolled"):
    person: Person
    resembles: list[str]


class CaptureScans(Order, frozen=True, tag="capture"):
    """Takes the next person's good frames, which then open nothing. A `count` of 0 ends a capture.

    With `skip_enrolled`, the door serves those whom it knows, but for the person whom the scans are `of`.
    """

    count: Annotated[int, msgspec.Meta(ge=0, le=MAX_CAPTURES)] = 3
    timeout_s: _Timeout = 30.0
    skip_enrolled: bool = False
    of: str | None = None


class AppraiseScan(Order, frozen=True, tag="appraise"):
    """Carries one scan. With `of`, it must be the face of the person who has that name."""

    unit: Unit
    of: str | None = None


class Portraits(Reply, frozen=True, tag="portraits"):
    portraits: list[Portrait]
    missing: int = 0  # of the scans that a capture asked for


class Change(Order, frozen=True, tag="change"):
    name: str
    terms: Terms
    rename: str | None = None


class Withdraw(Order, frozen=True, tag="withdraw"):
    name: str


class Remove(Order, frozen=True, tag="remove"):
    name: str


class Removed(Reply, frozen=True, tag="removed"):
    id: int
    name: str


class Export(Order, frozen=True, tag="export"):
    name: str


class KeptEntry(msgspec.Struct, frozen=True):
    time: datetime
    surface: bytes


class Parcel(Reply, frozen=True, tag="parcel"):
    """All that another door needs of a person. Export files hold these, so fields may only be added."""

    person: Person
    surfaces: tuple[bytes, ...]
    pins: Pins | None
    entries: tuple[KeptEntry, ...] = ()


class ForgetEntries(Order, frozen=True, tag="forget_entries"):
    """Erases the scans that were kept from a person's entries: those taken at these `times`, or else all."""

    name: str
    times: Annotated[tuple[datetime, ...], msgspec.Meta(max_length=MAX_CAPTURES)] | None = None


class ListPeople(Order, frozen=True, tag="list_people"):
    name: str | None = None


class PeopleList(Reply, frozen=True, tag="people"):
    people: list[Person]


class FindFormer(Order, frozen=True, tag="find_former"):
    """Which of these were the names of people who have been removed or renamed?"""

    names: Annotated[list[str], msgspec.Meta(max_length=200)]


class Names(Reply, frozen=True, tag="names"):
    names: list[str]


class SetTimetable(Order, frozen=True, tag="set_timetable"):
    """Changes only what it names. Hours of `None` remove a group, and `False` a holiday."""

    groups: dict[str, tuple[str, ...] | None] = {}
    holidays: dict[str, bool] = {}


class TimetableNow(Reply, frozen=True, tag="timetable"):
    timetable: Timetable


class Unlock(Order, frozen=True, tag="unlock"):
    sent_s: float


class SetMode(Order, frozen=True, tag="set_mode"):
    mode: DoorMode
    sent_s: float


class SetClock(Order, frozen=True, tag="set_clock"):
    time: str | None = None


class Reload(Order, frozen=True, tag="reload"):
    pass


class Reloaded(Reply, frozen=True, tag="reloaded"):
    after_restart: list[str]


class Note(Order, frozen=True, tag="note"):
    """Logs what an operator did without the daemon."""

    event: Literal["backed_up", "login", "reviewed"]
    detail: Annotated[str, msgspec.Meta(max_length=500)] = ""


class Noted(Reply, frozen=True, tag="noted"):
    pass


class ReadLog(Order, frozen=True, tag="read_log"):
    filter: EventFilter = EventFilter()
    start: _Count | None = None
    backwards: bool = False


class LogPage(Reply, frozen=True, tag="events"):
    events: list[Event]
    reached: int
    more: bool


OperatorRequest = (
    Status
    | Enrol
    | Change
    | Withdraw
    | ForgetEntries
    | Remove
    | ListPeople
    | ListCameras
    | FindFormer
    | SetTimetable
    | Unlock
    | SetMode
    | SetClock
    | Reload
    | ReadLog
    | Export
    | Note
    | CaptureScans
    | AppraiseScan
)
