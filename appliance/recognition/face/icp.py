"""Robust point-to-plane ICP against a depth map, which may also change shape to meet the points.

A look-up in the map takes the place of a nearest-neighbour search. Finding the face, posing it and
mirroring it all run this one fit.
"""

from typing import NamedTuple

import numpy as np

from appliance.recognition.compiled import Floats, kernel
from appliance.recognition.face.grid import BOTTOM_MM, LEFT_MM, WIDTH_MM, depth_at
from appliance.recognition.face.pose import nudge, place, rows_of

AHEAD_SIGMAS, BEHIND_SIGMAS = 3.0, 4.5  # points further off are ignored; cover lies in front
SHARED_BY = 4.0  # neighbouring points share their errors, so each counts as this much less
FLOOR_MM = 0.4  # the least error to expect of any point


class Target(NamedTuple):
    """The surface `depth` + w @ `modes`, for standard normal w. All float32; all but `depth` are flat."""

    depth: Floats  # (rows, columns)
    modes: Floats  # (K, cells); K may be 0
    slack_mm: Floats  # the error that remains with the best w
    spread_mm: Floats  # the further error while w is unknown
    trust: Floats  # the weight of each cell in the fit's likeness; 0 also leaves it out of the fit
    bare: Floats  # 1 where a point in front is likely to be the face's own, and less where it may be glasses


def rigid(depth: Floats, slack_mm: float | Floats, trust: Floats) -> Target:
    """A target of fixed shape, for which a round's `doubt` (see `fit`) is in mm."""
    ones = np.ones(depth.size, np.float32)
    return Target(depth, np.empty((0, depth.size), np.float32), slack_mm * ones, ones, trust.ravel(), ones)


@kernel
def fit(points: Floats, pose: Floats, target: Target, rounds: Floats) -> tuple[Floats, Floats, float, float]:
    """Improve `pose` in place. Each row of `rounds` is one step: its doubt, and the highest y that it uses.

    Doubt is how much of the target's spread still counts as error. Returns the weights w, the shaped
    map, and as of the last step the trust under the points that agree with it, and under all points.
    """
    weights, depth = np.zeros(len(target.modes)), target.depth.copy()
    equations = np.empty((7 + len(weights), len(points)), np.float32)
    agreeing = total = 0.0
    for turn in range(len(rounds)):
        count, agreeing, total = _linearise(points, pose, depth, target, rounds[turn], equations)
        step = _solve(equations, count, weights)
        nudge(pose, step)
        flat = depth.ravel()
        for k in range(len(weights)):
            weights[k] += step[6 + k]
            change, mode = np.float32(step[6 + k]), target.modes[k]
            for cell in range(len(flat)):
                flat[cell] += change * mode[cell]
    return weights, depth, agreeing, total


@kernel
def _linearise(
    points: Floats, pose: Floats, depth: Floats, target: Target, setting: Floats, equations: Floats
) -> tuple[int, float, float]:
    """Fill a column of `equations` for each useful point: the six of `nudge`, the modes, and the gap."""
    doubt, top_mm = setting[0], setting[1]
    per_mm = depth.shape[1] / WIDTH_MM
    count, agreeing, total = 0, 0.0, 0.0
    rows, cells = rows_of(pose), np.empty(len(points), np.uint32)
    for i in range(len(points)):
        x, y, z = place(rows, points[i, 0], points[i, 1], points[i, 2])
        surface, slope_x, slope_y = depth_at(depth, x, y)
        if np.isnan(surface) or y > top_mm:
            continue
        cell = np.uint32(int((y - BOTTOM_MM) * per_mm) * depth.shape[1] + int((x - LEFT_MM) * per_mm))
        nz = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
        height = (z - surface) * nz
        sigma = np.sqrt(FLOOR_MM**2 + (nz * target.slack_mm[cell]) ** 2)
        bare, sigmas = (target.bare[cell], AHEAD_SIGMAS) if height > 0 else (np.float32(1), BEHIND_SIGMAS)
        closeness = 1 - (height / (sigmas * (sigma + bare * doubt * nz * target.spread_mm[cell]))) ** 2
        total += target.trust[cell] * (1 if closeness > 0 else bare)
        if not (closeness > 0 and target.trust[cell] > 0):
            continue
        agreeing += target.trust[cell] / (1 + (height / sigma) ** 2)
        weight = closeness / (sigma * np.sqrt(SHARED_BY))  # the root of Tukey's biweight
        nx, ny, nz = -slope_x * nz * weight, -slope_y * nz * weight, nz * weight
        equations[0, count], equations[1, count], equations[2, count] = (
            y * nz - z * ny,
            z * nx - x * nz,
            x * ny - y * nx,
        )
        equations[3, count], equations[4, count], equations[5, count] = nx, ny, nz
        equations[-1, count], cells[count] = -weight * height, cell
        count += 1
    for k in range(len(target.modes)):
        mode, row, nz_of = target.modes[k], equations[6 + k], equations[5]
        for i in range(count):
            row[i] = -nz_of[i] * mode[cells[i]]
    return count, agreeing, total


@kernel
def _solve(equations: Floats, count: int, weights: Floats) -> Floats:
    """The least-squares step, with the weights held to their prior."""
    n = len(equations) - 1
    system = np.empty((n, n + 1))
    for a in range(n):
        for b in range(a, n + 1, 3):  # three products at a time share the loads of row a
            c, d = min(b + 1, n), min(b + 2, n)
            ab = ac = ad = np.float32(0)
            for i in range(count):
                ab += equations[a, i] * equations[b, i]
                ac += equations[a, i] * equations[c, i]
                ad += equations[a, i] * equations[d, i]
            system[a, b], system[a, c], system[a, d] = ab, ac, ad
        if a < 6:
            system[a, a] += 4.0 if a < 3 else 0.004  # damping, for surfaces that slide on themselves
        else:
            system[a, a] += 1
            system[a, n] -= weights[a - 6]
    return solve_symmetric(system)


@kernel
def solve_symmetric(system: Floats) -> Floats:
    """Solve positive definite equations [A | b], shaped (n, n + 1), from their upper triangle."""
    n = len(system)
    for pivot in range(n):
        for row in range(pivot + 1, n):
            factor = system[pivot, row] / system[pivot, pivot]
            lower, upper = system[row, row:], system[pivot, row:]
            for k in range(len(lower)):
                lower[k] -= factor * upper[k]
    step = np.empty(n)
    for row in range(n - 1, -1, -1):
        rest = system[row, n]
        for k in range(row + 1, n):
            rest -= system[row, k] * step[k]
        step[row] = rest / system[row, row]
    return step
