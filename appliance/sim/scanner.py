"""A simulated scanner: it stands at the origin and looks down -z, with y up."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.face.resample import rasterise
from appliance.recognition.face.surface import mesh_of
from appliance.scan.arrays import Scan
from appliance.sim import shapes
from appliance.sim.heads import Head
from appliance.sim.noise import blotches, waves


@dataclass(frozen=True)
class Rig:
    """A kind of scanner. The defaults are a stereo rig at a door."""

    wraps: bool = True  # several cameras, merged into one sheet around the head; else one view
    pitch_mm: float = 1.3
    noise_mm: float = 0.25
    grain_mm: float = 2.5  # the radius over which the noise is alike
    warp_mm: float = 0.15  # broad error of calibration
    holes: float = 0.005  # share of the skin that returns nothing; eyes and hair lose far more
    spikes: float = 0.001
    view_mm: tuple[float, float] = (190, 205)  # half the width and half the height of what it sees


@dataclass(frozen=True)
class Visit:
    """How someone stands, and what is in the way."""

    turn_deg: tuple[float, float, float] = (0, 0, 0)  # yaw, pitch and roll
    hairline_mm: float = 65  # above the bridge of the nose
    glasses: bool = False
    obstacle: bool = False
    tip_mm: tuple[float, float, float] = (0, 0, -500)

    @property
    def pose(self) -> Floats:
        """From the head's frame to the scanner's axes."""
        return np.column_stack(
            [Rotation.from_euler("yxz", self.turn_deg, degrees=True).as_matrix(), self.tip_mm]
        )


def scan_head(
    head: Head, rng: np.random.Generator, rig: Rig | None = None, visit: Visit | None = None
) -> Scan:
    """One raw scan, with hair, neck and shoulders. Without a `visit`, the head is turned a little."""
    rig = rig or Rig()
    if visit is None:
        yaw, pitch, roll = rng.normal(0, (6, 4, 3))
        visit = Visit((yaw, pitch, roll), tip_mm=(rng.normal(0, 25), rng.normal(0, 40), rng.normal(-500, 50)))
    parts = [head.mesh, shapes.body()]
    parts += [shapes.glasses(rng, head.bridge)] if visit.glasses else []
    parts += [shapes.obstacle(rng)] if visit.obstacle else []
    pose, tip = visit.pose, np.array(visit.tip_mm, np.float32)

    points, sight = _look(shapes.joined(*parts), pose, rig)
    own = moved(points, inverse(pose))
    hair = _hair(rng, own, head.bridge[1] + visit.hairline_mm, rig)
    eyes = (np.abs(np.abs(own[..., 0]) - 32) < 15) & (np.abs(own[..., 1] - head.bridge[1]) < 14)
    lost = _lost(rng, points, eyes, hair > 0, rig)
    points += sight * (_error(rng, eyes, rig) - hair)[..., None]
    points[lost] = np.nan
    points = (points - tip) * rng.normal(1, 0.001 + 0.005 * rig.warp_mm, 3) + tip
    return mesh_of(points, longest_mm=6 + 2 * rig.pitch_mm)


def photograph(rng: np.random.Generator) -> Scan:
    """An A4 print, bent about a slanted line as if held in two hands."""
    x, y = np.meshgrid(np.arange(-105, 105, 1.5), np.arange(-148, 148, 1.5))
    slant = rng.normal(0, 0.15)
    z = -((x * np.cos(slant) + y * np.sin(slant)) ** 2) / rng.uniform(250, 700)
    return mesh_of(np.dstack([x, y, z - 500 + rng.normal(0, 0.2, x.shape)]))


def _look(scene: Scan, pose: Floats, rig: Rig) -> tuple[Floats, Floats]:
    """The nearest point along each line of sight (NaN where there is none), and the lines' directions."""
    across, up = rig.view_mm
    # A wide view takes in the shoulders.
    first = np.array([-across, -up + min(15, 120 - up / 1.2)], np.float32)
    columns, rows = (np.arange(0, 2 * half, rig.pitch_mm, dtype=np.float32) for half in rig.view_mm)
    u, v = np.meshgrid(columns + first[0], rows + first[1])
    x, y, z = moved(scene.vertices, pose).T
    tip_x, tip_y, tip_z = pose[:, 3].astype(np.float32)
    if rig.wraps:  # lines of sight meet on an upright axis behind the nose
        radius = 125
        start = np.dstack([np.full_like(u, tip_x), v + tip_y, np.full_like(u, tip_z - radius)])
        sight = -np.dstack([np.sin(u / radius), np.zeros_like(u), np.cos(u / radius)])
        x, z = x - tip_x, z - tip_z + radius
        seen = np.column_stack([radius * np.arctan2(x, z), y - tip_y, np.hypot(x, z)])
    else:
        start = np.zeros(3, np.float32)
        sight = np.dstack([u + tip_x, v + tip_y, np.full_like(u, tip_z)]) / -tip_z
        seen = np.column_stack([x * tip_z / z - tip_x, y * tip_z / z - tip_y, z])
    seen[:, :2] = (seen[:, :2] - first) / rig.pitch_mm
    nearness = rasterise(seen.astype(np.float32), scene.faces, len(rows), len(columns), 150 / rig.pitch_mm)
    return start - sight * nearness[..., None], sight


def _hair(rng: np.random.Generator, own: Floats, hairline_mm: float, rig: Rig) -> Floats:
    """How thick the hair lies on each sample: sleek or ragged, with a slanted, arched or parted edge."""
    x, y, z = np.moveaxis(own, -1, 0)
    edge = hairline_mm + rng.normal(0, 0.2) * x - rng.uniform(0, 0.006) * x**2
    edge += rng.uniform(0, 5) * blotches(rng, x.shape, rng.uniform(3, 10) / rig.pitch_mm)
    inside_mm = np.maximum(y - edge, np.minimum(-z - rng.uniform(85, 115), y + 10))
    strands = rng.uniform(0.2, 3) * blotches(rng, x.shape, rng.uniform(1.5, 6) / rig.pitch_mm)
    thickness = np.maximum(rng.uniform(3, 16) + strands, 0.5)
    return np.asarray(np.nan_to_num(thickness * np.clip(inside_mm / rng.uniform(0.5, 6), 0, 1)))


def _lost(rng: np.random.Generator, points: Floats, eyes: Mask, hair: Mask, rig: Rig) -> Mask:
    """Samples that return nothing: patches at random, and surfaces that every camera sees edge-on."""
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9
    pods = np.radians([-32, 32] if rig.wraps else [0])
    facing = np.abs(normals @ np.stack([np.sin(pods), 0 * pods, np.cos(pods)])).max(-1)
    shares = np.clip([rig.holes * rng.uniform(0, 70), rig.holes * rng.uniform(0, 30), rig.holes], 0, 0.6)
    patches = blotches(rng, eyes.shape, rng.uniform(2, 5) / rig.pitch_mm)
    limits = np.quantile(patches.ravel()[::7], 1 - shares)
    return np.asarray(
        (facing < rng.uniform(0.1, 0.3)) | (patches > np.select([hair, eyes], limits[:2], limits[2]))
    )


def _error(rng: np.random.Generator, eyes: Mask, rig: Rig) -> Floats:
    """Error along each line of sight: white and grainy noise, a broad warp, and spikes, most on the eyes."""
    white = rng.standard_normal(eyes.shape, np.float32)
    mix = rng.uniform(0.5, 1.4)
    error = rig.noise_mm * (
        np.cos(mix) * white + np.sin(mix) * blotches(rng, eyes.shape, rig.grain_mm / rig.pitch_mm)
    )
    cells = np.indices((*eyes.shape, 1), np.float32).reshape(3, -1).T * rig.pitch_mm
    error += rig.warp_mm * waves(rng, cells, rng.uniform(60, 250), 1).reshape(eyes.shape)
    spiked = rng.random(eyes.shape) < rig.spikes * np.where(eyes, 20, 1)
    return np.asarray(error + spiked * white * 5)
