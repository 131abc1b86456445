"""What the daemon asks of its worker. A job is made in the daemon, and runs in the worker."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from appliance.protocol.arrays import unpack
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason
from appliance.scan.limits import ScanError
from appliance.verdict import Capture, Enrolment, Portrait, Verdict, Zone

if TYPE_CHECKING:  # the daemon never loads the geometry
    from appliance.recognise import Recogniser

T = TypeVar("T")


class Job(ABC, Generic[T]):
    @abstractmethod
    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> T: ...


@dataclass(frozen=True)
class WarmUp(Job[str]):
    """Answers with the matcher's version."""

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> str:
        recogniser.warm_up()
        return recogniser.version


@dataclass(frozen=True)
class Ping(Job[int]):
    """Answers with the gallery's size."""

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> int:
        return len(recogniser.gallery)


@dataclass(frozen=True)
class SetFeatures(Job[list[int]]):
    """For each person. One with no features leaves the gallery. Answers with those whose features are bad."""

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
    surface: bytes

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> bytes:
        return recogniser.rebuild(self.surface)


@dataclass(frozen=True)
class Recognise(Job[Verdict]):
    risk: float
    claimed: int | None
    zone: Zone

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Verdict:
        return recogniser.recognise(unpack(scans[0]), self.risk, self.claimed, self.zone)


@dataclass(frozen=True)
class CheckEntry(Job[Capture | None]):
    risk: float
    person: int
    enrolment: Sequence[bytes]
    zone: Zone

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Capture | None:
        return recogniser.worth_keeping(unpack(scans[0]), self.risk, self.person, self.enrolment, self.zone)


@dataclass(frozen=True)
class Appraise(Job[Portrait]):
    zone: Zone
    owner: int | None

    def run(self, recogniser: Recogniser, scans: Sequence[RawScan]) -> Portrait:
        return recogniser.portrait(unpack(scans[0]), self.zone, self.owner)


@dataclass(frozen=True)
class Vet(Job[Enrolment]):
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
