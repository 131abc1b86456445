"""What recognition answers. Plain values, so that the daemon can hold them without loading the geometry."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from appliance.reasons import Reason

MAX_CAPTURES = 10  # per person; more add nothing to accuracy


@dataclass(frozen=True)
class Nearest:
    """The enrolled person whom a face was claimed to be, or else was most like, matched or not."""

    person: int
    margin: float  # the score less the threshold
    stretch: float  # how much wider and taller the scan is than their face, such as 0.07 for 7%


@dataclass(frozen=True)
class Verdict:
    """The result of judging a scan.

    `person` is who was recognised, or else claimed; `score` is set whenever a face was compared.
    """

    reason: Reason
    person: int | None = None
    score: float | None = None
    detail: str = ""
    nearest: Nearest | None = None


class Origin(StrEnum):
    """How a scan came to be stored."""

    ENROLMENT = "enrolment"
    IMPORT = "import"
    ENTRY = "entry"  # kept from an entry at the door, and no part of the enrolment


@dataclass(frozen=True)
class Capture:
    """One scan as it is stored: the lasting surface, and features that can be rebuilt from it."""

    surface: bytes
    features: bytes
    skin: float | None = None  # the share of the face that shows. Version 1 kept neither this nor the noise
    noise_mm: float | None = None
    origin: Origin = Origin.ENROLMENT
    taken: datetime | None = None  # set when it is stored


@dataclass(frozen=True)
class Portrait:
    """A scan that is good enough to enrol, for the operator to look at first."""

    surface: bytes
    skin: float  # the share of the face that shows
    noise_mm: float


@dataclass(frozen=True)
class Enrolment:
    """Captures to store, or a `refusal` with the index of the `scan` at fault.

    `matched` lists the enrolled people who could be taken for this face; `similar` adds the near misses.
    """

    captures: tuple[Capture, ...] = ()
    refusal: Reason | None = None
    detail: str = ""
    scan: int | None = None
    matched: tuple[int, ...] = ()
    similar: tuple[int, ...] = ()
    changed_face: bool = False  # the scans do not match those that they would replace


Point = tuple[float, float, float]


@dataclass(frozen=True)
class Zone:
    """Where a nose must be, and how far its face may turn from the scanner. In the scanner's axes."""

    low_mm: Point | None = None
    high_mm: Point | None = None
    max_turn_deg: float | None = None
    scanner_mm: Point = (0.0, 0.0, 0.0)
    max_distance_mm: float | None = None


ANYWHERE = Zone()
