"""Enrol a dataset's people, and compare every probe with every one of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from appliance.config.schema import AttemptConfig
from appliance.evaluation.dataset import Dataset
from appliance.reasons import Reason, Refusal
from appliance.recognition.compiled import Floats, Ints, Mask
from appliance.recognition.match.matcher import Probe
from appliance.recognition.match.search import Ranking, by_regions, by_the_papers, search
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.scan.limits import ScanError
from appliance.scan.recordings import is_recording
from appliance.scan_files import load_approaches
from appliance.system.parallel import Item, Result, in_parallel

PROFILES = ("symmetry", "forehead", "cheek")
NOBODY = -1
_FEW = 32  # with fewer people or probes, starting other processes does not pay
Load = Callable[[Path], Scan]
Progress = Callable[[Iterator[Any], int, str], Iterable[Any]]  # passes on so many results, under a title


class Method(StrEnum):
    """The matcher to evaluate."""

    SFC = "sfc"
    SIGNATURE = "signature"
    REGIONS = "regions"
    FUSED = "fused"


@dataclass(frozen=True)
class Problem:
    """A scan that could not be used."""

    scan: Path
    reason: Reason
    message: str


@dataclass(frozen=True)
class Trials:
    """The results of all comparisons. Rows are probes, columns enrolled people; higher is more alike."""

    scores: Floats  # (curves, probes, people): the method's, then for SFC each profile's; -inf if refused
    owners: Ints  # each probe's owner; strangers are numbered after the enrolled
    admitted: Mask  # the door, with everyone enrolled, opened for the probe as its owner
    mistaken: Mask  # it opened for an enrolled person as someone else
    intruded: Ints  # as whom it opened with the owner not enrolled, or NOBODY
    failed_enrolments: list[str]
    enrolment_problems: list[Problem]
    probe_problems: list[Problem]

    @property
    def genuine(self) -> Mask:
        return np.asarray(self.owners[:, None] == np.arange(self.scores.shape[2]))

    @property
    def accepted(self) -> Mask:
        """(probes, people)"""
        return np.where(
            self.genuine, self.admitted[:, None], self.intruded[:, None] == np.arange(self.scores.shape[2])
        )


@dataclass
class _Row:
    """The results for one probe."""

    scores: Floats
    opened_as: int = NOBODY
    intruded: int = NOBODY
    problems: list[Problem] = field(default_factory=list)


def enrol_all(dataset: Dataset, recogniser: Recogniser, load: Load, progress: Progress) -> list[Problem]:
    """People are numbered in the dataset's order. Those whose enrolment fails stay out of the gallery."""
    scans = list(dataset.enrolment.values())
    results = _each(partial(_enrol, recogniser, load), scans)
    problems = []
    for person, (features, refused) in enumerate(list(progress(results, len(scans), "Enrolling"))):
        problems += refused
        if features:
            recogniser.put(person, features)
    return problems


def run_trials(
    dataset: Dataset, recogniser: Recogniser, load: Load, method: Method, risk: float, progress: Progress
) -> Trials:
    """`recogniser` starts empty. `risk` is the door's for one frame."""
    enrolment_problems = enrol_all(dataset, recogniser, load, progress)
    names = dict.fromkeys([*dataset.enrolment, *(owner for owner, _ in dataset.probes)])
    numbers = {name: number for number, name in enumerate(names)}
    probes = [(numbers[owner], path) for owner, path in dataset.probes]
    work = partial(_try, recogniser, load, method, risk, len(dataset.enrolment))
    rows: list[_Row] = list(progress(_each(work, probes), len(probes), "Comparing"))

    owners, opened_as = np.array([owner for owner, _ in probes]), np.array([row.opened_as for row in rows])
    enrolled = np.isin(owners, recogniser.gallery.people)
    return Trials(
        np.stack([row.scores for row in rows], axis=1),
        owners,
        opened_as == owners,
        enrolled & (opened_as != owners) & (opened_as != NOBODY),
        np.array([row.intruded for row in rows]),
        [name for name in dataset.enrolment if numbers[name] not in recogniser.gallery.rows],
        enrolment_problems,
        [problem for row in rows for problem in row.problems],
    )


def described(describe: Callable[[Scan], Probe], load: Load, path: Path) -> Probe | Problem:
    try:
        return describe(load(path))
    except (ScanError, Refusal) as error:
        return _problem(path, error)


def _problem(path: Path, error: ScanError | Refusal) -> Problem:
    return Problem(path, error.reason if isinstance(error, Refusal) else Reason.BAD_SCAN, str(error))


def _each(work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    return map(work, items) if len(items) < _FEW else in_parallel(work, items)


def _enrol(recogniser: Recogniser, load: Load, paths: list[Path]) -> tuple[list[bytes], list[Problem]]:
    """As an operator would: a refused scan is set aside, but scans that disagree enrol nobody."""
    results = {path: described(recogniser.describe_for_enrolment, load, path) for path in paths}
    probes = {path: result for path, result in results.items() if isinstance(result, Probe)}
    problems = [result for result in results.values() if isinstance(result, Problem)]
    if (odd := recogniser.odd_one_out(list(probes.values()))) is not None:
        return [], [
            *problems,
            Problem(list(probes)[odd], Reason.SCANS_DISAGREE, Reason.SCANS_DISAGREE.sentence),
        ]
    return [probe.features.tobytes() for probe in probes.values()], problems


def _try(
    recogniser: Recogniser, load: Load, method: Method, risk: float, people: int, who: tuple[int, Path]
) -> _Row:
    """A recording scores as the best scan that the door would compare, and opens if any of them does."""
    owner, path = who
    row = _Row(np.full((1 + len(PROFILES) * (method is Method.SFC), people), -np.inf, np.float32))
    try:
        for probe in compared(path, recogniser, load):
            if recogniser.gallery:
                _compare(probe, recogniser, method, risk, owner, row)
    except (ScanError, Refusal) as error:
        row.problems.append(_problem(path, error))
    return row


def compared(path: Path, recogniser: Recogniser, load: Load) -> list[Probe]:
    """The first few usable scans of each attempt. Raises `ScanError`, or the last `Refusal` if none is."""
    probes, refusals = [], []
    for scans in load_approaches(path) if is_recording(path) else [[load(path)]]:
        usable: list[Probe] = []
        for scan in scans:
            if len(usable) == AttemptConfig().max_scored:
                break
            try:
                usable.append(recogniser.describe(scan))
            except Refusal as refusal:
                refusals.append(refusal)
        probes += usable
    if not probes:
        raise refusals[-1]
    return probes


def _compare(
    probe: Probe, recogniser: Recogniser, method: Method, risk: float, owner: int, row: _Row
) -> None:
    gallery, matcher = recogniser.gallery, recogniser.matcher

    def door(absent: int | None) -> tuple[Ranking, int]:
        ranking = search(probe, gallery, matcher, absent=absent)
        person = recogniser.identify(ranking, risk, len(gallery) - (absent is not None)).person
        return ranking, NOBODY if person is None else person

    ranking, opened_as = door(None)
    fused, intruded = ranking.everyone(), NOBODY
    if (own := gallery.rows.get(owner)) is None:
        intruded = opened_as
    elif len(gallery) > 1:  # against anyone else, the probe is scored as a real stranger's would be
        without_owner, intruded = door(own)
        fused = np.where(np.arange(len(gallery)) == own, fused, without_owner.everyone())
    scores = fused if method is Method.FUSED else _alone(probe, recogniser, method)
    row.scores[:, gallery.people] = np.maximum(row.scores[:, gallery.people], scores)
    if opened_as != NOBODY and row.opened_as in (NOBODY, owner):  # a mistake is never hidden by a success
        row.opened_as = opened_as
    if row.intruded == NOBODY:
        row.intruded = intruded


def _alone(probe: Probe, recogniser: Recogniser, method: Method) -> Floats:
    """One matcher's scores against the whole gallery."""
    rows = np.arange(len(recogniser.gallery))
    if method is Method.REGIONS:
        return by_regions(probe, recogniser.gallery)
    cosines, distances_mm = by_the_papers(probe, recogniser.gallery, rows)
    if method is Method.SIGNATURE:
        return cosines
    curves = np.vstack([recogniser.matcher.profiles.weighted(distances_mm), distances_mm.T])
    return np.where(np.isnan(curves), -np.inf, -curves)
