"""A mesh that is gathered block by block, and refused as soon as it passes a limit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.scan.limits import MAX_FACES, MAX_VERTICES, ScanError, check_limit


class MeshBuilder:
    """A collector of a mesh's vertices and triangles, which enforces the size limits."""

    def __init__(self) -> None:
        self._vertices, self._triangles = bytearray(), bytearray()
        self.vertex_count = self.triangle_count = 0

    def check_room(self, vertices: int = 0, triangles: int = 0) -> None:
        check_limit(self.vertex_count + vertices, MAX_VERTICES, "vertices")
        check_limit(self.triangle_count + triangles, MAX_FACES, "triangles")

    def add_vertices(self, vertices: NDArray[Any]) -> None:
        """`vertices` is (V, 3)."""
        self.check_room(vertices=len(vertices))
        self._vertices.extend(np.ascontiguousarray(vertices, np.float32).data)
        self.vertex_count += len(vertices)

    def add_triangles(self, triangles: NDArray[Any]) -> None:
        """`triangles` is (F, 3). It may name vertices that are still to come."""
        self.check_room(triangles=len(triangles))
        if triangles.dtype.kind not in "iu":
            raise ScanError(f"wrong type: faces cannot be {triangles.dtype}")
        for index in (triangles.min(), triangles.max()) if triangles.size else ():
            if not 0 <= index < MAX_VERTICES:  # or it could wrap round to a good one below
                raise ScanError(f"bad face index: {index}")
        self._triangles.extend(np.ascontiguousarray(triangles, np.int32).data)
        self.triangle_count += len(triangles)

    def add_polygons(self, sizes: NDArray[Any], corners: NDArray[Any]) -> None:
        """Split polygons into fans. `corners` holds `sizes[0]` indices, then `sizes[1]`, and so on."""
        if (sizes == 3).all():
            self.add_triangles(corners.reshape(-1, 3))
            return
        firsts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
        seconds = ranges(firsts + 1, counts)
        self.add_triangles(corners[np.column_stack([np.repeat(firsts, counts), seconds, seconds + 1])])

    def arrays(self) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        return (
            np.frombuffer(self._vertices, np.float32).reshape(-1, 3),
            np.frombuffer(self._triangles, np.int32).reshape(-1, 3),
        )


def ranges(starts: NDArray[Any], counts: NDArray[Any], step: int = 1) -> NDArray[np.intp]:
    """`counts[i]` numbers from each `starts[i]`, `step` apart, in one array."""
    offsets: NDArray[np.intp] = np.repeat(starts - (np.cumsum(counts) - counts) * step, counts)
    return np.arange(0, len(offsets) * step, step) + offsets
