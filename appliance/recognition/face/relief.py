"""Whether there is a face around the nose: eye sockets, brows, cheeks and lips.

The odds of a fit rest mostly on the nose, so a bent sheet with a ridge or a wedge on it can earn them.
"""

from functools import cache

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.fine_surface import FineSurface
from appliance.recognition.face.search import SETTLED_ODDS

LEAST_RELIEF = 0.35  # for a fit at even odds; the surer the fit, the less it needs
RIDGE_HALF_WIDTHS_MM = (10, 20, 30, 45, 70)  # together they make a ridge of any section


def has_relief(surface: FineSurface, atlas: Atlas) -> bool:
    doubt = 1 - surface.posed.odds / SETTLED_ODDS
    return doubt < 0 or relief(surface.depth, atlas) > LEAST_RELIEF * doubt


def relief(depth: Floats, atlas: Atlas) -> float:
    """How much of the average face a fine depth map holds beside the nose: 1 for a face, 0 for a sheet.

    It is the weight of the average face in a least-squares fit that may also use any shape of a sheet.
    """
    coarse = grid.coarsened(depth)
    cells = np.flatnonzero(np.isfinite(coarse) & _beside_the_nose())
    terms = np.column_stack([atlas.mean.take(cells), _sheet_shapes().take(cells, 0)])
    damping = 1e-6 * np.eye(terms.shape[1])  # so that too few cells give 0, and no error
    return float(np.linalg.solve(terms.T @ terms + damping, coarse.take(cells) @ terms)[0])


@cache
def _beside_the_nose() -> Mask:
    x, y = grid.centres(grid.COARSE_MM)
    return np.asarray((np.abs(x) > 14) | (y < -22) | (y > 45))


@cache
def _sheet_shapes() -> Floats:
    """(cells, shapes): any cubic surface, and a fold or a ridge down the middle."""
    x, y = (axis.ravel().astype(np.float64) for axis in grid.centres(grid.COARSE_MM))
    cubic = [(x / 50) ** i * (y / 50) ** j for i in range(4) for j in range(4 - i)]
    ridges = [np.maximum(1 - np.abs(x) / half_mm, 0) for half_mm in RIDGE_HALF_WIDTHS_MM]
    return np.column_stack(cubic + ridges)
