"""Simulated doors: fresh people are enrolled and then tried at their own door and at everyone else's."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import stored_face
from appliance.recognition.match.gallery import Gallery
from appliance.recognition.match.matcher import Matcher, Probe
from appliance.recognition.match.search import Ranking, search
from appliance.scan.arrays import Scan
from appliance.system.parallel import in_parallel
from tools.training import population
from tools.training.expressions import any_expression
from tools.training.visits import Scanner, any_device, scanned

DOOR_PEOPLE = 150
CROWD_PEOPLE = 10_000  # at one more door, which shows how strangers' scores rise with the gallery


@dataclass(frozen=True)
class Site:
    scanner: Scanner
    doors: int
    foreign: bool = False  # its people are unlike all that the matchers have learned from


SITES = (
    Site(Scanner.PRECISE, 6),
    Site(Scanner.NOISY, 3),
    Site(Scanner.STEREO, 4),
    Site(Scanner.PRECISE, 4, foreign=True),
    Site(Scanner.STEREO, 2, foreign=True),
)


@dataclass(frozen=True)
class Trials:
    """Of one model's people at one site. In `own`, the probe's owner is the first finalist."""

    site: Site
    own: list[Ranking]
    strangers: list[Ranking]
    in_the_crowd: list[Ranking]  # as strangers; none if the site is foreign


@dataclass(frozen=True)
class _Visitors:
    """A site's people, by number. Each door has a scanner of its own, whose faults its people all share."""

    atlas: Atlas
    matcher: Matcher
    model: Path
    seed: tuple[int, ...]
    site: Site

    def enrolment(self, person: int) -> list[bytes]:
        count = 3 if person % 2 and self.site.scanner is not Scanner.STEREO else 1
        return [probe.features.tobytes() for probe in self._visits(person, [True] * count, enrolling=True)]

    def probes(self, person: int) -> list[Probe]:
        return self._visits(person, [True, False, False], enrolling=False)

    def _visits(self, person: int, calm_days: list[bool], *, enrolling: bool) -> list[Probe]:
        def random(*more: int) -> np.random.Generator:
            return np.random.default_rng([*self.seed, *more])

        model = population.load(self.model)
        # Not widened: the narrower a population, the more alike its people, and the harder the test.
        rest = population.person(model, random(1, person), widened=False)
        rest = population.foreigner(model, rest, random(2)) if self.site.foreign else rest
        device, rng = (
            any_device(random(3, person // DOOR_PEOPLE), self.site.scanner),
            random(4, person, enrolling),
        )
        probes = []
        for is_calm in calm_days:
            head = population.on_the_day(model, rest, rng, 0) if is_calm else any_expression(model, rest, rng)
            visit = population.any_visit(rng, enrolling, bare=enrolling or rng.random() < 0.4)
            if face := scanned(head, visit, device, self.atlas, rng, enrolling):
                probes.append(self.matcher.describe(face, self.atlas))
        return probes


def run_doors(atlas: Atlas, matcher: Matcher, models: list[Path], seed: int) -> list[Trials]:
    trials = []
    for which, model in enumerate(models):
        faces = list(
            in_parallel(partial(_true_face, atlas, matcher, model, (seed, 6, which)), range(CROWD_PEOPLE))
        )
        crowd = _gallery(matcher, faces, range(CROWD_PEOPLE))
        for number, site in enumerate(SITES):
            visitors = _Visitors(atlas, matcher, model, (seed, 5, which, number), site)
            trials.append(_run_site(visitors, None if site.foreign else crowd))
    return trials


def _true_face(atlas: Atlas, matcher: Matcher, path: Path, seed: tuple[int, ...], person: int) -> list[bytes]:
    """The crowd is enrolled without a scanner, which would take too long."""
    model = population.load(path)
    rest = population.person(model, np.random.default_rng([*seed, person]), widened=False)
    return [matcher.describe(stored_face(Scan(rest, model.faces), atlas), atlas).features.tobytes()]


def _run_site(visitors: _Visitors, crowd: Gallery | None) -> Trials:
    everyone = range(visitors.site.doors * DOOR_PEOPLE)
    features = list(in_parallel(visitors.enrolment, everyone))
    doors = [
        _gallery(visitors.matcher, features, everyone[start : start + DOOR_PEOPLE])
        for start in everyone[::DOOR_PEOPLE]
    ]
    trials = Trials(visitors.site, [], [], [])
    for some in in_parallel(partial(_try, visitors, doors, crowd), everyone):
        trials.own.extend(some.own)
        trials.strangers.extend(some.strangers)
        trials.in_the_crowd.extend(some.in_the_crowd)
    return trials


def _gallery(matcher: Matcher, features: list[list[bytes]], people: range) -> Gallery:
    gallery = Gallery(matcher.regions)
    for person in people:
        if features[person]:
            gallery.put(person, features[person])
    return gallery


def _try(visitors: _Visitors, doors: list[Gallery], crowd: Gallery | None, person: int) -> Trials:
    probes, door = visitors.probes(person), doors[person // DOOR_PEOPLE]

    def at(gallery: Gallery, claimed: int | None = None, absent: int | None = None) -> list[Ranking]:
        rankings = (search(probe, gallery, visitors.matcher, claimed, absent) for probe in probes)
        return [replace(ranking, rough=np.empty(0)) for ranking in rankings]  # it is large, and not needed

    return Trials(
        visitors.site,
        at(door, claimed=door.rows[person]) if person in door.rows else [],
        [ranking for each in doors for ranking in at(each, absent=each.rows.get(person))],
        at(crowd) if crowd else [],
    )
