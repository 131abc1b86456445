"""Rigid motions. A pose is a float64 (3, 4) matrix [R | t] that takes p to Rp + t."""

import numpy as np

from appliance.recognition.compiled import Floats, kernel, read_only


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
    result = np.empty_like(points)
    for i in range(len(points)):
        result[i, 0], result[i, 1], result[i, 2] = place(pose, points[i, 0], points[i, 1], points[i, 2])
    return result


@kernel
def place(pose: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    """One point under `pose`, for other kernels."""
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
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
