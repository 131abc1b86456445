"""Depth maps in the face's frame, and the filters on them.

The frame has x across the face, y up and z out of it, in mm, with the average nose tip at the origin.
A depth map is float32 z over one fixed window: rows run up, columns along x, and NaN is missing.
"""

from functools import cache

import numpy as np

from appliance.recognition.compiled import Floats, Mask, kernel

LEFT_MM, BOTTOM_MM, WIDTH_MM, HEIGHT_MM = -67.5, -75.0, 135.0, 168.0  # cheek to cheek, chin to hairline
FINE_MM, COARSE_MM = 1.5, 3.0


def shape_at(pitch_mm: float) -> tuple[int, int]:
    return round(HEIGHT_MM / pitch_mm), round(WIDTH_MM / pitch_mm)


@cache
def centres(pitch_mm: float) -> tuple[Floats, Floats]:
    """The x and the y of every cell."""
    rows, columns = (np.indices(shape_at(pitch_mm), np.float32) + 0.5) * np.float32(pitch_mm)
    return columns + np.float32(LEFT_MM), rows + np.float32(BOTTOM_MM)


def points_of(depth: Floats, where: Mask) -> Floats:
    """The chosen cells as points (N, 3)."""
    x, y = centres(WIDTH_MM / depth.shape[1])
    cells = np.flatnonzero(where)
    return np.stack([x.take(cells), y.take(cells), depth.take(cells)], axis=1)


@kernel
def depth_at(depth: Floats, x: float, y: float) -> tuple[float, float, float]:
    """Bilinear depth with its slopes along x and y; NaN off the map."""
    per_mm = depth.shape[1] / WIDTH_MM
    u, v = (x - LEFT_MM) * per_mm - 0.5, (y - BOTTOM_MM) * per_mm - 0.5
    if not (0 <= u < depth.shape[1] - 1 and 0 <= v < depth.shape[0] - 1):
        return np.nan, np.nan, np.nan
    column, row = int(u), int(v)
    u, v = u - column, v - row
    low_slope = depth[row, column + 1] - depth[row, column]
    high_slope = depth[row + 1, column + 1] - depth[row + 1, column]
    low, high = depth[row, column] + u * low_slope, depth[row + 1, column] + u * high_slope
    return low + v * (high - low), (low_slope + v * (high_slope - low_slope)) * per_mm, (high - low) * per_mm


@cache
def _gaussian(size: int, sigma_cells: float) -> Floats:
    gap = np.subtract.outer(np.arange(size), np.arange(size)) / sigma_cells
    weights = np.exp(-0.5 * gap**2) * (np.abs(gap) <= 3)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def blur(values: Floats | Mask, sigma_mm: float) -> Floats:
    """A Gaussian blur of a map without gaps."""
    rows, columns = values.shape
    sigma_cells = sigma_mm * columns / WIDTH_MM
    across, down = _gaussian(columns, sigma_cells), _gaussian(rows, sigma_cells)
    return _blurred(np.ascontiguousarray(values, np.float32), down, across, int(3 * sigma_cells) + 1)


@kernel
def _blurred(values: Floats, down: Floats, across: Floats, reach: int) -> Floats:
    return _mix_rows(_mix_rows(values, down, reach), across, reach)


@kernel
def _mix_rows(values: Floats, weights: Floats, reach: int) -> Floats:
    """`weights @ values`, transposed, where no weight is further than `reach` from the diagonal."""
    rows, columns = values.shape
    mixed, line = np.empty((columns, rows), np.float32), np.empty(columns, np.float32)
    for row in range(rows):
        line[:] = 0
        for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
            weight, source = weights[row, other], values[other]
            for column in range(columns):
                line[column] += weight * source[column]
        for column in range(columns):
            mixed[column, row] = line[column]
    return mixed


def blur_known(values: Floats, known: Mask, sigma_mm: float, pull: float = 1e-3) -> Floats:
    """The local mean of the known cells, fading to zero where less than `pull` of them are known."""
    return blur(np.where(known, values, 0), sigma_mm) / (blur(known, sigma_mm) + np.float32(pull))


def widen(mask: Mask, by_mm: float) -> Mask:
    """Grow a mask by about `by_mm` on every side."""
    return blur(mask, by_mm / 1.5) > 0.04


@cache
def _doubling(size: int) -> Floats:
    """Catmull-Rom weights from `size` cells to twice as many."""
    gap = np.abs(np.subtract.outer(np.arange(2 * size) / 2 - 0.25, np.arange(size)))
    near, far = 1.5 * gap**3 - 2.5 * gap**2 + 1, -0.5 * gap**3 + 2.5 * gap**2 - 4 * gap + 2
    weights = np.select([gap < 1, gap < 2], [near, far])
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def refined(coarse: Floats) -> Floats:
    """A coarse map without gaps, on the fine grid."""
    return _doubling(coarse.shape[0]) @ coarse @ _doubling(coarse.shape[1]).T


def coarsened(fine: Floats) -> Floats:
    """The mean of each 2 x 2 block."""
    rows = fine[::2] + fine[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.float32(0.25)
