"""Fit the odds that each stage of the search has landed on a face, from its hits and misses on raw scans."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.locate import ANY_ROLL, glance, look
from appliance.recognition.face.odds import FULL, GLANCE, LOOK
from appliance.recognition.face.peaks import peaks, thin
from appliance.recognition.face.pose import chained
from appliance.recognition.face.posed import pose_at
from appliance.scan.arrays import Scan
from appliance.sim.noise import waves
from appliance.sim.scanner import scan_head
from appliance.system.parallel import in_parallel
from tools.training import population
from tools.training.regression import logistic

SCANS = 2400
Example = tuple[int, Floats, bool]  # stage, signs, and whether the fit was right


def fit_odds(atlas: Atlas, models: list[Path], seed: int) -> Atlas:
    examples = [
        e for some in in_parallel(partial(_examples, atlas, models, seed), range(SCANS)) for e in some
    ]
    odds = []
    for stage in (GLANCE, LOOK, FULL):
        signs, right = zip(*((signs, right) for at, signs, right in examples if at == stage), strict=True)
        odds.append(logistic(np.array(signs), np.array(right), ridge=0.3))
    return replace(atlas, odds=np.array(odds))


def _examples(atlas: Atlas, models: list[Path], seed: int, number: int) -> list[Example]:
    rng = np.random.default_rng([seed, 2, number])
    model = population.load(models[number % len(models)])
    rest = population.person(model, rng, widened=True) * np.float32(rng.uniform(0.88, 1.15))
    head = population.on_the_day(model, rest, rng, rng.uniform(0.3, 1.2) * (rng.random() < 0.6))
    rig, visit = population.any_rig(rng, noisy=rng.random() < 0.35), population.any_visit(rng, False, False)
    rig = replace(rig, pitch_mm=max(rig.pitch_mm, 2), view_mm=(170, 190))
    # Faces too poor to judge must still be found, so that the refusal can say what to do.
    if (harm := rng.random()) < 0.08:
        rig = replace(rig, noise_mm=rng.uniform(1.5, 4))
    elif harm < 0.16:
        rig, visit = replace(rig, wraps=False), replace(visit, turn_deg=(rng.uniform(-65, 65), 0, 0))
    elif harm < 0.22:
        rig = replace(rig, holes=rng.uniform(0.1, 0.5))
    scan, truth = scan_head(head, rng, rig, visit), visit.pose
    if harm > 0.88:  # crumpled past recognition: a thing that is lumpy but no face
        lumps = 22 * waves(rng, scan.vertices, 110) + 7 * waves(rng, scan.vertices, 45)
        scan, truth = Scan(scan.vertices + lumps, scan.faces), np.eye(3, 4)

    examples: list[Example] = []

    def note(stage: int, signs: Floats, pose: Floats) -> None:
        error = chained(truth, pose)
        off_mm, agreement = np.linalg.norm(error[:, 3]), np.diag(error).min()
        if off_mm < (15 if stage == FULL else 20) and agreement > 0.9:
            examples.append((stage, signs, True))
        elif off_mm > (20 if stage == FULL else 30) or agreement < 0.7:
            examples.append((stage, signs, False))

    samples = thin(scan.vertices)
    for tip, direction in zip(*peaks(samples, 14), strict=True):
        poses, signs = glance(samples, tip, direction, rng.normal(size=3), ANY_ROLL, atlas.stages[GLANCE])
        for pose, sign in zip(poses, signs, strict=True):
            note(GLANCE, sign, pose)
        for roll in np.argsort(-signs[:, 1])[:2]:
            closer = look(samples, tip, poses[roll], atlas.stages[LOOK])
            note(LOOK, closer, poses[roll])
            if closer[1] * closer[2] > 0.38:
                posed = pose_at(scan, poses[roll], atlas)
                note(FULL, posed.signs, posed.pose)
    return examples
