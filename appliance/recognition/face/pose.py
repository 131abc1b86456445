"""Rigid motions. A pose is a float64 (3, 4) matrix [R | t] that takes p to Rp + t."""

import numpy as np

from appliance.recognition.compiled import Floats, kernel, read_only

_Row = tuple[float, float, float, float]
Rows = tuple[_Row, _Row, _Row]


def pose_of(axes: Floats, origin: Floats) -> Floats:
    """The pose into the frame that has the rows of `axes` for x, y and z, at `origin`."""
    pose = np.empty((3, 4))
    pose[:, :3], pose[:, 3] = axes, -axes @ origin
    return pose


def inverse(pose: Floats) -> Floats:
    return pose_of(pose[:, :3].T, pose[:, 3])


def chained(first: Floats, then: Floats) -> Floats:
    pose = then[:, :3] @ first
    pose[:, 3] += then[:, 3]
    return pose


def moved(points: Floats, pose: Floats) -> Floats:
    """Points (..., 3) under `pose`, in their own precision."""
    return _moved(read_only(np.ascontiguousarray(points).reshape(-1, 3)), pose).reshape(points.shape)


@kernel
def _moved(points: Floats, pose: Floats) -> Floats:
    result, rows = np.empty_like(points), rows_of(pose.astype(points.dtype))
    for i in range(len(points)):
        result[i, 0], result[i, 1], result[i, 2] = place(rows, points[i, 0], points[i, 1], points[i, 2])
    return result


@kernel
def rows_of(pose: Floats) -> Rows:
    """A pose as plain numbers, which a loop over many points keeps in registers."""
    a, b, c = pose[0], pose[1], pose[2]
    return (a[0], a[1], a[2], a[3]), (b[0], b[1], b[2], b[3]), (c[0], c[1], c[2], c[3])


@kernel
def place(rows: Rows, x: float, y: float, z: float) -> tuple[float, float, float]:
    """One point under a pose, for other kernels."""
    a, b, c = rows
    return (
        a[0] * x + a[1] * y + a[2] * z + a[3],
        b[0] * x + b[1] * y + b[2] * z + b[3],
        c[0] * x + c[1] * y + c[2] * z + c[3],
    )


@kernel
def nudge(pose: Floats, step: Floats) -> None:
    """Follow `pose`, in place, by small turns about x, y and z and then a shift: the six of `step`."""
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = np.cos(step[axis]), np.sin(step[axis])
        for k in range(4):
            pose[a, k], pose[b, k] = cos * pose[a, k] - sin * pose[b, k], sin * pose[a, k] + cos * pose[b, k]
    for axis in range(3):
        pose[axis, 3] += step[3 + axis]
