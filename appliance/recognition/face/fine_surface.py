"""A posed face's surface on the fine grid, with its skin told from what covers it."""

from dataclasses import dataclass

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.cover import Skin, find_skin
from appliance.recognition.face.posed import Posed
from appliance.recognition.face.resample import resample


@dataclass(frozen=True)
class FineSurface:
    """A posed face resampled on the fine grid, with its skin mask."""

    posed: Posed
    guide: Floats  # the fitted face
    height: Floats  # of the scan above `guide`; NaN where it was missing
    skin: Skin
    depth: Floats  # the skin as it was measured; NaN where it was missing or covered


def fine_surface(posed: Posed, atlas: Atlas) -> FineSurface:
    guide = grid.refined(atlas.depth(posed.weights))
    height = resample(posed.near, posed.correction, guide) - guide
    skin = find_skin(height, atlas)
    return FineSurface(posed, guide, height, skin, np.where(skin.where, guide + height, np.float32(np.nan)))
