"""Faces that change, look-alikes and strangers, at a door that learns from entries and one that does not."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from appliance.access.changing_faces import (
    enrolment_in,
    entries_in,
    is_clear,
    scans_due,
    with_entry,
    with_margin,
)
from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.reasons import Reason, Refusal
from appliance.recognition.compiled import Floats
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import Capture
from appliance.scan.arrays import Scan
from appliance.system.parallel import in_parallel
from tools.benchmarks.bench import ICT, Bench
from tools.benchmarks.tables import head, row
from tools.benchmarks.yardstick import anyone, generator, model_in, scan_of

PEOPLE, VISITS, DRIFT_MM, LAST = 12, 300, 3.0, 50
OWN_VISITS, TRIES = 10, 60
OWNERS, STRANGERS, AT_ONCE = 50, 3000, 100
TITLES = ("Does not learn", "Learns")
LIKENESS = 0.55  # a look-alike is this share of the way from a stranger's face to the owner's
FACE_MM = 75.0  # from the nose


@dataclass
class Door:
    """Of one person, with a visit each day. It applies the daemon's own rules."""

    learns: bool
    captures: list[Capture]
    margins: tuple[float, ...] = ()
    days: int = 0
    recogniser: Recogniser = field(default_factory=Recogniser)

    def visit(self, scan: Scan) -> bool:
        self.days += 1
        self.recogniser.put(0, [each.features for each in self.captures])
        verdict = self.recogniser.recognise(scan, DEFAULT_RISK)
        if nearest := verdict.nearest:
            if self.learns and is_clear(nearest.margin, self.margins):
                self._learn(scan)
            self.margins = with_margin(self.margins, nearest.margin)
        return verdict.reason is Reason.GRANTED

    def _learn(self, scan: Scan) -> None:
        enrolment = [each.features for each in enrolment_in(self.captures)]
        try:
            if capture := self.recogniser.worth_keeping(scan, DEFAULT_RISK, 0, enrolment):
                self.captures = with_entry(self.captures, capture, self.now)
        except Refusal:
            pass

    @property
    def now(self) -> datetime:
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(self.days)


def drift(bench: Bench) -> None:
    admitted, warned = np.transpose(list(in_parallel(partial(_drifting, bench), range(PEOPLE))), (1, 2, 0, 3))
    head("The door", "Admitted", f"In the last {LAST} visits", "Marked as due for new scans")
    for title, visits, due in zip(TITLES, admitted, warned, strict=True):
        shares = (f"{each.mean():.1%}" for each in (visits, visits[:, -LAST:]))
        row(title, *shares, f"{due.any(1).sum()} of {PEOPLE} people")
    _look_alikes(bench)
    _strangers(bench)


def _look_alikes(bench: Bench) -> None:
    results = np.array(list(in_parallel(partial(_look_alike, bench), range(2 * PEOPLE))))
    head("The door", "Look-alikes who ever got in", "Grants to them", "Their scans that were kept")
    for title, (grants, kept) in zip(TITLES, results.transpose(1, 2, 0), strict=True):
        people = f"{np.count_nonzero(grants)} of {len(grants)}"
        row(title, people, f"{grants.sum()} of {TRIES * len(grants):,}", kept.sum())


def _strangers(bench: Bench) -> None:
    owners = list(in_parallel(partial(_owner, bench), range(OWNERS)))
    batches = in_parallel(partial(_margins_of_strangers, bench, owners), range(STRANGERS // AT_ONCE))
    margins = np.concatenate(list(batches))
    head("The door", "Strangers admitted", "The best margin", "The best 1% had at least")
    for title, each in zip(TITLES, margins.T, strict=True):
        admitted = f"{(each >= 0).sum()} of {len(each):,}"
        row(title, admitted, f"{each.max():.1f}", f"{np.percentile(each, 99):.1f}")


def _drifting(bench: Bench, number: int) -> Floats:
    """For each door and each visit: whether they got in, and whether they were due for new scans."""
    model, rng = model_in(bench.data / ICT), np.random.default_rng([21, number])
    rest = anyone(model, rng)
    from_nose_mm = np.linalg.norm(rest - rest[model["nose"][:2]].mean(0), axis=1, keepdims=True)
    change = np.clip(from_nose_mm / 60, 0.35, 1) * generator(bench.yardstick).smooth_field(rng, rest, 110, 3)
    change *= DRIFT_MM / np.sqrt((change[from_nose_mm[:, 0] < FACE_MM] ** 2).sum(1).mean())
    doors, results = _doors(bench, rest, rng), []
    for share in np.linspace(0, 1, VISITS):
        scan = _visit(bench, rest + share * change, rng)
        results.append([(door.visit(scan), bool(scans_due(door.margins))) for door in doors])
    return np.transpose(results)


def _look_alike(bench: Bench, number: int) -> list[tuple[int, int]]:
    """The owner comes for a while, and then the look-alike. For each door: their grants, and scans kept."""
    model, rng = model_in(bench.data / ICT), np.random.default_rng([22, number])
    owner, stranger = anyone(model, rng), anyone(model, rng)
    doors = _doors_after_visits(bench, owner, rng)
    left, kept, grants = doors[0].now, [set(), set()], [0, 0]
    for scan in (_visit(bench, stranger + LIKENESS * (owner - stranger), rng) for _ in range(TRIES)):
        for which, door in enumerate(doors):
            grants[which] += door.visit(scan)
            kept[which] |= {each.taken for each in entries_in(door.captures) if each.taken > left}
    return [(count, len(times)) for count, times in zip(grants, kept, strict=True)]


def _owner(bench: Bench, number: int) -> list[list[bytes]]:
    """For each door: the features that it holds of someone who has come for a while."""
    rng = np.random.default_rng([23, number])
    doors = _doors_after_visits(bench, anyone(model_in(bench.data / ICT), rng), rng)
    return [[each.features for each in door.captures] for door in doors]


def _margins_of_strangers(bench: Bench, owners: list[list[list[bytes]]], batch: int) -> Floats:
    """For each stranger whose face is found, at each door: their best score less its threshold."""
    model, rng = model_in(bench.data / ICT), np.random.default_rng([24, batch])
    doors, margins = [Recogniser() for _ in TITLES], []
    for person, held in enumerate(owners):
        for door, features in zip(doors, held, strict=True):
            door.put(person, features)
    for scan in (_visit(bench, anyone(model, rng), rng) for _ in range(AT_ONCE)):
        margins.append(
            [each.margin for door in doors if (each := door.recognise(scan, DEFAULT_RISK).nearest)]
        )
    return np.array(list(filter(None, margins)))


def _doors_after_visits(bench: Bench, rest: Floats, rng: np.random.Generator) -> list[Door]:
    doors = _doors(bench, rest, rng)
    for scan in (_visit(bench, rest, rng) for _ in range(OWN_VISITS)):
        for door in doors:
            door.visit(scan)
    return doors


def _doors(bench: Bench, rest: Floats, rng: np.random.Generator) -> list[Door]:
    scans = [_visit(bench, rest, rng, enrolling=True) for _ in range(3)]
    captures = Recogniser().vet(scans, DEFAULT_RISK).captures
    return [Door(learns, list(captures)) for learns in (False, True)]


def _visit(bench: Bench, rest: Floats, rng: np.random.Generator, *, enrolling: bool = False) -> Scan:
    return scan_of(bench.yardstick, "door", model_in(bench.data / ICT), rest, rng, enrolling=enrolling)
