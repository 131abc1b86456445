"""Who gets in at the default setting: a pool's people are split into doors, and all try every door."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.cli.evaluate import progress
from appliance.evaluation.dataset import Dataset
from appliance.evaluation.rates import Rate, share
from appliance.evaluation.trials import compared, enrol_all
from appliance.reasons import Refusal
from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.learned import Parameters
from appliance.recognition.match.matcher import Probe
from appliance.recognition.match.search import FINALISTS, by_regions, search
from appliance.recognition.recogniser import Recogniser
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit
from appliance.scan_files import scan_in
from appliance.system.parallel import in_parallel

STRANGER_TITLES = ("Taken for another", "Strangers admitted (per 10,000)", "Extrapolated, per 10,000")
NEAREST = 4  # a stranger's doors are tried for this many nearest faces, besides any that could open
NOISE_MARGIN = 10  # for a door whose leader was enrolled with other noise than most
TAIL = 60  # the best attempts, from which rarer rates are extrapolated
_load = partial(scan_in, Unit.MM)


@dataclass(frozen=True)
class Rates:
    """At the doors of one size."""

    size: int
    admitted: dict[str, Rate | None]  # enrolled people, by the kind of visit
    mistaken: int
    grants: int  # to strangers
    strangers: Rate | None
    extrapolated: float

    @property
    def stranger_cells(self) -> tuple[object, ...]:
        assert self.strangers
        bound = float(f"{1e4 * self.strangers.high:.2g}")  # per 10,000
        seen = f"{self.grants} of {self.strangers.trials:,} (under {bound:g})"
        return self.mistaken, seen, f"{1e4 * self.extrapolated:.2g}"


@dataclass
class _Tries:
    """One attempt, with all of its scans, at the doors of one size."""

    opened_as: set[int] = field(default_factory=set)  # at its owner's door
    # As a stranger at each door: the best score less the threshold.
    margins: dict[int, float] = field(default_factory=dict)
    opened: set[int] = field(default_factory=set)  # the doors that let it in as a stranger


def run_doors(dataset: Dataset, parameters: Parameters, sizes: tuple[int, ...]) -> list[Rates]:
    """A person's enrolment scans serve too, as a calm stranger at the other doors."""
    everyone = Recogniser(parameters)
    enrol_all(dataset, everyone, _load, progress)
    enrolled = len(dataset.enrolment)
    doors = {size: [Recogniser(parameters) for _ in range(enrolled // size)] for size in sizes}
    for person, row in everyone.gallery.rows.items():
        for size in sizes:
            if person // size < len(doors[size]):
                doors[size][person // size].put(person, [everyone.gallery.captures(row).tobytes()])

    own_scans = [(name, path) for name, paths in dataset.enrolment.items() for path in paths]
    scans = [*dataset.probes, *(scan for scan in own_scans if scan[1].is_relative_to(dataset.folder))]
    numbers = {
        name: n for n, name in enumerate(dict.fromkeys([*dataset.enrolment, *(name for name, _ in scans)]))
    }
    owners, kinds = (
        np.array([numbers[name] for name, _ in scans]),
        np.array([path.stem[:-2] for _, path in scans]),
    )
    work = in_parallel(partial(_try, everyone, doors), [(numbers[name], path) for name, path in scans])
    results = list(progress(work, len(scans), "Trying the doors"))
    return [
        _outcome(size, [tries[size] for tries in results], owners, kinds, len(doors[size])) for size in sizes
    ]


def _try(
    everyone: Recogniser, doors: dict[int, list[Recogniser]], who: tuple[int, Path]
) -> dict[int, _Tries]:
    owner, path = who
    results = {size: _Tries() for size in doors}
    try:
        probes = compared(path, everyone, _load)
    except (ScanError, Refusal):
        return results
    for probe in probes:
        near = _within_reach(probe, everyone, owner)
        for size, tries in results.items():
            for number in {*(near // size), owner // size}:
                if number < len(doors[size]) and doors[size][number].gallery:
                    _try_door(probe, owner, number, doors[size][number], tries)
    return results


def _within_reach(probe: Probe, everyone: Recogniser, owner: int) -> Ints:
    """The people whose doors are worth trying. No help from the other matchers could lift the rest enough."""
    matcher, people = everyone.matcher, np.array(everyone.gallery.people)
    best_case = matcher.fusion.adjustment(np.array(1.0), np.array(0.0)) + NOISE_MARGIN
    reach = np.where(people == owner, -np.inf, by_regions(probe, everyone.gallery) + best_case)
    least = min(matcher.calibration.threshold(DEFAULT_RISK, 1), np.sort(reach)[-NEAREST])
    return np.asarray(people[reach >= least])


def _try_door(probe: Probe, owner: int, number: int, door: Recogniser, tries: _Tries) -> None:
    gallery, matcher = door.gallery, door.matcher
    if (own := gallery.rows.get(owner)) is not None:
        verdict = door.identify(search(probe, gallery, matcher), DEFAULT_RISK, len(gallery))
        if verdict.person is not None:
            tries.opened_as.add(verdict.person)
    if others := len(gallery) - (own is not None):
        ranking = search(probe, gallery, matcher, absent=own)
        verdict = door.identify(ranking, DEFAULT_RISK, others)
        margin = door.margin(ranking, int(ranking.scores[:FINALISTS].argmax()), DEFAULT_RISK, others)
        tries.margins[number] = max(margin, tries.margins.get(number, -np.inf))
        if verdict.person is not None:
            tries.opened.add(number)


def _outcome(size: int, tries: list[_Tries], owners: np.ndarray, kinds: np.ndarray, doors: int) -> Rates:
    admitted = np.array([owner in t.opened_as for t, owner in zip(tries, owners, strict=True)])
    grants = np.array([len(t.opened) for t in tries])
    visits = {str(kind): (owners < doors * size) & (kinds == kind) for kind in np.unique(kinds)}
    each = doors - (size == 1)  # nobody is a stranger at a door that has only them
    return Rates(
        size,
        {kind: share(admitted[chosen], owners[chosen]) for kind, chosen in visits.items()},
        sum(bool(t.opened_as - {owner}) for t, owner in zip(tries, owners, strict=True)),
        int(grants.sum()),
        share(grants, owners, each),
        _past_zero(np.array([margin for t in tries for margin in t.margins.values()])) / (len(tries) * each),
    )


def _past_zero(margins: Floats) -> float:
    """How many would pass the threshold if the best went on falling off exponentially."""
    start, *best = np.sort(margins)[-TAIL - 1 :]
    return float(TAIL * np.exp(start / np.mean(best - start)))
