"""One candidate face, cropped and posed by fitting the full atlas to its outer surface."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid, icp
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.odds import FULL, log_odds, signs_of
from appliance.recognition.face.pose import chained
from appliance.recognition.face.resample import crop, resample
from appliance.scan.arrays import Scan

# Pose and shape are fitted together, so that an unusual face does not tilt the frame. The forehead
# comes in last, once the rest has said where it should be, so that a fringe does not either.
_ROUNDS = np.array([(1.5, 48), (0.8, 48), (0.5, 48), (0.25, 60), (0.15, 99), (0.05, 99), (0, 99)])


@dataclass(frozen=True)
class Posed:
    """A candidate face after the full fit: its pose, its shape and its odds."""

    pose: Floats  # from the scan's axes to the face's frame
    near: Scan  # the crop, still in the rough pose's frame
    correction: Floats  # from that frame to the face's
    weights: Floats  # of the atlas's modes
    signs: Floats
    odds: float  # the log of the odds that this is a face

    @property
    def agreement(self) -> float:
        """The share of the surface that lies on the fitted face."""
        return float(self.signs[1])


def pose_at(scan: Scan, rough_pose: Floats, atlas: Atlas) -> Posed:
    near, correction = crop(scan, rough_pose), np.eye(3, 4)
    outer = resample(near, correction, atlas.mean)
    points = grid.points_of(outer, np.isfinite(outer) & atlas.alternate_cells)
    weights, _, agreeing, total = icp.fit(points, correction, atlas.stages[FULL], _ROUNDS)
    signs = signs_of(weights, agreeing, total, float(atlas.core.sum()) / 2)
    odds = log_odds(signs, atlas.odds[FULL])
    return Posed(chained(rough_pose, correction), near, correction, weights, signs, odds)
