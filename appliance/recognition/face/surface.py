"""The normalised face surface: all that is kept of an enrolment scan."""

import struct
import zlib

import numpy as np

from appliance.recognition.compiled import Floats
from appliance.recognition.face import grid
from appliance.scan.arrays import Scan

STEP_MM = 0.04  # rounding to this adds a tenth of the best scanners' noise
# Rows, columns, the first cell's x and y, the pitch and the step: a stored surface describes its own grid.
_HEADER = struct.Struct("<HHffff")


def pack(depth: Floats) -> bytes:
    """A fine depth map in about 7 KB: a header, then the deflated mask and steps between known cells."""
    x, y = grid.centres(grid.FINE_MM)
    known = np.isfinite(depth)
    steps = np.diff(np.round(depth[known] / STEP_MM).astype(np.int16), prepend=np.int16(0)).astype("<i2")
    body = np.packbits(known).tobytes() + steps.view(np.uint8).reshape(-1, 2).T.tobytes()
    return _HEADER.pack(*depth.shape, x[0, 0], y[0, 0], grid.FINE_MM, STEP_MM) + zlib.compress(body)


def unpack(packed: bytes) -> Scan:
    """A stored surface as a mesh, ready for whichever release's pipeline reads it."""
    return mesh_of(points_in(packed))


def points_in(packed: bytes) -> Floats:
    """A stored surface as an image of points (rows, columns, 3)."""
    rows, columns, left, bottom, pitch, step = _HEADER.unpack_from(packed)
    body = np.frombuffer(zlib.decompress(packed[_HEADER.size :]), np.uint8)
    mask, steps = np.split(body, [(rows * columns + 7) // 8])
    known = np.unpackbits(mask, count=rows * columns).astype(bool).reshape(rows, columns)
    depth = np.full((rows, columns), np.nan)
    depth[known] = step * np.cumsum(steps.reshape(2, -1).T.copy().view("<i2"))
    row, column = np.indices(depth.shape)
    return np.dstack([left + pitch * column, bottom + pitch * row, depth])


def mesh_of(points: Floats, longest_mm: float = np.inf) -> Scan:
    """Join an image of points (rows, columns, 3) into triangles, without NaN points or overlong edges."""
    index = np.arange(points[..., 0].size, dtype=np.int32).reshape(points.shape[:2])
    vertices = points.reshape(-1, 3).astype(np.float32)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]

    def short(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        edges = vertices.take(end, 0) - vertices.take(start, 0)
        return np.asarray(np.einsum("ijk,ijk->ij", edges, edges) < longest_mm**2)

    diagonal = short(a, c)
    halves = ((a, b, c), diagonal & short(a, b)), ((a, c, d), diagonal & short(a, d))
    faces = np.concatenate([np.stack([corner[whole] for corner in half], 1) for half, whole in halves])
    used = np.isfinite(vertices[:, 2])
    return Scan(vertices[used], (np.cumsum(used, dtype=np.int32) - 1).take(faces))
