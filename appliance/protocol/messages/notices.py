"""The stream of events, which also carries each `Decision`."""

from appliance.access.entry.hints import Hint
from appliance.access.records import (
    Alarm,
    Cause,
    DoorMode,
    DoorState,
)
from appliance.protocol.messages.base import Reply
from appliance.protocol.messages.scanner import Decision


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
