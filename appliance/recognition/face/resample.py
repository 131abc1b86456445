"""Cut the face out of a scan and resample its outer surface to a depth map."""

import numpy as np

from appliance.recognition.compiled import Floats, Ints, kernel, read_only
from appliance.recognition.face import grid
from appliance.recognition.face.grid import BOTTOM_MM, HEIGHT_MM, LEFT_MM, WIDTH_MM
from appliance.recognition.face.pose import moved, place, rows_of
from appliance.scan.arrays import Scan

MARGIN_MM = 14.0  # kept around the window, since the pose still moves after the crop
BEHIND_MM, AHEAD_MM = 95.0, 45.0  # of the nose tip: short of the back of the head, and of a hand held out
LONGEST_EDGE_MM = 30.0  # a longer triangle bridges a gap, and describes nothing
LAYER_MM = 5.0  # bare points this far behind their neighbours belong to an inner surface
_SLACK = np.float32(1e-4)  # of a triangle, so that no cell falls between two
_FAR = np.float32(30_000)  # in halves of a cell: off any map, and within 16 bits


@kernel
def is_measured(x: float, y: float, z: float) -> bool:
    """False for the values that scanners write where they got no depth."""
    size = abs(x) + abs(y) + abs(z)
    return bool((size > np.float32(0)) & (size < np.float32(1e7)))


def crop(scan: Scan, pose: Floats) -> Scan:
    """The part of `scan` in and around the window, moved by `pose`."""
    vertices, faces = _crop(read_only(scan.vertices), read_only(scan.faces), pose)
    return Scan(moved(vertices, pose), faces)


@kernel
def _crop(vertices: Floats, faces: Ints, pose: Floats) -> tuple[np.ndarray, np.ndarray]:
    rows, is_inside = rows_of(pose.astype(np.float32)), np.empty(len(vertices), np.bool_)
    for i in range(len(vertices)):  # a loop of its own, so that it takes many vertices at a time
        x, y, z = place(rows, vertices[i, 0], vertices[i, 1], vertices[i, 2])
        is_inside[i] = (
            (abs(x - np.float32(LEFT_MM + WIDTH_MM / 2)) < np.float32(WIDTH_MM / 2 + MARGIN_MM))
            & (abs(y - np.float32(BOTTOM_MM + HEIGHT_MM / 2)) < np.float32(HEIGHT_MM / 2 + MARGIN_MM))
            & (z > np.float32(-BEHIND_MM))
            & (z < np.float32(AHEAD_MM))
            & is_measured(vertices[i, 0], vertices[i, 1], vertices[i, 2])
        )
    # Scanners list vertices in any order, so these loops write first and count after, with no branch.
    kept, number = np.empty((len(vertices) + 1, 3), np.float32), np.empty(len(vertices), np.int32)
    count = np.uint64(0)
    for i in range(len(vertices)):
        kept[count, 0], kept[count, 1], kept[count, 2] = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        number[i] = np.int64(count) | (is_inside[i] - 1)  # or -1
        count += np.uint64(is_inside[i])
    triangles = np.empty((len(faces) + 1, 3), np.int32)
    found = np.uint64(0)
    for i in range(len(faces)):
        a, b, c = (
            number[np.uint32(faces[i, 0])],
            number[np.uint32(faces[i, 1])],
            number[np.uint32(faces[i, 2])],
        )
        triangles[found, 0], triangles[found, 1], triangles[found, 2] = a, b, c
        found += np.uint64((a | b | c) >= 0)
    return kept[:count], triangles[:found]


def resample(scan: Scan, pose: Floats, guide: Floats) -> Floats:
    """The outer surface of `scan` under `pose`, on the grid of `guide`, a gapless map of a like face."""
    pitch_mm = WIDTH_MM / guide.shape[1]
    if len(scan.faces) == 0:
        return _spread(moved(scan.vertices, pose), guide, pitch_mm)
    to_cells = pose / [[pitch_mm], [pitch_mm], [1]]
    to_cells[:2, 3] -= LEFT_MM / pitch_mm + 0.5, BOTTOM_MM / pitch_mm + 0.5
    rows, columns = guide.shape
    return rasterise(moved(scan.vertices, to_cells), scan.faces, rows, columns, LONGEST_EDGE_MM / pitch_mm)


@kernel
def rasterise(vertices: Floats, faces: Ints, rows: int, columns: int, longest: float) -> Floats:
    """The greatest z of any triangle at each whole (x, y); NaN where there is none.

    Winding, welding, and doubled or degenerate triangles make no difference.
    """
    depth = np.full((rows, columns), -np.inf, np.float32)
    places = _places(vertices)
    for i in _spanning(places.view(np.uint32).ravel(), faces):
        a, b, c = np.uint32(faces[i, 0]), np.uint32(faces[i, 1]), np.uint32(faces[i, 2])
        left, right = _whole_numbers_between(places[a, 0], places[b, 0], places[c, 0])
        low, high = _whole_numbers_between(places[a, 1], places[b, 1], places[c, 1])
        is_too_long = max(right - left, high - low) > longest
        left, right, low, high = max(left, 0), min(right, columns - 1), max(low, 0), min(high, rows - 1)
        ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        bx, by, bz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
        cx, cy, cz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
        area = bx * cy - by * cx
        if (left > right) | (low > high) | is_too_long | (not abs(area) > np.float32(1e-9)):
            continue
        row, column = low, left
        while row <= high:  # nearly always once
            dx, dy = np.float32(column) - ax, np.float32(row) - ay
            u, v = (dx * cy - dy * cx) / area, (dy * bx - dx * by) / area
            inside = (u >= -_SLACK) & (v >= -_SLACK) & (u + v <= np.float32(1) + _SLACK)
            z = az + u * bz + v * cz if inside else np.float32(-np.inf)
            cell = np.uint32(row), np.uint32(column)
            depth[cell] = max(depth[cell], z)
            row, column = (row + 1, left) if column == right else (row, column + 1)
    for row in range(rows):
        for column in range(columns):
            if depth[row, column] == -np.inf:
                depth[row, column] = np.nan
    return depth


@kernel
def _places(vertices: Floats) -> Ints:
    """Each vertex's x and y in halves of a cell: even on a whole number, and odd between two."""
    places = np.empty((len(vertices), 2), np.int16)
    for i in range(len(vertices)):
        for axis in range(2):
            halves = np.floor(vertices[i, axis]) + np.ceil(vertices[i, axis])
            places[i, axis] = halves if abs(halves) < _FAR else _FAR
    return places


@kernel
def _whole_numbers_between(a: int, b: int, c: int) -> tuple[int, int]:
    """The first and the last, for three of `_places`."""
    return (min(a, b, c) + 1) >> 1, max(a, b, c) >> 1


@kernel
def _spanning(places: Ints, faces: Ints) -> Ints:
    """The triangles that reach across a whole x and a whole y. Most of a dense mesh's do not.

    Each of `places` holds a vertex's two, of 16 bits each.
    """
    chosen, count = np.empty(len(faces) + 1, np.uint32), np.uint64(0)
    for i in range(len(faces)):
        a, b, c = (
            places[np.uint32(faces[i, 0])],
            places[np.uint32(faces[i, 1])],
            places[np.uint32(faces[i, 2])],
        )
        chosen[count], differences = i, (a ^ b) | (a ^ c)
        count += np.uint64((differences & 0xFFFF != 0) & (differences >> 16 != 0))
    return chosen[:count]


def _spread(points: Floats, guide: Floats, pitch_mm: float) -> Floats:
    """Bare points: average their heights above `guide`, over about the distance between them."""
    heights, weights = outer_heights(points, guide)
    occupied = 1 + int(np.count_nonzero(grid.blur(weights, 3.0) > 0.01))
    spacing_mm = pitch_mm * np.sqrt(occupied / (1 + weights.sum()))
    sigma_mm = float(np.clip(np.round(0.4 * spacing_mm, 1), 0.3, 2.5))
    heights, weights = grid.blur(heights, sigma_mm), grid.blur(weights, sigma_mm)
    enough = weights > 0.1 * min((pitch_mm / spacing_mm) ** 2, 1)
    return np.where(enough, guide + heights / np.maximum(weights, 1e-6), np.float32(np.nan))


@kernel
def outer_heights(points: Floats, guide: Floats) -> tuple[Floats, Floats]:
    """Share each outer point's height above `guide` among the four cells around it: sums and weights."""
    per_mm = guide.shape[1] / WIDTH_MM
    front = np.full(guide.shape, -np.inf, np.float32)
    sums, weights = np.zeros(guide.shape, np.float32), np.zeros(guide.shape, np.float32)
    for finding_front in (True, False):
        for i in range(len(points)):
            height = points[i, 2] - grid.depth_at(guide, points[i, 0], points[i, 1])[0]
            if np.isnan(height):
                continue
            u, v = (points[i, 0] - LEFT_MM) * per_mm - 0.5, (points[i, 1] - BOTTOM_MM) * per_mm - 0.5
            for row in range(int(v), int(v) + 2):
                for column in range(int(u), int(u) + 2):
                    if finding_front:
                        front[row, column] = max(front[row, column], height)
                    elif height > front[row, column] - LAYER_MM:
                        share = (1 - abs(u - column)) * (1 - abs(v - row))
                        sums[row, column] += share * height
                        weights[row, column] += share
    return sums, weights
