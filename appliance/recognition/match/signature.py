"""Integral-invariant signatures of iso-geodesic curves (Feng et al. 2007, section 3)."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face import grid
from appliance.recognition.face.find import Face
from appliance.recognition.match.geodesic import RAYS, geodesic_distance, level_curves

RADII_MM = np.linspace(3.75, 75, 20)  # out to the corners of the eyes
# How far each curve is followed on either side of the nose's ridge, in radii: short of the mouth.
HALF_LENGTHS = np.interp(RADII_MM, (15, 35, 75), (2.8, 2.2, 1.8))
# A window is about a quarter of a ring; I2 of a shorter one is lost in noise.
POINTS, WINDOW, STRIDE = 49, 16, 2
WINDOWS = (POINTS - 1 - WINDOW) // STRIDE + 1
MOUTH_HALF_WIDTH_MM, MOUTH_BELOW_NOSE_MM = 30.0, (9.0, 50.0)


@dataclass(frozen=True)
class SignatureModel:
    """A learned projection of signatures.

    A raw cosine sees only what all faces share. This removes their mean, and evens out visits.
    """

    mean: Floats  # (curves * WINDOWS * 2,)
    projection: Floats  # (that many, D)

    def direction(self, signature: Floats) -> Floats:
        """A unit vector, so that cosine similarity is a dot product. Missing windows count as average."""
        offsets = signature.ravel() - self.mean
        vector = np.where(np.isnan(offsets), 0, offsets).astype(np.float32) @ self.projection
        return np.asarray(vector / np.linalg.norm(vector))


def iso_geodesic_curves(face: Face) -> Floats:
    """The 20 curves around the nose tip, with the mouth cut out so that opening it changes nothing."""
    tip, base = face.profile[face.nose.tip], face.profile[face.nose.base]
    x, y = grid.centres(grid.COARSE_MM)
    below = base[1] - y
    mouth = (
        (np.abs(x - base[0]) < MOUTH_HALF_WIDTH_MM)
        & (below > MOUTH_BELOW_NOSE_MM[0])
        & (below < MOUTH_BELOW_NOSE_MM[1])
    )
    surface = np.where(mouth, np.float32(np.nan), grid.coarsened(face.whole))
    distance = geodesic_distance(surface, tip, RADII_MM[-1] + 12)
    up = float(np.arctan2(-face.plane.normal[1], face.plane.normal[0]))
    return level_curves(distance, face.whole, tip, up, RADII_MM)


def signature_of(face: Face) -> Floats:
    """(curves, WINDOWS, 2): I1 and I2 of a window that slides along each curve, in mm; NaN past its end."""
    return _signatures(iso_geodesic_curves(face), RADII_MM * HALF_LENGTHS)


@kernel
def invariants(segment: Floats) -> tuple[float, float]:
    """I1, the chord, and I2, a signed volume, of a polyline (N, 3). This form of I2 is exact on polylines."""
    ax = ay = az = x = y = z = 0.0
    for k in range(1, len(segment)):
        nx, ny, nz = (
            segment[k, 0] - segment[0, 0],
            segment[k, 1] - segment[0, 1],
            segment[k, 2] - segment[0, 2],
        )
        ax, ay, az = ax + y * nz - z * ny, ay + z * nx - x * nz, az + x * ny - y * nx
        x, y, z = nx, ny, nz
    return np.sqrt(x * x + y * y + z * z), -(x * ax + y * ay + z * az)


@kernel
def _signatures(curves: Floats, half_lengths_mm: Floats) -> Floats:
    signatures = np.empty((len(curves), WINDOWS, 2))
    for c in range(len(curves)):
        points = _from_the_ridge(curves[c], half_lengths_mm[c])
        length_mm = 2 * half_lengths_mm[c] * WINDOW / (POINTS - 1)
        for w in range(WINDOWS):
            chord, volume = invariants(points[w * STRIDE : w * STRIDE + WINDOW + 1])
            signatures[c, w, 0], signatures[c, w, 1] = chord, volume / length_mm**2
    return signatures


@kernel
def _from_the_ridge(curve: Floats, half_length_mm: float) -> Floats:
    """Resample by arc length, each way from the symmetry plane.

    The paper starts at the least I1, which on a symmetric face jumps between the two sides.
    """
    points = np.full((POINTS, 3), np.nan)
    half = POINTS // 2
    for side in (-1, 1):
        done, along = 0, 0.0
        for ray in range(RAYS):
            a, b = curve[RAYS + side * ray], curve[RAYS + side * (ray + 1)]
            length = np.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2)
            while done <= half and done * half_length_mm / half < along + length:
                share = (done * half_length_mm / half - along) / length
                for axis in range(3):
                    points[half + side * done, axis] = a[axis] + share * (b[axis] - a[axis])
                done += 1
            along += length
    return points
