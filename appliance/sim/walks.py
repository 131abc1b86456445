"""Simulated people step up to a simulated depth camera."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from appliance.camera.frames import DepthFrame
from appliance.camera.recording import FRAMES_PER_S
from appliance.recognition.compiled import Floats
from appliance.recognition.face.pose import moved
from appliance.scan.arrays import Scan
from appliance.sim import shapes
from appliance.sim.heads import Head
from appliance.sim.noise import waves
from appliance.sim.scanner import Visit
from appliance.sim.stereo import StereoCamera


@dataclass(frozen=True)
class Walk:
    """A simulated approach: someone slows to a stop, as `stand` says, and stays there."""

    stand: Visit = Visit(tip_mm=(0, 0, -480))  # noqa: RUF009
    from_mm: tuple[float, float, float] = (0, 0, -150)  # where they begin, from there
    moving_s: float = 0.7
    standing_s: float = 0.3
    sweep_deg: float = 0.0  # they turn their head by this much to each side and back, every three seconds

    def poses(self, rng: np.random.Generator, frames_per_s: float = FRAMES_PER_S) -> Iterator[Floats]:
        """From the head's frame to the camera's axes, for each frame."""
        sway_deg = rng.normal(0, 2.5, 3)
        for time_s in np.arange(0, self.moving_s + self.standing_s - 1e-6, 1 / frames_per_s):
            left = max(1 - time_s / self.moving_s, 0) if self.moving_s else 0
            turn_deg = np.add(self.stand.turn_deg, left * sway_deg) + rng.normal(0, 0.15, 3)
            turn_deg[0] -= self.sweep_deg * np.cos(2 * np.pi * time_s / 3)
            tip_mm = np.add(self.stand.tip_mm, left**2 * np.array(self.from_mm)) + rng.normal(0, 0.5, 3)
            yield replace(self.stand, turn_deg=tuple(turn_deg), tip_mm=tuple(tip_mm)).pose


def dressed(head: Head, visit: Visit, rng: np.random.Generator) -> Scan:
    """The head with hair, and with the visit's glasses and obstacle."""
    vertices, bridge = head.mesh.vertices, head.bridge
    x, y, _ = vertices.T
    edge_mm = bridge[1] + visit.hairline_mm + rng.normal(0, 0.2) * x - rng.uniform(0, 0.005) * x**2
    strands_mm = rng.uniform(3, 15) + rng.uniform(0.3, 3) * waves(rng, vertices, rng.uniform(12, 40), 1)[:, 0]
    outwards = vertices - np.array((0, 10, -95), np.float32)
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    hair = (outwards * (np.clip((y - edge_mm) / 5, 0, 1) * np.maximum(strands_mm, 0.5))[:, None]).astype(
        np.float32
    )
    parts = [shapes.glasses(rng, bridge)] if visit.glasses else []
    parts += [shapes.obstacle(rng)] if visit.obstacle else []
    return shapes.joined(Scan(vertices + hair, head.mesh.faces), *parts)


def placed(scene: Scan, pose: Floats) -> Scan:
    return Scan(moved(scene.vertices, pose).astype(np.float32), scene.faces)


def film(
    head: Head,
    rng: np.random.Generator,
    walk: Walk | None = None,
    camera: StereoCamera | None = None,
    begun_s: float = 0.0,
    frames_per_s: float = FRAMES_PER_S,
) -> Iterator[DepthFrame]:
    """The frames of one walk."""
    walk, camera = walk or Walk(), camera or StereoCamera()
    scene = shapes.joined(dressed(head, walk.stand, rng), shapes.body())
    for number, pose in enumerate(walk.poses(rng, frames_per_s)):
        yield camera.frame(placed(scene, pose), rng, begun_s + number / frames_per_s)
