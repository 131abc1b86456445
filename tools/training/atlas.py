"""Fit the atlas: the mean and main modes of clean faces, calm and not, each aligned on its rigid part."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid, icp
from appliance.recognition.face.atlas import Atlas, core_of
from appliance.recognition.face.odds import SIGNS, STAGE_MODES
from appliance.recognition.face.resample import resample
from appliance.scan.arrays import Scan
from tools.training import population

FACES, MODES = 2000, STAGE_MODES[-1]
STEEPEST = 2.1  # beyond this slope at the rim, depth says more about pose than about shape


def fit_atlas(models: list[Path], seed: int) -> Atlas:
    rng = np.random.default_rng([seed, 1])
    blank = np.zeros(grid.shape_at(grid.FINE_MM), np.float32)

    def render(mesh: Scan, pose: Floats) -> Floats:
        return grid.coarsened(resample(mesh, pose, blank))

    loaded = [population.load(path) for path in models]
    mean = np.mean([_filled(render(Scan(m.mean, m.faces), np.eye(3, 4))) for m in loaded], axis=0)
    footprint = _footprint(mean)
    rigid_part = core_of(footprint) > 0.3
    target, rounds = icp.rigid(mean, 1.0, core_of(footprint)), np.full((6, 2), (8.0, 99))
    maps, spans = [], []
    for i in range(FACES):
        model = loaded[i % len(loaded)]
        # Children and giants must be found too, if only to be measured.
        size = np.float32(rng.normal(1, 0.065))
        rest = size * population.person(model, rng, widened=rng.random() < 0.7)
        pose, calm = np.eye(3, 4), render(Scan(rest, model.faces), np.eye(3, 4))
        icp.fit(grid.points_of(calm, rigid_part & np.isfinite(calm)), pose, target, rounds)
        front = np.linalg.norm(model.mean, axis=1) < 90
        spans.append(np.linalg.norm(rest[front].std(0)) / np.linalg.norm(model.mean[front].std(0)))
        effort = rng.uniform(0.3, 1.1) if rng.random() < 0.5 else 0
        maps.append(render(population.on_the_day(model, rest, rng, effort).mesh, pose))

    depths = np.stack(maps)
    usual = _filled(
        np.where(np.isfinite(depths).mean(0) > 0.5, np.nanmedian(np.nan_to_num(depths, nan=-99), 0), np.nan)
    )
    # A gaping mouth or a narrow jaw leaves cliffs, which no linear model can follow.
    offsets = np.clip(np.nan_to_num(depths - usual, nan=-12), -16, 16).reshape(FACES, -1)
    mean = usual + offsets.mean(0).reshape(usual.shape)
    offsets -= offsets.mean(0)
    inside = footprint.ravel()
    slack = np.ones(usual.size, np.float32)
    for _ in range(3):  # spend the modes where they can explain the most, not on cliffs
        scaled = offsets[:, inside] / slack[inside]
        scores = np.linalg.eigh(scaled @ scaled.T)[1][:, : -MODES - 1 : -1] * np.sqrt(FACES)
        modes = offsets.T @ scores / FACES
        slack = np.sqrt(np.mean((offsets - scores @ modes.T) ** 2, axis=0)) + 0.05
    mean, modes, slack = (a.astype(np.float32) for a in (mean, modes, slack.reshape(usual.shape)))
    growth = (np.divide(spans, np.mean(spans)) @ scores / FACES).astype(np.float32)
    return Atlas(mean, np.ascontiguousarray(modes.T), slack, footprint, growth, np.zeros((3, SIGNS)))


def _filled(depth: Floats) -> Floats:
    nearest = ndimage.distance_transform_edt(np.isnan(depth), return_distances=False, return_indices=True)
    return np.asarray(depth[tuple(nearest)], np.float32)


def _footprint(mean: Floats) -> Mask:
    x, y = grid.centres(grid.COARSE_MM)
    slope = np.hypot(*np.gradient(grid.blur(mean, 3.0), grid.COARSE_MM))
    oval = np.abs(x / 64) ** 2.6 + np.abs((y - 12) / 84) ** 2.6 < 1
    parts, _ = ndimage.label(oval & (slope < STEEPEST) & (mean > -70))
    face = ndimage.binary_fill_holes(parts == np.bincount(parts[parts > 0]).argmax())
    face = ndimage.binary_opening(face, iterations=2)
    return np.asarray(face & face[:, ::-1])
