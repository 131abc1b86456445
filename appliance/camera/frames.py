"""A depth frame, and its pixels as points.

A camera's axes have x to the right of its picture and y up it. It stands at the origin and looks along -z.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from appliance.recognition.compiled import Floats, kernel, read_only
from appliance.scan.limits import ScanError

MOST_PIXELS = 4096 * 4096
NEAREST_MM = 100.0  # no camera measures a face this near, so less is dirt on the glass or an error
STEEPEST = 4.0  # a pixel further than this many of its widths from its neighbours hangs between two surfaces
_SATURATED = 65_535


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera: its focal lengths and its principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (10 < self.fx < 1e5 and 10 < self.fy < 1e5 and math.isfinite(self.cx + self.cy)):
            raise ScanError(f"bad intrinsics: {self}. Give the focal lengths and the centre in pixels")


@dataclass(frozen=True)
class DepthFrame:
    """One depth image.

    `depth` (rows, columns) is in steps of `unit_mm`. 0 and 65,535 both mean that nothing was measured.
    """

    depth: NDArray[np.uint16]
    intrinsics: Intrinsics
    captured_s: float
    unit_mm: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(depth := self.depth, np.ndarray):
            raise ScanError(f"a depth frame is a numpy array, and not {type(depth).__name__}")
        if depth.dtype != np.uint16 or depth.ndim != 2 or min(depth.shape) < 16 or depth.size > MOST_PIXELS:
            raise ScanError(
                f"a depth frame is a picture of 16-bit numbers, and not {depth.dtype} {depth.shape}"
            )
        if not 0.01 <= self.unit_mm <= 10:
            raise ScanError(f"the depth's unit cannot be {self.unit_mm} mm")

    def overview(self, step: int) -> Floats:
        """Every `step`th pixel's depth in mm, and infinity where there is none."""
        return _overview(read_only(self.depth), step, self.unit_mm)

    def points(self, box: tuple[int, int, int, int], step: int, near_mm: float, far_mm: float) -> Floats:
        """Every `step`th pixel of a box (top, bottom, left, right) that is on a surface in that range."""
        lens = self.intrinsics
        pinhole = np.array([lens.fx, lens.fy, lens.cx, lens.cy, self.unit_mm])
        return _points(read_only(self.depth), pinhole, np.array(box), step, max(near_mm, NEAREST_MM), far_mm)

    def box_around(self, corners: Floats) -> tuple[int, int, int, int]:
        """The pixels in which these points (N, 3) lie. It may reach beyond the picture."""
        lens, ahead_mm = self.intrinsics, np.maximum(-corners[:, 2], NEAREST_MM)
        columns, rows = (
            lens.cx + lens.fx * corners[:, 0] / ahead_mm,
            lens.cy - lens.fy * corners[:, 1] / ahead_mm,
        )
        return int(rows.min()), int(rows.max()) + 1, int(columns.min()), int(columns.max()) + 1


@kernel
def _overview(depth: NDArray[np.uint16], step: int, unit_mm: float) -> Floats:
    small = np.empty((depth.shape[0] // step, depth.shape[1] // step), np.float32)
    for row in range(small.shape[0]):
        for column in range(small.shape[1]):
            raw = depth[row * step + step // 2, column * step + step // 2]
            small[row, column] = raw * unit_mm if raw * unit_mm > NEAREST_MM and raw < _SATURATED else np.inf
    return small


@kernel
def _points(
    depth: NDArray[np.uint16],
    pinhole: Floats,
    box: NDArray[np.int64],
    step: int,
    near_mm: float,
    far_mm: float,
) -> Floats:
    fx, fy, cx, cy, unit_mm = pinhole
    rows = range(max(box[0], 1), min(box[1], depth.shape[0] - 1), step)
    columns = range(max(box[2], 1), min(box[3], depth.shape[1] - 1), step)
    points, count = np.empty((len(rows) * len(columns) + 1, 3), np.float32), 0
    far_mm = min(far_mm, (_SATURATED - 1) * unit_mm)
    for row in rows:
        for column in columns:
            up, down = np.int32(depth[row - 1, column]), np.int32(depth[row + 1, column])
            left, right = np.int32(depth[row, column - 1]), np.int32(depth[row, column + 1])
            raw = np.int32(depth[row, column])
            jump_mm = max(abs(up - raw), abs(down - raw), abs(left - raw), abs(right - raw)) * unit_mm
            z = raw * unit_mm
            points[count, 0], points[count, 1], points[count, 2] = (
                (column - cx) * z / fx,
                (cy - row) * z / fy,
                -z,
            )
            count += (near_mm < z) & (z < far_mm) & (jump_mm < 3 + STEEPEST * z / fx)
    return points[:count]
