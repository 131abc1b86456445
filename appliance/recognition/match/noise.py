"""How far a scan is from the true face, judged from the scan alone.

Roughness between neighbours does not show it: a stereo camera's errors are correlated, and it blurs creases
and the rims of glasses. So several features ("signs") classify a scan among learned kinds of noise, each with
its own bias and covariance.
"""

from dataclasses import dataclass
from functools import cache, reduce
from operator import iadd

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face import grid
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.match.gaussians import Classes

_SMALL_MM, _LARGE_MM = 3.0, 7.0  # the blurs that part small lumps from large ones, and those from shape
_CREASE_MM = 2.5
_LEAST_MM = 0.02
_LEAST_CHANCE = 0.01  # a less likely kind is not worth the time to add it in


def signs_of_noise(depth: Floats, guide: Floats, skin: Floats, roughness_mm: float, atlas: Atlas) -> Floats:
    """The noise features, from coarse maps of the face, the atlas's fit, and each cell's share of skin."""
    eyes, bridge, middle = (area & atlas.footprint for area in _areas())
    plain, clear = atlas.plain_skin[::2, ::2] & atlas.footprint, skin == 1
    height = depth - guide
    smooth, broad = grid.blur(height, _SMALL_MM), grid.blur(height, _LARGE_MM)
    small, large = height - smooth, smooth - broad
    sizes_mm = [
        np.abs(lumps[where]).mean() if (where := area & clear).any() else 1
        for lumps, area in ((small, plain), (large, plain), (small, eyes), (large, eyes), (broad, eyes))
    ]
    creases, usual = ((each - grid.blur(each, _CREASE_MM))[middle & clear] for each in (depth, atlas.mean))
    sharpness = creases @ usual / (usual @ usual + 1e-6)
    hidden = [1 - skin[area].mean() for area in (eyes, bridge, plain)]
    return np.array(
        [*np.log(np.add([roughness_mm, *sizes_mm], _LEAST_MM)), sharpness, *np.sqrt(hidden)], np.float32
    )


@dataclass(frozen=True)
class NoiseModel:
    """A mixture model of a neutral face's measurement error, including its change from day to day."""

    kinds: Classes  # G of them, over the signs
    biases: Floats  # (G, K)
    covariances: Floats  # (G, K, K)


def blend(chances: Floats, matrices: Floats) -> Floats:
    """The mean of one matrix for each kind."""
    likely = np.flatnonzero(~(chances < _LEAST_CHANCE))
    shares = chances[likely] / chances[likely].sum()
    return np.asarray(
        reduce(iadd, (share * matrices[kind] for share, kind in zip(shares, likely, strict=True)))
    )


@cache
def _areas() -> tuple[Mask, Mask, Mask]:
    """Where glasses sit, where their bridge does, and the middle of the face above the mouth."""
    x, y = grid.centres(grid.COARSE_MM)
    across = np.abs(x)
    return (
        (across < 58) & (y > 8) & (y < 52),
        (across < 12) & (y > 24) & (y < 46),
        (across < 45) & (y > -12) & (y < 75),
    )
