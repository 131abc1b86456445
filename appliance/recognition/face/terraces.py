"""Depth that was rounded to coarse steps, as a stereo camera without sub-pixel matching gives it.

Each step is smooth, so roughness falls again once the steps are wide. But all of them are parallel, and
little of a face slopes in any one way.
"""

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face.grid import FINE_MM

SPAN_CELLS = 2  # slopes are taken over 3 mm, which evens out depth that was rounded to 1 mm
SLOPE_BIN = 0.08  # slopes in neighbouring bins count as parallel: they are within about 5 degrees
BINS = 40  # enough for a scanner that stands 58 degrees to one side


@kernel
def terraced_share(depth: Floats) -> float:
    """The greatest share of a fine depth map's known cells that are parallel to each other."""
    counts, known = np.zeros((BINS, BINS), np.int32), 0
    bins_per_mm = 1 / (SPAN_CELLS * FINE_MM * SLOPE_BIN)
    for row in range(depth.shape[0] - SPAN_CELLS):
        for column in range(depth.shape[1] - SPAN_CELLS):
            across = (depth[row, column + SPAN_CELLS] - depth[row, column]) * bins_per_mm + BINS / 2
            up = (depth[row + SPAN_CELLS, column] - depth[row, column]) * bins_per_mm + BINS / 2
            known += not np.isnan(across + up)
            if 0 <= across < BINS and 0 <= up < BINS:
                counts[int(up), int(across)] += 1
    most = 0
    for i in range(BINS - 1):
        for j in range(BINS - 1):
            most = max(most, counts[i, j] + counts[i + 1, j] + counts[i, j + 1] + counts[i + 1, j + 1])
    return most / max(known, 1)
