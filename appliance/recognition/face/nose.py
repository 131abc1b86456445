"""The three essential points of the nose, and the frame that they set (Zhang et al. 2005, 3.3 and 4)."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.curvature import profile_curvature
from appliance.recognition.face.pose import pose_of
from appliance.recognition.face.symmetry import Plane

# Bounds on each search, in mm along the profile. Unbounded, lips or hair would win.
TIP_WITHIN, CAP, BASE_BETWEEN, BRIDGE_BETWEEN = 10.5, (-4, 16), (7, 30), (28, 64)
# The tip is the middle of a cap this deep: on a round nose, the very top wanders with the noise.
CAP_DEPTH_MM = 1.0


@dataclass(frozen=True)
class Nose:
    """The nose's landmarks, as indices into the symmetry profile."""

    tip: int  # the most protruding point with the head level
    sharpest: int  # P_NT, the point of greatest curvature, a little below the tip
    bridge: int  # P_NB
    base: int  # P_NL


def blue(mean_curvature: Floats, footprint: Mask) -> Mask:
    """The paper's "blue" region: the most convex third of the range, less the extreme 1% (eq. 11-12)."""
    values = np.sort(mean_curvature[footprint])
    low, high = values[len(values) // 100], values[-1 - len(values) // 100]
    return np.asarray(mean_curvature < low + (high - low) / 3)


def find_nose(profile: Floats, is_blue: Mask) -> Nose:
    """`profile` runs up in steps of 1 mm; `is_blue` is the coarse map from `blue`."""
    segment = np.flatnonzero(np.abs(profile[:, 1] + 0.5) < TIP_WITHIN)
    columns, rows = ((profile[segment, :2] - (grid.LEFT_MM, grid.BOTTOM_MM)) // grid.COARSE_MM).astype(int).T
    if is_blue[rows, columns].any():  # on a very flat nose, only the lips are convex enough
        segment = segment[is_blue[rows, columns]]
    curvature = profile_curvature(profile)
    sharpest = int(segment[curvature[segment].argmax()])  # eq. 16
    cap = np.arange(sharpest + CAP[0], sharpest + CAP[1])
    tip = round(np.average(cap, weights=np.exp((profile[cap, 2] - profile[cap, 2].max()) / CAP_DEPTH_MM)))
    below = curvature[sharpest - BASE_BETWEEN[1] : sharpest - BASE_BETWEEN[0]][::-1]
    dips = np.flatnonzero((below[:-1] < 0.5 * below.min()) & (below[:-1] <= below[1:]))
    base = sharpest - BASE_BETWEEN[0] - 1 - int(dips[0] if len(dips) else below.argmin())
    # The bridge is a broad hollow, so its curvature is read over a longer stretch than the tip's.
    above = np.convolve(curvature, np.hanning(15), "same")[sharpest + BRIDGE_BETWEEN[0] :]
    bridge = sharpest + BRIDGE_BETWEEN[0] + int(above[: BRIDGE_BETWEEN[1] - BRIDGE_BETWEEN[0]].argmin())
    return Nose(tip, sharpest, bridge, base)


def intrinsic_frame(profile: Floats, nose: Nose, plane: Plane) -> Floats:
    """The pose into the paper's FICS: origin at P_NT, y towards P_NB, z into the head."""
    y = profile[nose.bridge] - profile[nose.sharpest]
    y /= np.linalg.norm(y)
    x = -plane.normal  # where V_TB x V_TL points, without that product's noise
    z = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
    return pose_of(np.array([x, y, z]), profile[nose.sharpest])
