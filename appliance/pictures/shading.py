"""Shading of a depth map, as a matte surface under one light."""

import numpy as np

from appliance.recognition.compiled import Floats

_LIGHT = np.array([-0.35, 0.45, 0.82])  # from above and to one side, which shows shape best
_AMBIENT = 0.18


def shaded(depth: Floats, pitch_mm: float) -> Floats:
    """Brightness from 0 to 1 for each cell, with rows running up; NaN where depth is missing."""
    slope_y, slope_x = np.gradient(depth, pitch_mm)
    facing = (_LIGHT[2] - slope_x * _LIGHT[0] - slope_y * _LIGHT[1]) / np.sqrt(1 + slope_x**2 + slope_y**2)
    return np.asarray(_AMBIENT + (1 - _AMBIENT) * np.clip(facing / np.linalg.norm(_LIGHT), 0, 1))
