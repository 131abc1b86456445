"""Sites of many distinct people, whose surfaces come straight from a face model without being scanned."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np

from appliance.config.schema import Config
from appliance.daemon.operator.people_changes import PeopleChanges, Prepared
from appliance.protocol.messages import Enrol
from appliance.recognition.face import surface
from appliance.recognition.face.find import stored_face
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import Capture, Enrolment
from appliance.scan.arrays import Scan
from appliance.store.database import open_store
from appliance.system.parallel import in_parallel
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
        changes = PeopleChanges(store, config, "benchmark")
        for number, capture in enumerate(captures):
            changes.apply(
                Enrol(f"Person {number}", (), "simulated"), Prepared(None, Enrolment((capture,)), version)
            )


def _person(recogniser: Recogniser, model_path: Path, number: int) -> Capture:
    model, rng = population.load(model_path), np.random.default_rng([9, number])
    mesh = Scan(population.person(model, rng, widened=False), model.faces.astype(np.int32))
    face = stored_face(mesh, recogniser.atlas)
    depth = face.depth + rng.normal(0, NOISE_MM, face.depth.shape)
    return Capture(
        surface.pack(depth), recogniser.matcher.describe(face, recogniser.atlas).features.tobytes()
    )
