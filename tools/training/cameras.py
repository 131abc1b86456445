"""A visit to a simulated stereo camera, fused by the product's own code."""

from dataclasses import replace

import numpy as np

from appliance.camera.merging import merged
from appliance.camera.recording import FRAMES_PER_S
from appliance.camera.view import View
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.verdict import ANYWHERE
from appliance.scan.arrays import Scan
from appliance.sim.heads import Head
from appliance.sim.scanner import Visit
from appliance.sim.stereo import StereoCamera
from appliance.sim.walks import Walk, dressed, placed

FRAME_ERROR_MM = (0.3, 1.5)  # on a wall at the distance at which people stand


def any_camera(rng: np.random.Generator) -> StereoCamera:
    """From wide, coarse and noisy to narrow and fine. The picture holds only the head, for speed."""
    focal_px = rng.uniform(300, 680)
    window_px = int(rng.choice([3, 5, 7, 7, 9]))
    return StereoCamera(
        size=(int(1.1 * focal_px), int(1.2 * focal_px)),
        focal_px=focal_px,
        baseline_mm=rng.uniform(40, 80),
        window_px=window_px,
        noise_px=rng.uniform(0.035, 0.11),
        dot_px=float(rng.choice([0.7, 0.85, 1.0, 1.2, 1.5])),
        steps=int(rng.choice([8, 16, 32, 32])),
        locking=rng.uniform(0, 0.35),
        fattening=rng.uniform(0.15, 0.5),
        flying=rng.uniform(0, 0.7),
        specks=rng.uniform(0, 0.08) ** 2,
        depth_error=rng.normal(0, 0.003),
    )


def fused_visit(
    head: Head, visit: Visit, camera: StereoCamera, atlas: Atlas, rng: np.random.Generator, enrolling: bool
) -> Scan | None:
    """`None` if the camera found no face."""
    stand_mm = np.sqrt(rng.uniform(*FRAME_ERROR_MM) * camera.focal_px * camera.baseline_mm / camera.noise_px)
    stand_mm = np.clip(stand_mm, 300, min(1.5 * camera.focal_px, 750))
    count = int(rng.integers(4, 10) if enrolling else rng.integers(2, 8))
    walk = Walk(
        replace(visit, tip_mm=(rng.normal(0, 20), rng.normal(0, 20), -stand_mm)),
        (*rng.normal(0, 10, 2), -rng.uniform(0, 0 if enrolling else 12 * count)),
        moving_s=count / FRAMES_PER_S,
        standing_s=0,
        sweep_deg=rng.uniform(0, 20) * enrolling,
    )
    scene, view = dressed(head, visit, rng), View(atlas, ANYWHERE)
    for number, pose in enumerate(walk.poses(rng)):
        view.see(camera.frame(placed(scene, pose), rng, number / FRAMES_PER_S))
    return merged(view.track, [], -np.inf)[0] if view.track else None
