"""Plain meshes that stand around a simulated head, in its frame: nose tip at the origin, y up, z forward."""

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face.surface import mesh_of
from appliance.scan.arrays import Scan


def joined(*parts: Scan) -> Scan:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
    return Scan(np.concatenate([part.vertices for part in parts]), np.concatenate(faces).astype(np.int32))


def ellipsoid(centre: Floats | tuple[float, ...], radii: tuple[float, ...]) -> Scan:
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 40), np.linspace(0, np.pi, 20))
    ball = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], -1)
    return mesh_of(ball * radii + centre)


def body() -> Scan:
    return joined(ellipsoid((0, -110, -105), (58, 110, 58)), ellipsoid((0, -270, -130), (215, 130, 110)))


def glasses(rng: np.random.Generator, bridge: Floats) -> Scan:
    """Frames from round to square and from wire to heavy; one pair in five has lenses that show."""
    half_width, half_height, thick = rng.uniform(21, 28), rng.uniform(13, 24), rng.uniform(0.9, 3.2)
    squareness, wrap, drop, clear = (
        rng.uniform(0.55, 1),
        rng.uniform(0, 0.003),
        *rng.uniform((0, 3), (10, 11)),
    )
    around, across = np.meshgrid(np.linspace(0, 2 * np.pi, 40), np.linspace(0, 2 * np.pi, 9))
    ring = np.stack([np.cos(around), np.sin(around)], -1)
    outline = np.sign(ring) * np.abs(ring) ** squareness * (half_width, half_height)
    shapes = [np.dstack([outline + thick * ring * np.cos(across)[..., None], thick * np.sin(across)])]
    if rng.random() < 0.2:
        shapes.append(np.dstack([outline * across[..., None] / (2 * np.pi), np.zeros_like(across)]))
    parts = [ellipsoid(bridge + np.array([0, 0, clear]), (12, thick, thick))]
    for side in (-1, 1):
        for shape in shapes:
            points = shape + np.array([side * (half_width + 8), -drop, clear])
            points[..., 2] -= wrap * points[..., 0] ** 2
            parts.append(mesh_of(points + bridge))
    return joined(*parts)


def obstacle(rng: np.random.Generator) -> Scan:
    """A scarf over the chin, or a hand by the cheek."""
    if rng.random() < 0.5:
        return ellipsoid((0, -rng.uniform(75, 105), -55), (75, 55, rng.uniform(55, 70)))
    side = rng.choice([-1, 1])
    return ellipsoid((side * rng.uniform(45, 70), rng.uniform(-70, 10), -25), (24, rng.uniform(30, 50), 18))
