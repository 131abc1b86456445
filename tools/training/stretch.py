"""Fit the gauge by which a door notices that its scanner makes faces too wide and tall, or the reverse."""

from pathlib import Path

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import stored_face
from appliance.recognition.match.mosaic import mosaic_of
from appliance.recognition.match.regions import RegionModel
from appliance.scan.arrays import Scan
from tools.training import population
from tools.training.regression import single

PEOPLE, STRETCH = 300, 0.06


def fit_stretch(atlas: Atlas, regions: RegionModel, models: list[Path], seed: int) -> Floats:
    rng, changes = np.random.default_rng([seed, 8]), []
    for number in range(PEOPLE):
        model = population.load(models[number % len(models)])
        rest = population.person(model, rng, widened=True)
        meshes = (Scan(rest * np.float32((by, by, 1)), model.faces) for by in (1 + STRETCH, 1 - STRETCH))
        wide, narrow = (regions.read(mosaic_of(stored_face(each, atlas), atlas)).likeliest for each in meshes)
        changes.append((wide - narrow) / (2 * STRETCH))
    # It heeds what a stretch does to everyone, and not what noise or an expression can do.
    usual = regions.noise.covariances.mean(0) + regions.moods.covariances.mean(0)
    gauge = np.linalg.solve(usual + STRETCH**2 * np.cov(changes, rowvar=False), np.mean(changes, 0))
    return single(gauge / np.mean(changes @ gauge))
