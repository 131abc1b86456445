"""The headers of requests and replies. Each is a JSON object whose `type` says which it is."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from appliance.access.entry.hints import Hint
from appliance.access.entry.keypad import Key
from appliance.access.entry.screen import Screen
from appliance.access.pins import Pins
from appliance.access.records import (
    Alarm,
    Alert,
    Cause,
    DoorMode,
    DoorState,
    Event,
    EventFilter,
    Person,
    Timetable,
)
from appliance.access.roles import Role
from appliance.access.terms import Terms
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import MAX_CAPTURES, Origin, Portrait
from appliance.scan.units import Unit

MOST_CAMERAS, MOST_NAME_CHARACTERS, MOST_FAULT_CHARACTERS = 16, 64, 200
SCANS_IN_A_TURN = 3  # a scan that is fused from a whole turn of the head counts as this many in a capture

_NO_CONTROL_CODES = r"^[^\x00-\x1f\x7f-\x9f]*\Z"
_Name = Annotated[str, msgspec.Meta(max_length=MOST_NAME_CHARACTERS, pattern=_NO_CONTROL_CODES)]
_Fault = Annotated[str, msgspec.Meta(max_length=MOST_FAULT_CHARACTERS, pattern=_NO_CONTROL_CODES)]
_Millimetres = Annotated[float, msgspec.Meta(ge=0, le=100_000)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]  # within what SQLite can hold
_Timeout = Annotated[float, msgspec.Meta(ge=0.1, le=120)]


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of requests. Unknown fields are refused: a misspelt `badge` must not start a 1:N search."""


class Reply(msgspec.Struct, frozen=True):
    """The base of replies. Unknown fields are ignored, so that a later daemon may add some."""


class Refused(Reply, frozen=True, tag="refused"):
    """A refusal, in reply to any request. `scan` is the index of the enrolment scan at fault."""

    reason: Reason
    message: str
    detail: str = ""
    scan: int | None = None
    others: tuple["Refused", ...] = ()

    @classmethod
    def of(cls, refusal: Refusal) -> "Refused":
        return cls(
            refusal.reason, refusal.reason.sentence, refusal.detail, others=tuple(map(cls.of, refusal.others))
        )


# The scanner's socket.


class Begin(Request, frozen=True, tag="begin"):
    """A request to start an attempt, with any badge or PIN."""

    badge: str | None = None
    pin: str | None = None


class Begun(Reply, frozen=True, tag="begun"):
    """The reply to `Begin`: the attempt's token."""

    attempt: str


Fused = Literal["moment", "turn"]


class Frame(Request, frozen=True, tag="frame", omit_defaults=True):
    """One scan of an attempt. `captured_after_s` counts from the arrival of `Begun`, and may be negative.

    A depth camera says what it has `fused`. A live capture skips a "moment", and waits for a head "turn".
    """

    attempt: str
    unit: Unit
    captured_after_s: float
    last: bool = False
    fused: Fused | None = None


class End(Request, frozen=True, tag="end"):
    """A notice that the person has left, which closes their attempt before it times out."""

    attempt: str


class Decision(Reply, frozen=True, tag="decision"):
    """The door's answer. It holds no score or detail, which would allow a hill-climbing attack."""

    granted: bool
    person: str | None
    reason: Reason
    message: str
    over: bool


class Camera(msgspec.Struct, frozen=True):
    """One camera's status.

    `distance_mm` is where people usually stand, and `noise_mm` the error of one frame there.
    """

    name: _Name
    fault: _Fault | None = None
    distance_mm: _Millimetres | None = None
    noise_mm: _Millimetres | None = None
    simulated: bool = False

    @property
    def label(self) -> str:
        return self.name or "the camera"


class CameraReport(Request, frozen=True, tag="report"):
    """A camera program's status, sent at least once a second. `last` marks a clean exit."""

    cameras: Annotated[tuple[Camera, ...], msgspec.Meta(max_length=MOST_CAMERAS)]
    hint: Hint = Hint.NOBODY
    turned: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # how far a turn of the head has come
    last: bool = False


class Reported(Reply, frozen=True, tag="reported"):
    """The reply to `CameraReport`."""


ScannerRequest = Begin | Frame | End | CameraReport


# The kiosk's socket. `sent_s`, here and below, is the board's monotonic clock: a request can be late.


class Enter(Request, frozen=True, tag="enter"):
    """A request to enter, with a badge or a PIN that goes with the next face."""

    sent_s: float
    badge: str | None = None
    pin: str | None = None
    timeout_s: _Timeout = 10.0


class Verify(Request, frozen=True, tag="verify"):
    """A request to check the next face against a name or a badge, without unlocking."""

    name: str | None = None
    badge: str | None = None
    pin: str | None = None
    timeout_s: _Timeout = 10.0

    def __post_init__(self) -> None:
        if (self.name is None) == (self.badge is None):
            raise ValueError("give a `name` or a `badge`, and not both")


class Answer(StrEnum):
    """The verdict of a verification."""

    YES = "yes"
    NO = "no"
    COULD_NOT_TELL = "could_not_tell"


class Verification(Reply, frozen=True, tag="verification"):
    """The reply to `Verify`."""

    answer: Answer
    person: str | None
    reason: Reason
    message: str


class ShowBadge(Request, frozen=True, tag="show_badge"):
    """A badge from the reader at the door's own screen."""

    sent_s: float
    badge: str


class PressKey(Request, frozen=True, tag="press_key"):
    """A key from the keypad at the door's own screen."""

    sent_s: float
    key: Key


class Done(Reply, frozen=True, tag="done"):
    """The reply to a request with nothing to report."""


class ReadScreen(Request, frozen=True, tag="read_screen"):
    """A request for the screen. It waits up to two seconds for a version other than the one `seen`."""

    seen: int | None = None


class ScreenNow(Reply, frozen=True, tag="screen"):
    """What the screen at the door is to draw."""

    screen: Screen
    version: int


KioskRequest = Enter | Verify | ShowBadge | PressKey | ReadScreen


# The stream of events, which also carries each `Decision`.


class DoorStatus(Reply, frozen=True, tag="door"):
    """The state of the lock, the door and its alarms."""

    state: DoorState
    mode: DoorMode
    cause: Cause | None = None
    open: bool | None = None
    alarms: tuple[Alarm, ...] = ()


class Duress(Reply, frozen=True, tag="duress"):
    """A notice that someone has entered their duress PIN."""

    person: str


class Guidance(Reply, frozen=True, tag="guidance"):
    """The current hint, valid until the next. `captured` is a live capture's progress, from 0 to 1."""

    hint: Hint = Hint.NOBODY
    captured: float | None = None
    no_camera_works: bool = False


Notice = Decision | DoorStatus | Duress | Guidance


# The operator's socket.


class Login(Reply, frozen=True, tag="login"):
    """Proof that someone has signed in to the console. A new password makes it void.

    `role` only informs the client. The daemon looks it up for each order.
    """

    name: str
    stamp: str
    role: Role = Role.AUDITOR


class Order(Request, frozen=True, kw_only=True):
    """The base of operators' requests. `by` names the operator in the log, unless there is a `login`."""

    by: Annotated[str, msgspec.Meta(max_length=200)] = ""
    login: Login | None = None


class AboutPerson(Order, frozen=True, kw_only=True):
    """An order about the person with this id, or else with the order's `name`.

    A change that could give access is refused if their record is no longer at the `revision` that was seen.
    """

    id: _Count | None = None
    revision: _Count | None = None
    dry_run: bool = False
    roster_id: _Name | None = None  # the order comes from the roster, which manages them under this id


class Status(Order, frozen=True, tag="status"):
    """A request for the daemon's health."""


class Health(Reply, frozen=True, tag="health"):
    """The daemon's health. Any of `faults` means that it is not `ready`; `warnings` do not."""

    ready: bool
    people: int | None
    door: DoorStatus
    relay: str
    time: datetime | None
    last_frame_s: float | None  # how long ago a scanner last sent one
    faults: dict[Reason, str]
    warnings: dict[str, str]
    hold_ends: datetime | None = None


class ReadMetrics(Order, frozen=True, tag="read_metrics"):
    """A request for the figures that monitoring needs."""


class Metrics(Reply, frozen=True, tag="metrics"):
    """Counts since the daemon started. `frames_within` counts frames by a bound on their time."""

    health: Health
    name: str | None  # this door's, in a site
    decisions: dict[Reason, int]
    frames: int
    frames_s: float
    frames_within: list[tuple[float, int]]
    cameras: list[Camera]
    backup_age_s: float | None
    site_lag_s: float | None


class ListDoors(Order, frozen=True, tag="list_doors"):
    """A request for the site's doors. It waits up to `wait_s` for those that are online to confirm."""

    wait_s: Annotated[float, msgspec.Meta(ge=0, le=5)] = 0


class SiteDoor(msgspec.Struct, frozen=True):
    """A door of the site. It has `confirmed` if it holds every change that the answering door does."""

    name: str
    manager: bool
    online: bool
    confirmed: bool
    heard_s: float | None = None  # how long ago
    door: DoorStatus | None = None
    faults: tuple[Reason, ...] = ()
    is_this: bool = False


class DoorList(Reply, frozen=True, tag="doors"):
    """The reply to `ListDoors`. It is empty at a door on its own."""

    doors: list[SiteDoor]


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


class RevokeDoor(Order, frozen=True, tag="revoke_door"):
    """An order to shut a door out of the site. The reply is `Names`."""

    name: _Name


class ReadAlerts(Order, frozen=True, tag="read_alerts"):
    """A request for the alarms and duress PINs that nobody has acknowledged."""


class Acknowledge(Order, frozen=True, tag="acknowledge"):
    """An order to acknowledge alerts, `up_to` the newest `event_id` that the operator saw."""

    up_to: _Count


class Alerts(Reply, frozen=True, tag="alerts"):
    """The alerts that are not acknowledged, oldest first."""

    alerts: list[Alert]


class ListUnknownBadges(Order, frozen=True, tag="list_unknown_badges"):
    """A request for the unknown badges that were shown in the last few minutes. The reply is `Names`."""


class ListCameras(Order, frozen=True, tag="list_cameras"):
    """A request for the cameras' status."""


class CameraList(Reply, frozen=True, tag="cameras"):
    """The reply to `ListCameras`."""

    cameras: list[Camera]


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


class Enrolled(Reply, frozen=True, tag="enrolled"):
    """The reply to `Enrol`: the person, and the names of those whom they closely resemble."""

    person: Person
    resembles: list[str]


class CaptureScans(Order, frozen=True, tag="capture"):
    """An order to capture the next person's good frames, which open nothing. A `count` of 0 ends a capture.

    With `skip_enrolled`, enrolled people enter as usual, except the person whom the scans are `of`.
    """

    count: Annotated[int, msgspec.Meta(ge=0, le=MAX_CAPTURES)] = 3
    timeout_s: _Timeout = 30.0
    skip_enrolled: bool = False
    of: str | _Count | None = None


class AppraiseScan(Order, frozen=True, tag="appraise"):
    """An order to check one scan for enrolment. With `of`, it must be that person's face."""

    unit: Unit
    of: str | None = None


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
    id: _Count | None = None


class PeopleList(Reply, frozen=True, tag="people"):
    """A reply that lists people."""

    people: list[Person]


class CheckAccess(Order, frozen=True, tag="check_access"):
    """A question: if this person came now and were recognised, would the door open?"""

    id: _Count


class Access(Reply, frozen=True, tag="access"):
    """The reply to `CheckAccess`: `granted`, or what would stop them."""

    reason: Reason
    detail: str = ""


class ReadLastSync(Order, frozen=True, tag="read_last_sync"):
    """A request for the date of the roster that was last synced."""


class NoteSync(Order, frozen=True, tag="note_sync"):
    """An order to log a sync of a roster. Its file is `dated`, and `detail` counts the outcomes."""

    dated: Annotated[datetime, msgspec.Meta(tz=True)]
    detail: Annotated[str, msgspec.Meta(max_length=500)] = ""
    checksum: _Count | None = None  # of the ids that the file lists


class LastSync(Reply, frozen=True, tag="last_sync"):
    """The date of the roster that was last synced, if any was, and the `checksums` of recent ones."""

    dated: datetime | None = None
    checksums: list[int] = []


class FindFormer(Order, frozen=True, tag="find_former"):
    """A request for those of these names that belonged to people who were removed or renamed."""

    names: Annotated[list[str], msgspec.Meta(max_length=200)]


class Names(Reply, frozen=True, tag="names"):
    """A reply that lists names."""

    names: list[str]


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


class Unlock(Order, frozen=True, tag="unlock"):
    """An order to unlock this door, or another `door` of its site, once."""

    sent_s: float
    door: _Name | None = None
    unless_lockdown: bool = False


class SetMode(Order, frozen=True, tag="set_mode"):
    """An order to set the door's mode. A hold-open ends by itself after `for_s`."""

    mode: DoorMode
    sent_s: float
    for_s: Annotated[float, msgspec.Meta(ge=0.1, le=366 * 86_400)] | None = None
    door: _Name | None = None


class SetClock(Order, frozen=True, tag="set_clock"):
    """An order to set the site's time or, with `None`, to trust the system's clock."""

    time: str | None = None


class Reload(Order, frozen=True, tag="reload"):
    """An order to reread the config."""


class Reloaded(Reply, frozen=True, tag="reloaded"):
    """The reply to `Reload`: the changed sections that need a restart."""

    after_restart: list[str]


class LogNote(Order, frozen=True, tag="note"):
    """An order to log what an operator did without the daemon."""

    event: Literal["backed_up", "login", "reviewed"]
    detail: Annotated[str, msgspec.Meta(max_length=500)] = ""


class Noted(Reply, frozen=True, tag="noted"):
    """The reply to `LogNote`."""


class ReadLog(Order, frozen=True, tag="read_log"):
    """A request for a page of the log, beyond the id `start`."""

    filter: EventFilter = EventFilter()
    start: _Count | None = None
    backwards: bool = False
    count_only: bool = False


class LogPage(Reply, frozen=True, tag="events"):
    """A page of events, the id to go on from, and whether more are left to search."""

    events: list[Event]
    reached: int
    more: bool
    count: int = 0


class SignIn(Order, frozen=True, tag="sign_in"):
    """A request to sign in to the console. `address` is that of the computer, for the log."""

    name: str
    password: str
    address: Annotated[str, msgspec.Meta(max_length=200)] = ""


class CheckLogin(Order, frozen=True, tag="check_login"):
    """A request for its own `login` as it now is. It is refused if that has ended."""


class SignOut(Order, frozen=True, tag="sign_out"):
    """An order to log that its `login` has signed out."""


class ListLogins(Order, frozen=True, tag="list_logins"):
    """A request for the logins."""


class LoginList(Names, frozen=True, tag="names"):
    """The reply to `ListLogins`, with each one's role."""

    roles: dict[str, Role] = {}


class SetLogin(Order, frozen=True, tag="set_login"):
    """An order to make a login, or to change its password or role. A new one with no `role` is an admin."""

    name: str
    password: str | None = None
    role: Role | None = None


class RemoveLogin(Order, frozen=True, tag="remove_login"):
    """An order to remove a login."""

    name: str


class PairScanner(Order, frozen=True, tag="pair_scanner"):
    """An order to let a scanner connect over TCP."""

    name: str
    public_key: str


class RevokeScanner(Order, frozen=True, tag="revoke_scanner"):
    """An order to revoke a scanner's pairing."""

    name: str


CredentialChange = SetLogin | RemoveLogin | PairScanner | RevokeScanner
PersonChange = Enrol | Change | Withdraw | ForgetEntries | Remove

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
    | LogNote
    | ReadTimetable
    | ReadMetrics
    | ListDoors
    | ReadRollCall
    | RevokeDoor
    | ReadAlerts
    | Acknowledge
    | ListUnknownBadges
    | CheckAccess
    | ReadLastSync
    | NoteSync
    | SignIn
    | SignOut
    | CheckLogin
    | ListLogins
    | CredentialChange
    | CaptureScans
    | AppraiseScan
)
