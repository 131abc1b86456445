"""What the daemon asks of its worker. A job is made in the daemon, and runs in the worker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from appliance.protocol.arrays import unpack
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason
from appliance.recognition.verdict import Capture, Enrolment, Portrait, Verdict, Zone
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit

if TYPE_CHECKING:  # the daemon never loads the geometry
    from appliance.recognition.recogniser import Recogniser

T = TypeVar("T")


class Job(ABC, Generic[T]):
    """A task for the worker process, with a result of type `T`."""

    @abstractmethod
    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> T: ...


@dataclass(frozen=True)
class WarmUp(Job[str]):
    """A job that loads the compiled code. Returns the matcher's version."""

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> str:
        recogniser.warm_up()
        return recogniser.version


@dataclass(frozen=True)
class Ping(Job[int]):
    """A job that shows that the worker is alive. Returns the gallery's size."""

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> int:
        return len(recogniser.gallery)


@dataclass(frozen=True)
class SetFeatures(Job[list[int]]):
    """A job that sets people's features in the gallery, and removes those with none.

    Returns the ids of those whose features are damaged.
    """

    features: Mapping[int, Sequence[bytes]]

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> list[int]:
        bad = []
        for person, features in self.features.items():
            recogniser.drop(person)
            try:
                if features:
                    recogniser.put(person, features)
            except ValueError:
                bad.append(person)
        return bad


@dataclass(frozen=True)
class Rebuild(Job[bytes]):
    """A job that recomputes features from a stored surface."""

    surface: bytes

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> bytes:
        return recogniser.rebuild(self.surface)


@dataclass(frozen=True)
class Recognise(Job[Verdict]):
    """A job that compares a scan with the claimed person, or with everyone."""

    risk: float
    claimed: int | None
    zone: Zone
    or_anyone: bool = False

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Verdict:
        return recogniser.recognise(
            unpack(scans[0]), self.risk, self.claimed, self.zone, or_anyone=self.or_anyone
        )


@dataclass(frozen=True)
class CheckEntry(Job[Capture | None]):
    """A job that decides whether an entry's scan is worth adding to the person's template."""

    risk: float
    person: int
    enrolment: Sequence[bytes]
    zone: Zone

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Capture | None:
        return recogniser.worth_keeping(unpack(scans[0]), self.risk, self.person, self.enrolment, self.zone)


@dataclass(frozen=True)
class Appraise(Job[Portrait]):
    """A job that checks one scan for enrolment, and returns its surface and preview."""

    zone: Zone
    owner: int | None

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Portrait:
        return recogniser.portrait(unpack(scans[0]), self.zone, self.owner)


@dataclass(frozen=True)
class FindUnit(Job[Unit]):
    """A job that works out the unit of a file's scan."""

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Unit:
        return recogniser.unit_of(unpack(scans[0]))


@dataclass(frozen=True)
class Vet(Job[Enrolment]):
    """A job that checks an enrolment's scans: their quality, their agreement, and any duplicate."""

    risk: float
    person: int | None
    keep: bool
    surfaces: Sequence[bytes]

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Enrolment:
        unpacked = []
        for index, scan in enumerate(scans):
            try:
                unpacked.append(unpack(scan))
            except ScanError as error:
                return Enrolment(refusal=Reason.BAD_SCAN, detail=str(error), scan=index)
        return recogniser.vet([*unpacked, *self.surfaces], self.risk, self.person, self.keep)
