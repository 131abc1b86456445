"""Scans and recordings from the yardstick, which is no part of this project and is never trained on."""

import importlib
import sys
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from unittest import mock

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.scan.arrays import Scan
from appliance.system.parallel import in_parallel

CAMERAS = ("wide", "narrow")
Model = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pool:
    """The first `enrolled` have visits to enrol with, and probes of each kind. The rest have one visit.

    At a camera that visit enrols them, which makes many more doors for everyone to try as a stranger.
    """

    device: str  # one of the yardstick's rigs or cameras
    model: Path
    seed: int
    enrolled: int
    people: int
    strong: bool = False  # more expressions, each at up to one and a half times the model's own

    def visits_of(self, number: int) -> list[str]:
        if self.device in CAMERAS:
            enrolment, probes = (
                ["enrol-0"],
                ["neutral-0", "expression-0", "neutral-1", "expression-1", "glasses-0"],
            )
        else:
            enrolment, probes = ["enrol-0", "enrol-1", "enrol-2"], ["neutral-0", "expression-0"]
            probes += ["expression-1", "expression-2"] * self.strong
        if number < self.enrolled:
            return [*enrolment, *probes]
        return enrolment if self.device in CAMERAS else [probes[number % len(probes)]]


@cache
def generator(yardstick: Path, name: str = "make_scans") -> ModuleType:
    sys.path.insert(0, str(yardstick))
    return importlib.import_module(name)


def make_pool(yardstick: Path, pool: Pool, folder: Path) -> None:
    """Write the scans that `folder` still lacks. Pools with the same model and seed hold the same people."""
    missing = [n for n in range(pool.people) if not (folder / f"p{n:04d}").exists()]
    list(in_parallel(partial(_make_person, yardstick, pool, folder), missing))


@cache
def model_in(path: Path) -> Model:
    with np.load(path) as file:
        return {name: array.astype("f4") if array.dtype == "f2" else array for name, array in file.items()}


def anyone(model: Model, rng: np.random.Generator) -> Floats:
    return model["mean"] + np.tensordot(
        rng.normal(size=len(model["identity"])).astype("f4"), model["identity"], 1
    )


def scan_of(
    yardstick: Path, rig: str, model: Model, rest: Floats, rng: np.random.Generator, *, enrolling: bool
) -> Scan:
    """On a calm day."""
    make = generator(yardstick)
    vertices, faces, _ = make.scan(
        rng, make.RIGS[rig], model, make.visit_shape(rng, model, rest, None), enrolling
    )
    return Scan(np.ascontiguousarray(vertices, np.float32), np.ascontiguousarray(faces, np.int32))


def _make_person(yardstick: Path, pool: Pool, folder: Path, number: int) -> None:
    model, rng = model_in(pool.model), np.random.default_rng([pool.seed, number])
    rest = anyone(model, rng)
    rng = np.random.default_rng([pool.seed, number, *pool.device.encode()])
    unfinished = folder / f".p{number:04d}"
    unfinished.mkdir(parents=True, exist_ok=True)
    for name in pool.visits_of(number):
        (_record if pool.device in CAMERAS else _scan)(yardstick, pool, rest, rng, unfinished / name)
    unfinished.rename(folder / f"p{number:04d}")


def _scan(yardstick: Path, pool: Pool, rest: Floats, rng: np.random.Generator, path: Path) -> None:
    make, model = generator(yardstick), model_in(pool.model)
    preset = rng.integers(len(model["presets"])) if path.name.startswith("expression") else None
    if pool.strong:  # the yardstick's own run from 0.6 to 1.1
        model = {**model, "presets": model["presets"] * rng.uniform(1, 1.5 / 1.1)}
    shape = make.visit_shape(rng, model, rest, preset)
    vertices, faces, _ = make.scan(rng, make.RIGS[pool.device], model, shape, path.name.startswith("enrol"))
    make.write_ply(path.with_suffix(".ply"), vertices, faces)


def _record(yardstick: Path, pool: Pool, rest: Floats, rng: np.random.Generator, path: Path) -> None:
    """The yardstick makes all six of a person's approaches. Only the one that is wanted is filmed."""
    make, model = generator(yardstick, "make_approaches"), model_in(pool.model)
    record = make.record

    def if_wanted(rng: np.random.Generator, camera: object, folder: Path, *rest: object) -> None:
        if folder == path:
            record(rng, camera, folder, *rest)

    as_this_person = {**model, "mean": rest, "identity": model["identity"][:0]}
    with mock.patch.object(make, "record", if_wanted):
        make.simulated_person(rng, make.CAMERAS[pool.device], path.parent, as_this_person)
