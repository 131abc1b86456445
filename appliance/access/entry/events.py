"""What the state machine is told, and what it asks the daemon to do. Times are of the monotonic clock.

A `request` is the daemon's own handle on a message that waits for its answer. The machine only hands it back.
"""

import math
from dataclasses import dataclass

from appliance.access.entry.keypad import Key
from appliance.access.rules import Claim
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict


@dataclass(frozen=True)
class Result:
    """The result of a frame or an attempt. Only a grant or a verification gives the person's `name`."""

    reason: Reason
    over: bool
    name: str | None = None
    detail: str = ""
    event_id: int | None = None  # in the log


# Events from outside.


@dataclass(frozen=True)
class SteppedUp:
    """A scanner has begun an approach, with any badge or PIN from a reader of its own."""

    approach: str
    claim: Claim


@dataclass(frozen=True)
class FrameCame:
    """One scan of an approach. The scan itself stays with the `request`."""

    request: object
    approach: str
    captured_s: float
    last: bool = False
    is_fused: bool = False  # fused by a depth camera, which gives its own hints
    is_for_capture: bool = False  # it was taken while a live capture ran
    held_until_s: float = -math.inf  # the end of the door's pause after many failures


@dataclass(frozen=True)
class Left:
    """The scanner has seen the person go."""

    request: object
    approach: str


@dataclass(frozen=True)
class ClaimMade:
    """A badge, a PIN or a name was offered, to be checked against the next face."""

    request: object
    claim: Claim
    made_s: float
    timeout_s: float
    fresh_until_s: float  # the deadline for admitting someone with no enrolled face


@dataclass(frozen=True)
class BadgeShown:
    """A badge was read at the door's own screen."""

    badge: str
    fresh_until_s: float


@dataclass(frozen=True)
class KeyPressed:
    """A key was pressed on the door's own screen."""

    key: Key
    fresh_until_s: float


@dataclass(frozen=True)
class TimePassed:
    """A timer tick, so that timeouts can take effect."""


@dataclass(frozen=True)
class Stopping:
    """The daemon is about to end."""


# Work for the daemon. One item runs at a time, and each ends with the event that is defined below it.


@dataclass(frozen=True)
class CheckClaim:
    """Work that looks up whom a claim names, and whether they may try."""

    claim: Claim
    fresh_until_s: float


@dataclass(frozen=True)
class ClaimChecked:
    """The result of `CheckClaim`. With no `refusal`, the claim may go on."""

    person: int | None
    needs_face: bool = True
    refusal: Verdict | None = None


@dataclass(frozen=True)
class OfferToCapture:
    """Work that offers a frame to the live capture, which takes it if it shows the person to enrol."""

    frame: FrameCame
    is_being_enrolled: bool


@dataclass(frozen=True)
class CaptureAnswered:
    """The result of `OfferToCapture`. With no `reason`, it is someone else: judge the frame as usual."""

    reason: Reason | None
    is_being_enrolled: bool


@dataclass(frozen=True)
class Judge:
    """Work that compares a frame's face with the claimed person and, with `or_anyone`, with everyone."""

    frame: FrameCame
    claim: Claim
    fresh_until_s: float
    is_first_try: bool
    or_anyone: bool


@dataclass(frozen=True)
class Judged:
    """The result of `Judge`. A verdict of `granted` says only that the face matched."""

    verdict: Verdict


@dataclass(frozen=True)
class Admit:
    """Work that checks the PIN and the person's terms, logs the outcome, and unlocks if all is well."""

    frame: FrameCame | None
    claim: Claim
    match: Verdict
    fresh_until_s: float
    # They may be someone else's, so they can only raise a duress alarm.
    unasked_pins: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Decided:
    """The result of `Admit`, which is in the log already."""

    result: Result


# Effects that give no event.


@dataclass(frozen=True)
class Respond:
    """An effect that replies to a scanner or a kiosk program."""

    request: object
    result: Result


@dataclass(frozen=True)
class Announce:
    """An effect that publishes a result on the event stream."""

    result: Result


@dataclass(frozen=True)
class LogDenial:
    """An effect that logs the denial of an attempt with no match. It is that attempt's only event."""

    verdict: Verdict


Work = CheckClaim | OfferToCapture | Judge | Admit
WorkDone = ClaimChecked | CaptureAnswered | Judged | Decided
Event = SteppedUp | FrameCame | Left | ClaimMade | BadgeShown | KeyPressed | TimePassed | Stopping | WorkDone
Effect = Work | Respond | Announce | LogDenial
