"""A scan as arrays, and the checks that every scan passes before any geometry runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from appliance.scan.limits import ScanError, check_size
from appliance.scan.units import Unit


@dataclass(frozen=True)
class Scan:
    """A mesh or point cloud: `vertices` (V, 3) in mm and `faces` (F, 3), both C-contiguous.

    Bare points have no faces. Every face index is in range. A vertex that is not finite, or is exactly
    (0, 0, 0), stands for missing depth: geometry skips it, and every triangle that uses it.
    """

    vertices: NDArray[np.float32]
    faces: NDArray[np.int32]


def checked(vertices: ArrayLike, faces: ArrayLike, unit: Unit) -> Scan:
    """A `Scan` from `vertices` (V, 3) in `unit` and `faces` (F, 3), which is empty for bare points.

    Nothing is welded or cleaned, and float32 millimetres and int32 indices are not copied.
    """
    points = _triples(vertices, "vertices", kinds="fiu")
    triangles = _triples(faces, "faces", kinds="iu")
    if not len(points):
        raise ScanError("empty: no vertices")
    check_size(len(points), len(triangles))
    check_indices(triangles, len(points))
    # A coordinate too large for float32 becomes infinite, which makes its vertex a missing one.
    with np.errstate(over="ignore", invalid="ignore"):
        points_mm = np.require(points, np.float32, ["C", "A"])
        if unit != Unit.MM:
            points_mm = points_mm * np.float32(unit.to_mm)
    # A sample nearly always finds a valid vertex, and costs a hundredth of the full search.
    if not (_any_valid(points_mm[::127]) or _any_valid(points_mm)):
        raise ScanError("no valid vertex: every one is (0, 0, 0) or not finite")
    return Scan(points_mm, np.require(triangles, np.int32, ["C", "A"]))


def check_indices(indices: NDArray[np.integer], vertex_count: int) -> None:
    """Refuse an index that names no vertex."""
    for index in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= index < vertex_count:
            raise ScanError(f"bad face index: {index}, and the vertices are 0 to {vertex_count - 1}")


def _triples(values: ArrayLike, name: str, kinds: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ScanError(f"wrong shape: the rows of {name} differ in length") from error
    if not array.size:
        return np.empty((0, 3), np.int32)
    if array.shape[1:] != (3,):
        raise ScanError(f"wrong shape: {name} are {array.shape}, not (n, 3)")
    if array.dtype.kind not in kinds:
        raise ScanError(f"wrong type: {name} cannot be {array.dtype}")
    return array


def _any_valid(vertices: NDArray[np.float32]) -> bool:
    return bool((np.isfinite(vertices).all(axis=1) & (vertices != 0).any(axis=1)).any())
