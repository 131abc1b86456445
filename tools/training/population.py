"""People and their visits, drawn from a face-model file and widened beyond what the file can express."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from appliance.recognition.compiled import Floats, Ints
from appliance.scan.arrays import Scan
from appliance.sim.heads import Head
from appliance.sim.noise import waves
from appliance.sim.scanner import Rig, Visit

# Wavelength and size, in mm, of the random shape added to each widened person.
WIDENING = ((160, 1.6), (75, 0.9), (38, 0.45), (20, 0.2))
FOREIGN, FOREIGN_SPREAD = ((90, 1.5), (40, 0.7)), 0.9
# Where soft tissue moves with an expression: centre (|x|, y) from the nose tip, and radius.
MUSCLES = (((0, -36), 24), ((38, -12), 22), ((28, -34), 18), ((30, 48), 16), ((32, 24), 13), ((16, -4), 9))


@dataclass(frozen=True)
class Model:
    """The front of a head model, with the mean nose tip at the origin. Modes are flat: (K, V * 3)."""

    mean: Floats
    faces: Ints
    identity: Floats
    expression: Floats
    presets: Floats
    bridge: int


@cache
def load(path: Path) -> Model:
    with np.load(path) as file:
        bridge, tip, _ = file["nose"]
        mean = (file["mean"] - file["mean"][tip]).astype(np.float32)
        front = (mean[:, 2] > -125) & (np.abs(mean[:, 1] - 5) < 125)
        number = np.cumsum(front, dtype=np.int32) - 1
        faces = number[file["faces"][front[file["faces"]].all(1)]]
        identity, expression = (file[name].astype(np.float32) for name in ("identity", "expression"))
        identity -= identity[:, [tip]]
        flat = [modes[:, front].reshape(len(modes), -1) for modes in (identity, expression)]
        return Model(mean[front], faces, flat[0], flat[1], file["presets"], int(number[bridge]))


def person(model: Model, rng: np.random.Generator, widened: bool) -> Floats:
    """Someone's face at rest."""
    weights = rng.standard_normal(len(model.identity), np.float32)
    rest = model.mean + (weights @ model.identity).reshape(-1, 3)
    if widened:
        rest *= rng.normal(1, (0.025, 0.025, 0.05)) * rng.normal(1, 0.02)
        nose = np.exp(-((rest[:, :1] / 20) ** 2) - ((rest[:, 1:2] - 6) / 24) ** 2)
        rest += nose * (rng.normal(0, 1.5, 3) * (0.3, 1, 1.7)).astype(np.float32)
        for wavelength_mm, size_mm in WIDENING:
            rest += size_mm * rng.uniform(0.3, 1.2) * nearly_symmetric(rng, rest, wavelength_mm, 0.3)
    return rest


def foreigner(model: Model, rest: Floats, rng: np.random.Generator) -> Floats:
    """`rest`, moved into a population that no model holds: narrower, with a shape that all of it shares."""
    shared = sum(size_mm * nearly_symmetric(rng, model.mean, length_mm, 0) for length_mm, size_mm in FOREIGN)
    return np.asarray(model.mean + FOREIGN_SPREAD * (rest - model.mean) + shared)


def on_the_day(model: Model, rest: Floats, rng: np.random.Generator, effort: float) -> Head:
    """That face on one visit. `effort` is the strength of its expression: 0 is calm, 1 is full."""
    units = len(model.expression)
    weights = rng.exponential(0.05, units) * (rng.random(units) < 0.3)
    if rng.random() < 0.2:  # eyes and mouth are never quite still
        weights[rng.choice(units, 2)] += rng.uniform(0, 0.3, 2)
    if rng.random() < 0.75:
        weights += effort * model.presets[rng.integers(len(model.presets))] * rng.uniform(0.6, 1.4, units)
    else:
        weights += effort * rng.uniform(0, 0.6, len(model.presets)) ** 2 @ model.presets
        weights += effort * rng.uniform(0.2, 0.9, units) * (rng.random(units) < 0.08)
    motion = (weights.astype(np.float32) @ model.expression).reshape(-1, 3)
    if effort:
        motion *= 1 + 0.3 * waves(rng, rest, rng.uniform(50, 120))
        motion += effort * rng.uniform(0, 1.3) * _softness(rest) * nearly_symmetric(rng, rest, 55, 0.4)
    firm = np.clip(np.linalg.norm(rest - (0, 18, -10), axis=1, keepdims=True) / 55, 0.4, 1)
    drift = rng.uniform(0.15, 0.5) * waves(rng, rest, rng.uniform(70, 160)) + 0.06 * waves(rng, rest, 35)
    vertices = (rest + motion + firm * drift).astype(np.float32)
    return Head(Scan(vertices, model.faces.astype(np.int32)), vertices[model.bridge])


def any_rig(rng: np.random.Generator, noisy: bool) -> Rig:
    """From clinical rigs to phones, and from dense to coarse meshes. Only the face is in view, for speed."""
    noise_mm = rng.uniform(0.4, 1.3) if noisy else rng.uniform(0.05, 0.45)
    return Rig(
        wraps=rng.random() < (0.15 if noisy else 0.8),
        pitch_mm=rng.uniform(2, 4) if rng.random() < 0.12 else rng.uniform(1.2, 1.9),
        noise_mm=noise_mm,
        grain_mm=rng.uniform(1.5, 4.5),
        warp_mm=noise_mm * rng.uniform(0.2, 0.9),
        holes=rng.uniform(0, 0.15) ** 2,
        spikes=rng.uniform(0, 0.05) ** 2,
        view_mm=(105, 108),
    )


def any_visit(rng: np.random.Generator, enrolling: bool, bare: bool) -> Visit:
    yaw, pitch, roll = np.clip(rng.normal(size=3), -2.6, 2.6) * (13, 10, 7) * (0.4 if enrolling else 1)
    tip_mm = rng.normal(0, 30), rng.normal(0, 50), -rng.uniform(280, 650)
    if bare:
        return Visit((yaw, pitch, roll), rng.uniform(45, 95), tip_mm=tip_mm)
    hairline_mm = rng.uniform(8, 40) if rng.random() < 0.17 else rng.uniform(40, 95)
    return Visit((yaw, pitch, roll), hairline_mm, rng.random() < 0.17, rng.random() < 0.04, tip_mm)


def nearly_symmetric(rng: np.random.Generator, points: Floats, wavelength_mm: float, skew: float) -> Floats:
    folded = points.copy()
    folded[:, 0] = np.hypot(points[:, 0], 4)  # rounded, to leave no crease down the middle
    field = waves(rng, folded, wavelength_mm)
    field[:, 0] *= np.tanh(points[:, 0] / 10)
    return field + np.float32(skew) * waves(rng, points, wavelength_mm)


def _softness(points: Floats) -> Floats:
    x, y = np.abs(points[:, 0]), points[:, 1]
    near = [np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * radius**2)) for (cx, cy), radius in MUSCLES]
    return np.asarray(np.max(near, axis=0)[:, None])
