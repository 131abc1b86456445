"""Mean curvature of the surface, and curvature of the profile (Zhang et al. 2005, section 3)."""

from functools import cache

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face import grid

SURFACE_RADIUS_MM = 7.5
PROFILE_RADIUS_MM = 5


@cache
def _fits(size: int) -> tuple[Floats, Floats, Floats]:
    """Matrices for the mean, slope and second derivative of the best parabola around each cell of a line."""
    reach = int(SURFACE_RADIUS_MM / grid.COARSE_MM)
    fits = np.zeros((3, size, size), np.float32)
    for i in range(size):
        near = np.arange(max(i - reach, 0), min(i + reach + 1, size))
        _, slope, half_bend = np.linalg.pinv(np.vander((near - i) * grid.COARSE_MM, 3, increasing=True))
        fits[:, i, near] = np.full(len(near), 1 / len(near)), slope, 2 * half_bend
    return fits[0], fits[1], fits[2]


def mean_curvature(depth: Floats) -> Floats:
    """Per mm, for a coarse map without gaps; negative where the face bulges outwards.

    A least-squares paraboloid over a square window (eq. 8-10). It is fitted along z and not along
    each normal, so the slope terms of the general formula stay in.
    """
    (mean_y, slope_y, bend_y), (mean_x, slope_x, bend_x) = _fits(depth.shape[0]), _fits(depth.shape[1])
    level, rising = mean_y @ depth, slope_y @ depth
    p, q = level @ slope_x.T, rising @ mean_x.T
    r, s, t = level @ bend_x.T, rising @ slope_x.T, bend_y @ depth @ mean_x.T
    stretch = 1 + p * p + q * q
    return ((1 + q * q) * r - 2 * p * q * s + (1 + p * p) * t) / (2 * stretch * np.sqrt(stretch))


@kernel
def profile_curvature(profile: Floats) -> Floats:
    """Per mm, for an upward profile (N, 3) with points 1 mm apart; positive where it bulges (eq. 13-15)."""
    curvature = np.zeros(len(profile))
    reach = PROFILE_RADIUS_MM
    for i in range(reach, len(profile) - reach):
        ty, tz = profile[i + reach, 1] - profile[i - reach, 1], profile[i + reach, 2] - profile[i - reach, 2]
        ty, tz = ty / np.hypot(ty, tz), tz / np.hypot(ty, tz)
        t1 = t2 = t3 = t4 = f0 = f1 = f2 = 0.0
        for j in range(i - reach, i + reach + 1):
            y, z = profile[j, 1] - profile[i, 1], profile[j, 2] - profile[i, 2]
            t, f = y * ty + z * tz, y * tz - z * ty  # along the tangent, and into the head
            t1, t2, t3, t4, f0, f1, f2 = (
                t1 + t,
                t2 + t**2,
                t3 + t**3,
                t4 + t**4,
                f0 + f,
                f1 + f * t,
                f2 + f * t**2,
            )
        n = 2 * reach + 1  # eliminate the constant, then solve for the other two
        aa, ab, bb, af, bf = (
            t4 - t2 * t2 / n,
            t3 - t2 * t1 / n,
            t2 - t1 * t1 / n,
            f2 - t2 * f0 / n,
            f1 - t1 * f0 / n,
        )
        a, b = (af * bb - bf * ab) / (aa * bb - ab * ab), (bf * aa - af * ab) / (aa * bb - ab * ab)
        curvature[i] = 2 * a / (1 + b * b) ** 1.5
    return curvature
