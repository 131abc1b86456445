"""Geodesic distance over a depth map, and its level curves (Feng et al. 2007, section 2)."""

import numpy as np

from appliance.recognition.compiled import Floats, Ints, kernel
from appliance.recognition.face.grid import BOTTOM_MM, LEFT_MM, WIDTH_MM, depth_at

RAYS = 32  # on each side of the face
_AROUND = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])


@kernel
def geodesic_distance(depth: Floats, source: Floats, limit_mm: float) -> Floats:
    """Fast marching from the point `source`, around NaN cells, as far as `limit_mm`; NaN beyond.

    Each triangle is unfolded with the source in its plane. That is exact on a flat sheet, where the
    usual straight front is not.
    """
    rows, columns = depth.shape
    pitch = WIDTH_MM / columns
    distance = np.full(depth.shape, np.inf, np.float32)
    settled = np.full(depth.shape, np.nan, np.float32)
    keys, cells, size = np.empty(8 * depth.size, np.float32), np.empty(8 * depth.size, np.int32), 0
    u, v = (source[0] - LEFT_MM) / pitch - 0.5, (source[1] - BOTTOM_MM) / pitch - 0.5
    for row in range(max(int(v) - 1, 0), min(int(v) + 3, rows)):
        for column in range(max(int(u) - 1, 0), min(int(u) + 3, columns)):
            straight = np.sqrt(
                pitch**2 * ((column - u) ** 2 + (row - v) ** 2) + (depth[row, column] - source[2]) ** 2
            )
            if straight < np.inf:
                distance[row, column] = straight
                size = _push(keys, cells, size, straight, row * columns + column)
    while size > 0 and keys[0] < limit_mm:
        row, column = divmod(cells[0], columns)
        size = _pop(keys, cells, size)
        if not np.isnan(settled[row, column]):
            continue
        here = settled[row, column] = distance[row, column]
        for k in range(8):
            r, c = row + _AROUND[k, 0], column + _AROUND[k, 1]
            if not (
                0 <= r < rows and 0 <= c < columns and np.isnan(settled[r, c]) and not np.isnan(depth[r, c])
            ):
                continue
            to_new = pitch**2 * (1 + k % 2) + (depth[r, c] - depth[row, column]) ** 2
            best = here + np.sqrt(to_new)
            for side in (-1, 1):  # the third corner is next to both: one step round for a diagonal, else two
                third = (k + side * (2 - k % 2)) % 8
                r3, c3 = row + _AROUND[third, 0], column + _AROUND[third, 1]
                if 0 <= r3 < rows and 0 <= c3 < columns and not np.isnan(settled[r3, c3]):
                    base = pitch**2 + (depth[r3, c3] - depth[row, column]) ** 2
                    far = pitch**2 * (2 - k % 2) + (depth[r3, c3] - depth[r, c]) ** 2
                    best = min(best, _unfolded(here, settled[r3, c3], base, to_new, far))
            if best < distance[r, c]:
                distance[r, c] = best
                size = _push(keys, cells, size, best, r * columns + c)
    return settled


@kernel
def _unfolded(at_a: float, at_b: float, ab2: float, ac2: float, bc2: float) -> float:
    """The distance at corner c, from those at a and b and the squared edges; inf if the path misses ab."""
    cx, sx = (ab2 + ac2 - bc2) / 2, (ab2 + at_a**2 - at_b**2) / 2  # along ab, times its length
    cy2, sy2 = ac2 * ab2 - cx**2, at_a**2 * ab2 - sx**2
    if cy2 <= 0 or sy2 < 0:
        return np.inf
    cy, sy = np.sqrt(cy2), np.sqrt(sy2)
    if not 0 <= sx * cy + cx * sy <= ab2 * (cy + sy):
        return np.inf
    return float(np.sqrt(((cx - sx) ** 2 + (cy + sy) ** 2) / ab2))


@kernel
def _push(keys: Floats, cells: Ints, size: int, key: float, cell: int) -> int:
    """A binary heap in two arrays: `heapq` compiles too, but to several times the cost."""
    at = size
    while at > 0 and keys[(at - 1) // 2] > key:
        keys[at], cells[at] = keys[(at - 1) // 2], cells[(at - 1) // 2]
        at = (at - 1) // 2
    keys[at], cells[at] = key, cell
    return size + 1


@kernel
def _pop(keys: Floats, cells: Ints, size: int) -> int:
    size, at = size - 1, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1 + (keys[2 * at + 2] < keys[2 * at + 1])
        if keys[child] >= keys[size]:
            break
        keys[at], cells[at] = keys[child], cells[child]
        at = child
    keys[at], cells[at] = keys[size], cells[size]
    return size


@kernel
def level_curves(distance: Floats, depth: Floats, source: Floats, up: float, levels: Floats) -> Floats:
    """Where `distance` crosses each level on rays from `source`: (levels, 2 * RAYS + 1, 3), else NaN.

    The middle ray points `up` (radians from +y towards +x), so each curve runs from below on one
    side, over the ridge of the nose, to below on the other.
    """
    curves = np.full((len(levels), 2 * RAYS + 1, 3), np.nan)
    step_mm = 1.5
    for ray in range(2 * RAYS + 1):
        angle = up + np.pi * (ray - RAYS) / RAYS
        dx, dy = np.sin(angle), np.cos(angle)
        level, out, before = 0, 0.0, 0.0
        while level < len(levels):
            out += step_mm
            now = depth_at(distance, source[0] + out * dx, source[1] + out * dy)[0]
            if np.isnan(now):
                break
            while level < len(levels) and now >= levels[level]:
                reach = out - step_mm * (now - levels[level]) / (now - before)
                x, y = source[0] + reach * dx, source[1] + reach * dy
                curves[level, ray, 0], curves[level, ray, 1], curves[level, ray, 2] = (
                    x,
                    y,
                    depth_at(depth, x, y)[0],
                )
                level += 1
            before = now
    return curves
