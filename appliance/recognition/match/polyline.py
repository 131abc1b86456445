"""Distance and alignment between polylines in a plane, shaped (N, 2), with NaN points for gaps.

Points with like indices are taken to lie near each other, which bounds every search.
"""

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face.icp import solve_symmetric

SEARCH = 7  # points to either side
LEAST_OVERLAP_MM = 36.0
ALIGN_STEPS = 5


@kernel
def nearest_segment(line: Floats, x: float, y: float, around: int) -> tuple[float, float, float]:
    """The offset to (x, y) from the nearest point of `line`, and its length; NaN past the line's end."""
    best, best_x, best_y, at_end = np.inf, np.nan, np.nan, True
    for i in range(max(around - SEARCH, 0), min(around + SEARCH, len(line) - 1)):
        dx, dy, px, py = (
            line[i + 1, 0] - line[i, 0],
            line[i + 1, 1] - line[i, 1],
            x - line[i, 0],
            y - line[i, 1],
        )
        along = (px * dx + py * dy) / (dx * dx + dy * dy)
        share = min(max(along, 0.0), 1.0)
        px, py = px - share * dx, py - share * dy
        if px * px + py * py < best:
            best, best_x, best_y = px * px + py * py, px, py
            beyond = i - 1 if along < -1e-3 else i + 2 if along > 1 + 1e-3 else i
            at_end = not 0 <= beyond < len(line) or np.isnan(line[beyond, 1])
    return (np.nan, np.nan, np.nan) if at_end else (best_x, best_y, np.sqrt(best))


@kernel
def _one_way(source: Floats, target: Floats) -> float:
    """Eq. 17. Weighting each point by the length that it stands for is the same as resampling evenly."""
    total = length = 0.0
    for i in range(len(source) - 1):
        stretch = np.hypot(source[i + 1, 0] - source[i, 0], source[i + 1, 1] - source[i, 1])
        gap = nearest_segment(target, source[i, 0], source[i, 1], i)[2]
        if not np.isnan(stretch * gap):
            total, length = total + stretch * gap, length + stretch
    return total / length if length > LEAST_OVERLAP_MM else np.nan


@kernel
def polyline_distance(a: Floats, b: Floats) -> float:
    """The mean distance both ways, leaving out unmatched ends (eq. 19); NaN if they overlap too little."""
    return (_one_way(a, b) + _one_way(b, a)) / 2


@kernel
def align(part: Floats, line: Floats, start: int) -> tuple[float, float, float, float]:
    """ICP of `part`, which begins near point `start` of `line`: a turn's cosine and sine, and a shift."""
    angle = dx = dy = 0.0
    for _ in range(ALIGN_STEPS):
        cos, sin = np.cos(angle), np.sin(angle)
        system = np.zeros((3, 4))
        system[0, 0], system[1, 1], system[2, 2] = 10.0, 0.01, 0.01  # solvable even with no points
        for i in range(len(part)):
            x, y = cos * part[i, 0] - sin * part[i, 1], sin * part[i, 0] + cos * part[i, 1]
            off_x, off_y, gap = nearest_segment(line, x + dx, y + dy, start + i)
            if gap > 0:
                row = ((x * off_y - y * off_x) / gap, off_x / gap, off_y / gap, -gap)
                for a in range(3):
                    for b in range(4):
                        system[a, b] += row[a] * row[b]
        step = solve_symmetric(system)
        angle, dx, dy = angle + step[0], dx + step[1], dy + step[2]
    return np.cos(angle), np.sin(angle), dx, dy
