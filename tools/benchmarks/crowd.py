"""Sites of many distinct people, whose surfaces come straight from a face model without being scanned."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np

from appliance.config import Config
from appliance.daemon.register import Register
from appliance.face import surface
from appliance.face.find import stored_face
from appliance.parallel import in_parallel
from appliance.protocol.messages import Enrol
from appliance.recognise import Recogniser
from appliance.scan.arrays import Scan
from appliance.store.database import open_store
from appliance.verdict import Capture, Enrolment
from tools.training import population

NOISE_MM = 0.15  # so that a surface packs no smaller than a scanned one


def crowd(model: Path, people: int, work: Path) -> list[Capture]:
    """Kept in `work` for the next run."""
    recogniser = Recogniser()
    if not (path := work / f"crowd-{people}-{recogniser.version}").exists():
        path.write_bytes(pickle.dumps(list(in_parallel(partial(_person, recogniser, model), range(people)))))
    return list(pickle.loads(path.read_bytes()))


def enrol_all(config: Config, captures: list[Capture]) -> None:
    """While no daemon runs, and with no check for faces that are enrolled already."""
    version = Recogniser().version
    with open_store(config) as store, store.commit():
        register = Register(store, config, "benchmark")
        for number, capture in enumerate(captures):
            register.enrol(Enrol(f"Person {number}", (), "simulated"), None, Enrolment((capture,)), version)


def _person(recogniser: Recogniser, model_path: Path, number: int) -> Capture:
    model, rng = population.load(model_path), np.random.default_rng([9, number])
    mesh = Scan(population.person(model, rng, widened=False), model.faces.astype(np.int32))
    face = stored_face(mesh, recogniser.atlas)
    depth = face.depth + rng.normal(0, NOISE_MM, face.depth.shape)
    return Capture(
        surface.pack(depth), recogniser.matcher.describe(face, recogniser.atlas).features.tobytes()
    )
