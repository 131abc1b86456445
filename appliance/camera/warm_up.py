"""Loading the compiled geometry before the first person comes, whose scan would otherwise be late."""

import numpy as np

from appliance.camera.frames import DepthFrame, Intrinsics
from appliance.camera.playback import one_scan
from appliance.recognition.face import grid
from appliance.recognition.recogniser import Recogniser

_DISTANCE_MM = 800.0
_BORDER_PX = 20


def warm_up(recogniser: Recogniser) -> None:
    """With frames of the average face."""
    atlas = recogniser.atlas
    heights = grid.refined(atlas.depth(np.zeros(len(atlas.modes))))
    depth = np.pad(np.where(atlas.fine_footprint, _DISTANCE_MM - heights, 0)[::-1], _BORDER_PX)
    focal_px = (_DISTANCE_MM - heights[atlas.fine_footprint].mean()) / grid.FINE_MM
    lens = Intrinsics(focal_px, focal_px, depth.shape[1] / 2, depth.shape[0] / 2)
    frames = (DepthFrame((10 * depth).astype(np.uint16), lens, number / 10, 0.1) for number in range(3))
    recogniser.describe(one_scan(frames, recogniser))
