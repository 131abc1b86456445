"""Cut the face out of a scan and resample its outer surface to a depth map."""

import numpy as np

from appliance.recognition.compiled import Floats, Ints, kernel, read_only
from appliance.recognition.face import grid
from appliance.recognition.face.grid import BOTTOM_MM, HEIGHT_MM, LEFT_MM, WIDTH_MM
from appliance.recognition.face.pose import moved, place
from appliance.scan.arrays import Scan

MARGIN_MM = 14.0  # kept around the window, since the pose still moves after the crop
BEHIND_MM, AHEAD_MM = 95.0, 45.0  # of the nose tip: short of the back of the head, and of a hand held out
LONGEST_EDGE_MM = 30.0  # a longer triangle bridges a gap, and describes nothing
LAYER_MM = 5.0  # bare points this far behind their neighbours belong to an inner surface


@kernel
def is_measured(x: float, y: float, z: float) -> bool:
    """False for the values that scanners write where they got no depth."""
    return bool(0 < abs(x) + abs(y) + abs(z) < 1e7)


def crop(scan: Scan, pose: Floats) -> Scan:
    """The part of `scan` in and around the window, moved by `pose`."""
    return Scan(*_crop(read_only(scan.vertices), read_only(scan.faces), pose))


@kernel
def _crop(vertices: Floats, faces: Ints, pose: Floats) -> tuple[np.ndarray, np.ndarray]:
    # Scanners list vertices in any order, so both loops write first and count after: no branch to mispredict.
    kept = np.empty((len(vertices) + 1, 3), np.float32)
    number = np.empty(len(vertices), np.int32)
    count = 0
    for i in range(len(vertices)):
        x, y, z = place(pose, vertices[i, 0], vertices[i, 1], vertices[i, 2])
        inside = (
            (abs(x - LEFT_MM - WIDTH_MM / 2) < WIDTH_MM / 2 + MARGIN_MM)
            & (abs(y - BOTTOM_MM - HEIGHT_MM / 2) < HEIGHT_MM / 2 + MARGIN_MM)
            & (z > -BEHIND_MM)
            & (z < AHEAD_MM)
            & is_measured(vertices[i, 0], vertices[i, 1], vertices[i, 2])
        )
        kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
        number[i] = (count + 1) * inside - 1
        count += inside
    triangles = np.empty((len(faces) + 1, 3), np.int32)
    found = 0
    for i in range(len(faces)):
        a, b, c = (
            number[np.uint32(faces[i, 0])],
            number[np.uint32(faces[i, 1])],
            number[np.uint32(faces[i, 2])],
        )
        triangles[found, 0], triangles[found, 1], triangles[found, 2] = a, b, c
        found += (a | b | c) >= 0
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
    for i in _spanning(vertices, faces):
        a, b, c = np.uint32(faces[i, 0]), np.uint32(faces[i, 1]), np.uint32(faces[i, 2])
        ax, bx, cx = vertices[a, 0], vertices[b, 0], vertices[c, 0]
        ay, by, cy = vertices[a, 1], vertices[b, 1], vertices[c, 1]
        left, right = int(np.ceil(min(ax, bx, cx))), int(np.floor(max(ax, bx, cx)))
        low, high = int(np.ceil(min(ay, by, cy))), int(np.floor(max(ay, by, cy)))
        wide, tall = right - left, high - low
        left, right, low, high = max(left, 0), min(right, columns - 1), max(low, 0), min(high, rows - 1)
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if (left > right) | (low > high) | (max(wide, tall) > longest) | (not abs(area) > 1e-9):
            continue
        az, bz, cz = vertices[a, 2], vertices[b, 2], vertices[c, 2]
        for row in range(low, high + 1):
            for column in range(left, right + 1):
                dx, dy = np.float32(column) - ax, np.float32(row) - ay
                u, v = (dx * (cy - ay) - dy * (cx - ax)) / area, (dy * (bx - ax) - dx * (by - ay)) / area
                inside = (u >= -1e-4) & (v >= -1e-4) & (u + v <= 1 + 1e-4)
                z = az + u * (bz - az) + v * (cz - az) if inside else np.float32(-np.inf)
                depth[row, column] = max(depth[row, column], z)
    for row in range(rows):
        for column in range(columns):
            if depth[row, column] == -np.inf:
                depth[row, column] = np.nan
    return depth


@kernel
def _spanning(vertices: Floats, faces: Ints) -> Ints:
    """The triangles that reach across a whole x and a whole y. Most of a dense mesh's do not."""
    cells = np.empty((len(vertices), 2), np.float32)
    for i in range(len(vertices)):
        for axis in range(2):  # odd between whole numbers, and even on one
            cells[i, axis] = np.floor(vertices[i, axis]) + np.ceil(vertices[i, axis])
    chosen, count = np.empty(len(faces) + 1, np.uint32), 0
    for i in range(len(faces)):
        a, b, c = np.uint32(faces[i, 0]), np.uint32(faces[i, 1]), np.uint32(faces[i, 2])
        chosen[count] = i
        count += ((cells[a, 0] != cells[b, 0]) | (cells[a, 0] != cells[c, 0])) & (
            (cells[a, 1] != cells[b, 1]) | (cells[a, 1] != cells[c, 1])
        )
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
