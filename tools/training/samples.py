"""What the matchers learn from: true faces, their scans on calm days, and their expressions.

Expressions are not scanned. A scanner adds the same error to any face, so the calm ones teach that.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import Face, stored_face
from appliance.recognition.match.mosaic import Mosaic, mosaic_of
from appliance.recognition.match.signature import signature_of
from appliance.scan.arrays import Scan
from appliance.system.parallel import in_parallel
from tools.training import population
from tools.training.expressions import any_expression
from tools.training.visits import Scanner, any_device, scanned

PEOPLE, EXPRESSIONS = 3200, 10
SCANNERS = [Scanner.PRECISE] * 2 + [Scanner.NOISY] + [Scanner.STEREO] * 4
SCANS = 4
GLASSES_SHARE = 0.25


@dataclass(frozen=True)
class Sample:
    mosaic: Mosaic
    signature: Floats
    glasses: bool = False
    stereo: bool = False


@dataclass(frozen=True)
class Person:
    population: int
    widened: bool
    truth: Sample
    scans: list[Sample]
    expressions: list[Sample]


def collect(atlas: Atlas, models: list[Path], seed: int) -> list[Person]:
    return list(in_parallel(partial(_person, atlas, models, seed), range(PEOPLE)))


def _person(atlas: Atlas, models: list[Path], seed: int, number: int) -> Person:
    turn, which = divmod(number, len(models))
    model, widened, rng = (
        population.load(models[which]),
        turn % 3 > 0,
        np.random.default_rng([seed, 3, number]),
    )
    rest = population.person(model, rng, widened)

    def sample(face: Face, glasses: bool = False, stereo: bool = False) -> Sample:
        return Sample(mosaic_of(face, atlas), signature_of(face).ravel(), glasses, stereo)

    scans = []
    for kind in map(Scanner, rng.choice(SCANNERS, SCANS)):
        enrolling, glasses = rng.random() < 0.2, rng.random() < GLASSES_SHARE
        visit = replace(population.any_visit(rng, enrolling, bare=rng.random() < 0.7), glasses=glasses)
        head = population.on_the_day(model, rest, rng, 0)
        if face := scanned(head, visit, any_device(rng, kind), atlas, rng, enrolling):
            scans.append(sample(face, glasses, kind is Scanner.STEREO))
    rng = np.random.default_rng([seed, 7, number])
    meshes = [Scan(rest, model.faces), *(any_expression(model, rest, rng).mesh for _ in range(EXPRESSIONS))]
    truth, *expressions = (sample(stored_face(mesh, atlas)) for mesh in meshes)
    return Person(which, widened, truth, scans, expressions)
