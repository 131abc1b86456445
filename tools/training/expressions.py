"""Movements of a face that a model's blend shapes lack, so that the matcher learns more than those shapes."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.scan.arrays import Scan
from appliance.sim.heads import Head
from tools.training.population import Model, nearly_symmetric, on_the_day

EFFORTS = (0.25, 1.5)
MODELS_SHARE = 0.7


@dataclass(frozen=True)
class Muscle:
    """On the side where x is positive, from the nose tip. The other side mirrors it."""

    centre_mm: tuple[float, float]
    radii_mm: tuple[float, float]
    pull_mm: tuple[float, float, float]  # at full effort
    reverses: bool = False  # it may as well move the other way


MUSCLES = {
    "cheek bulges": Muscle((40, -2), (18, 17), (1.5, 4, 6)),
    "cheek puffs": Muscle((42, -32), (20, 22), (4, 0, 3.5), reverses=True),
    "fold fills": Muscle((24, 6), (10, 13), (0, 2.5, 3.5)),  # the one beside the nose
    "nostril flares": Muscle((17, -4), (8, 9), (2.2, 2, -1)),
    "nose wrinkles": Muscle((10, 8), (16, 22), (0, 3.5, 1)),
    "nose dips": Muscle((0, -4), (12, 11), (0, -1.5, -1)),
    "brow rises": Muscle((26, 52), (28, 22), (0, 6, 0)),
    "brow knits": Muscle((16, 46), (18, 12), (-2.5, -3.5, 2)),
    "eye narrows": Muscle((32, 24), (16, 9), (-0.5, 2, 1.5)),
    "eye widens": Muscle((32, 34), (14, 6), (0, 2, -1)),
    "lip lifts": Muscle((12, -22), (20, 10), (1, 4, -1.5)),
    "mouth widens": Muscle((27, -33), (15, 13), (7, 5, -6)),
    "lips push out": Muscle((0, -34), (22, 13), (0, 0, 6), reverses=True),
    "jaw falls back": Muscle((0, -50), (45, 22), (0, -3, -6)),
    "chin drops": Muscle((0, -70), (50, 26), (0, -10, -6)),
}
_SNARL = ("fold fills", "nostril flares", "eye narrows", "lip lifts")
# The muscles that pull together in a smile, disgust, surprise, a puff and a frown, with how often each comes.
TOGETHER = {
    (*_SNARL, "cheek bulges", "nose dips", "mouth widens", "jaw falls back"): 0.35,
    (*_SNARL, "nose wrinkles", "brow knits"): 0.25,
    ("brow rises", "eye widens", "chin drops", "jaw falls back"): 0.2,
    ("cheek puffs", "lips push out"): 0.1,
    ("brow knits", "eye narrows", "lips push out"): 0.1,
}


def any_expression(model: Model, rest: Floats, rng: np.random.Generator) -> Head:
    """Most are the model's own, with a few muscles added. The rest are made of muscles alone."""
    effort, is_models = rng.uniform(*EFFORTS), rng.random() < MODELS_SHARE
    if is_models:
        chances = dict.fromkeys(MUSCLES, rng.uniform(0, 0.25))
    else:
        together = list(TOGETHER)[rng.choice(len(TOGETHER), p=list(TOGETHER.values()))]
        chances = dict.fromkeys(MUSCLES, 0.12) | dict.fromkeys(together, 0.9)
    vertices = on_the_day(model, rest, rng, effort * is_models).mesh.vertices
    for name, chance in chances.items():
        if rng.random() < chance:
            vertices += effort * _pulled(MUSCLES[name], rest, rng)
    if not is_models or rng.random() < 0.4:  # skin that moves also bunches
        moved_mm = np.linalg.norm(vertices - rest, axis=1, keepdims=True).clip(0, 5)
        vertices += moved_mm * rng.uniform(0, 0.25) * nearly_symmetric(rng, rest, rng.uniform(22, 45), 0.3)
    if rng.random() < 0.2:
        vertices += _opened_mouth(rest, rng)
    return Head(Scan(vertices, model.faces), vertices[model.bridge])


def _pulled(muscle: Muscle, points: Floats, rng: np.random.Generator) -> Floats:
    """The motion (N, 3) of a face at rest. No two pulls are alike, nor the two sides of one."""
    x, y, z = points.T
    (cx, cy), (rx, ry) = rng.normal(muscle.centre_mm, 3), muscle.radii_mm * rng.uniform(0.7, 1.3, 2)
    side, apart = np.tanh(x / 6), ((np.hypot(x, 3) - cx) / rx) ** 2 + ((y - cy) / ry) ** 2
    strength = rng.uniform(-1 if muscle.reverses else 0.2, 1.2) * (1 + rng.normal(0, 0.2) * side)
    near = strength * np.exp(-0.5 * apart ** rng.uniform(1, 1.6)) * (z > -80)
    motion = np.outer(near, rng.normal(muscle.pull_mm, 0.25 * np.linalg.norm(muscle.pull_mm)))
    motion[:, 0] *= side
    return motion.astype(np.float32)


def _opened_mouth(points: Floats, rng: np.random.Generator) -> Floats:
    """The motion that sinks the mouth: a little, to the teeth, or as far as a hole."""
    x, y, z = points.T
    half_width, half_height = rng.uniform(14, 32), rng.uniform(3, 14)
    inside = (x / half_width) ** 2 + ((y + 30 + half_height * rng.uniform(0.3, 1)) / half_height) ** 2
    depth_mm = rng.uniform(3, 9) if rng.random() < 0.6 else rng.uniform(15, 45)
    return np.outer(np.clip(3 * (1 - inside), 0, 1) * (z > -60), (0, 0, -depth_mm)).astype(np.float32)
