"""Simulated people who need no data: a face drawn from the shipped atlas, on an egg-shaped skull."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from appliance.recognition import learned
from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid
from appliance.recognition.face.surface import mesh_of
from appliance.scan.arrays import Scan
from appliance.sim.noise import waves

PAD_CELLS = 24  # of skull around the atlas's window
BLEND_MM = 14.0  # over which the face's rim runs into the skull


@dataclass(frozen=True)
class Head:
    """A mesh with the nose tip near the origin, y up and z forward, and the bridge of its nose."""

    mesh: Scan
    bridge: Floats


def head(seed: int) -> Head:
    """The same person for the same `seed`."""
    rng = np.random.default_rng([seed, 0xFACE])
    atlas = learned.shipped().atlas
    face = grid.refined(atlas.depth(0.8 * rng.standard_normal(len(atlas.modes))))
    rows, columns = np.indices([size + 2 * PAD_CELLS for size in face.shape]) - PAD_CELLS + 0.5
    x, y = grid.LEFT_MM + grid.FINE_MM * columns, grid.BOTTOM_MM + grid.FINE_MM * rows
    with np.errstate(invalid="ignore"):  # NaN beyond the skull's outline
        skull = 98 * np.sqrt(1 - (x / (78 + 0.08 * y)) ** 2 - ((y - 22) / 105) ** 4) - 112
    outside = ~np.pad(atlas.fine_footprint, PAD_CELLS)
    away_mm, nearest = ndimage.distance_transform_edt(outside, grid.FINE_MM, return_indices=True)
    rim = (np.pad(face, PAD_CELLS) - np.nan_to_num(skull, nan=-112))[tuple(nearest)]
    rim = np.where(outside, ndimage.gaussian_filter(rim, 1.5), rim)
    points = np.dstack([x, y, skull + rim * np.exp(-((away_mm / BLEND_MM) ** 2))])

    mirrored = np.column_stack([np.abs(x).ravel(), y.ravel(), np.zeros(x.size)])
    for wavelength_mm, size_mm in ((60, 0.6), (30, 0.3)):  # detail that the atlas is too coarse for
        points[..., 2] += size_mm * waves(rng, mirrored, wavelength_mm, 1).reshape(x.shape)
    return Head(mesh_of(points), np.array([0, 36, grid.depth_at(face, 0.0, 36.0)[0]]))
