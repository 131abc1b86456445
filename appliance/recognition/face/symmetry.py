"""The symmetry plane and the profile that it cuts (Zhang et al. 2005, section 2)."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Mask, kernel
from appliance.recognition.face import grid, icp
from appliance.recognition.face.pose import moved

SKIRT_MM = 3.0  # the paper's ten rings would leave little of a face that has holes
SAMPLES = 450  # the paper draws 300 at random; an even stride gives the same answer every time
_ROUNDS = np.array([(doubt_mm, 99) for doubt_mm in (4, 1.5, 0.8, 0.5, 0.5)])


@dataclass(frozen=True)
class Plane:
    """A plane: the points p with `normal` . p = `offset`. The normal points along +x."""

    normal: Floats
    offset: float


def symmetry_plane(whole: Floats, skin: Mask, footprint: Mask) -> Plane:
    """Mirror the face, register the mirror image on it, and fit the plane midway between the two.

    `whole` is the fine map with its gaps filled, `skin` the cells that were measured.
    """
    start = pca_plane(grid.points_of(whole, footprint)[::7])
    points = grid.points_of(whole, skin & ~mark_skirt(skin))
    if len(points) < SAMPLES // 10:
        return start
    points = points[:: max(len(points) // SAMPLES, 1)]
    mirrored = points - 2 * np.outer(points @ start.normal - start.offset, start.normal).astype(np.float32)
    pose = np.eye(3, 4)
    icp.fit(mirrored, pose, icp.rigid(whole, 0.5, skin.astype(np.float32)), _ROUNDS)
    return pca_plane((moved(mirrored, pose) + points) / 2)  # eq. 7


def pca_plane(points: Floats) -> Plane:
    """The principal plane of `points` that lies most nearly across x (eq. 1).

    The paper takes the middle axis, which assumes a crop that is taller than it is wide.
    """
    centre = points.mean(0, dtype=np.float64)
    offsets = points - centre
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    normal = axes[:, np.abs(axes[0]).argmax()]
    normal = normal * np.sign(normal[0])
    return Plane(normal, float(normal @ centre))


def mark_skirt(skin: Mask) -> Mask:
    """MarkSkirt (eq. 5): the cells near the boundary, of which the rims of holes are part."""
    return skin & grid.widen(~skin, SKIRT_MM)


def symmetry_profile(depth: Floats, plane: Plane) -> Floats:
    """Where the plane meets a fine map without gaps: points (N, 3) from chin to forehead, 1 mm apart."""
    return evenly_spaced(_cut(depth, plane.normal, plane.offset), 1.0)


@kernel
def _cut(depth: Floats, normal: Floats, offset: float) -> Floats:
    points = np.empty((depth.shape[0] - 2, 3))
    for i in range(len(points)):
        x, y, z = 0.0, grid.BOTTOM_MM + (i + 1.5) * grid.FINE_MM, 0.0
        for _ in range(3):  # the plane is nearly edge-on to the map, so this settles at once
            x = min(max((offset - normal[1] * y - normal[2] * z) / normal[0], -30.0), 30.0)
            z = grid.depth_at(depth, x, y)[0]
        points[i, 0], points[i, 1], points[i, 2] = x, y, z
    return points


def evenly_spaced(polyline: Floats, step_mm: float) -> Floats:
    """Resample a polyline (N, D) by arc length."""
    steps = np.diff(polyline, axis=0)
    along = np.concatenate([[0], np.cumsum(np.sqrt((steps * steps).sum(1)))])
    marks = np.arange(0, along[-1], step_mm)
    return np.stack([np.interp(marks, along, column) for column in polyline.T], axis=1)
