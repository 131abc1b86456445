"""Symmetry, forehead and cheek profiles, and the distance between two faces' (Zhang et al. 2005, section 4).

Everything is in the paper's frame, the FICS. There the symmetry profile lies in x = 0 and the other two
in planes of constant y, so each is a polyline in two dimensions, with NaN where no skin showed.
"""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Ints, Mask, kernel
from appliance.recognition.face.find import Face
from appliance.recognition.face.grid import BOTTOM_MM, FINE_MM, LEFT_MM, depth_at
from appliance.recognition.face.nose import intrinsic_frame
from appliance.recognition.face.pose import inverse, moved, place, rows_of
from appliance.recognition.match.polyline import align, polyline_distance

OFFSET_MM = 30  # along the symmetry profile from the bridge, up to the forehead and down to the cheeks
STEP_MM = 2
# Steps kept under and over the nose tip, and to each side. Lips and chin move too much to be of use.
BELOW, ABOVE, ACROSS = 8, 48, 26
ALIGNED_MM = (8, 50)  # from this far above P_NL to this far above P_NB: the nose alone leaves the tilt unsure
SFC = np.dtype(
    [
        ("symmetry", "<f4", (BELOW + 1 + ABOVE, 2)),  # (y, z)
        ("nose", "<i4", 2),  # the range of its points on which it is aligned
        ("levels", "<f4", 2),  # the y of the forehead's plane and of the cheeks'
        ("across", "<f4", (2, 2 * ACROSS + 1)),  # their z, at even steps of x, from the symmetry profile's
    ]
)


@dataclass(frozen=True)
class ProfileModel:
    """The learned weights of the three profile distances."""

    weights: Floats  # (3,) of eq. 20, in the order symmetry, forehead, cheek
    typical_mm: Floats  # (3,) between strangers

    def weighted(self, distances_mm: Floats) -> Floats:
        """Eq. 20, for (..., 3). A profile that was hidden is taken to agree as well as the others do."""
        shown = ~np.isnan(distances_mm)
        total = np.where(shown, distances_mm, 0) @ self.weights
        shares = self.weights * self.typical_mm
        return np.asarray(np.where(shown.any(-1), total / (shown @ shares + 1e-9), 1.0) * shares.sum())


def sfc_of(face: Face) -> np.ndarray:
    """One record of type `SFC`."""
    frame = intrinsic_frame(face.profile, face.nose, face.plane)
    profile = moved(face.profile, frame)[:, 1:]
    at = face.nose.sharpest + STEP_MM * np.arange(-BELOW, ABOVE + 1)
    on = np.clip(at, 0, len(profile) - 1)
    columns, rows = ((face.profile[on, :2] - (LEFT_MM, BOTTOM_MM)) // FINE_MM).astype(int).T
    sfc = np.zeros((), SFC)
    sfc["symmetry"] = np.where(((at == on) & face.skin[rows, columns])[:, None], profile[on], np.nan)
    sfc["nose"] = np.searchsorted(at, np.add((face.nose.base, face.nose.bridge), ALIGNED_MM))
    sfc["levels"] = profile[
        [min(face.nose.bridge + OFFSET_MM, len(profile) - 1), face.nose.bridge - OFFSET_MM], 0
    ]
    for i, level in enumerate(sfc["levels"]):
        sfc["across"][i] = _cut(face.whole, face.skin, inverse(frame), float(level))
    return sfc


def profile_distances(face: Face, sfc: np.ndarray, others: np.ndarray) -> Floats:
    """E_S, E_F and E_C (N, 3) from a face and its record to N `others`; NaN where two overlap too little."""
    to_face = inverse(intrinsic_frame(face.profile, face.nose, face.plane))
    # Always copied: a view of one record would be read-only, and the kernel would be compiled again for it.
    theirs = (others[name].copy() for name in ("symmetry", "levels", "across"))
    return _distances(face.whole, face.skin, to_face, sfc["symmetry"], sfc["nose"], *theirs)


@kernel
def _distances(
    depth: Floats,
    skin: Mask,
    to_face: Floats,
    ours: Floats,
    nose: Ints,
    theirs: Floats,
    levels: Floats,
    across: Floats,
) -> Floats:
    distances = np.empty((len(theirs), 3))
    for n in range(len(theirs)):
        cos, sin, dy, dz = align(ours[nose[0] : nose[1]], theirs[n], nose[0])
        aligned, back = np.empty_like(ours), to_face.copy()
        for i in range(len(ours)):
            aligned[i, 0], aligned[i, 1] = (
                cos * ours[i, 0] - sin * ours[i, 1] + dy,
                sin * ours[i, 0] + cos * ours[i, 1] + dz,
            )
        distances[n, 0] = polyline_distance(aligned, theirs[n])
        for k in range(3):  # `to_face` after undoing the alignment
            back[k, 1], back[k, 2] = (
                cos * to_face[k, 1] - sin * to_face[k, 2],
                sin * to_face[k, 1] + cos * to_face[k, 2],
            )
            back[k, 3] -= back[k, 1] * dy + back[k, 2] * dz
        for i in range(2):  # the probe is cut again, with the other face's planes
            cut = _cut(depth, skin, back, float(levels[n, i]))
            distances[n, 1 + i] = polyline_distance(_with_x(cut), _with_x(across[n, i]))
    return distances


@kernel
def _cut(depth: Floats, skin: Mask, to_face: Floats, y: float) -> Floats:
    """The transverse profile at height `y`, moved along z to pass through 0 at the symmetry plane."""
    cut = np.full(2 * ACROSS + 1, np.nan, np.float32)
    middle, rows = 0.0, rows_of(to_face)
    for side in (-1, 1):
        z = middle
        for step in range(ACROSS + 1):
            px = py = gap = 0.0
            for _ in range(8):  # Newton's method, from the point before
                px, py, pz = place(rows, float(side * step * STEP_MM), y, z)
                surface, slope_x, slope_y = depth_at(depth, px, py)
                gap = pz - surface
                if not abs(gap) > 0.02:
                    break
                z -= gap / min(to_face[2, 2] - slope_x * to_face[0, 2] - slope_y * to_face[1, 2], -0.4)
            if np.isnan(gap):
                break
            middle = z if step == 0 else middle
            if abs(gap) < 0.3 and skin[int((py - BOTTOM_MM) / FINE_MM), int((px - LEFT_MM) / FINE_MM)]:
                cut[ACROSS + side * step] = z - middle
    return cut


@kernel
def _with_x(cut: Floats) -> Floats:
    points = np.empty((len(cut), 2), np.float32)
    for i in range(len(cut)):
        points[i, 0], points[i, 1] = (i - ACROSS) * STEP_MM, cut[i]
    return points
