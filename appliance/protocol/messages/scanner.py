"""The scanner's socket."""

from typing import Annotated, Literal

import msgspec

from appliance.access.entry.hints import Hint
from appliance.protocol.messages.base import (
    MOST_CAMERAS,
    MOST_FAULT_CHARACTERS,
    NO_CONTROL_CODES,
    Name,
    Reply,
    Request,
)
from appliance.reasons import Reason
from appliance.scan.units import Unit

SCANS_IN_A_TURN = 3  # a scan that is fused from a whole turn of the head counts as this many in a capture

_Fault = Annotated[str, msgspec.Meta(max_length=MOST_FAULT_CHARACTERS, pattern=NO_CONTROL_CODES)]

_Millimetres = Annotated[float, msgspec.Meta(ge=0, le=100_000)]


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

    name: Name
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
