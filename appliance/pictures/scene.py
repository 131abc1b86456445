"""What `inspect --view` shows, as arrays in mm: in the face's frame if there is one, else the file's."""

from dataclasses import dataclass

import numpy as np

from appliance.pictures import marks
from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.face import grid
from appliance.recognition.face.find import Face
from appliance.recognition.face.pose import moved
from appliance.recognition.face.surface import mesh_of
from appliance.recognition.match.profiles import sfc_of
from appliance.recognition.match.signature import iso_geodesic_curves
from appliance.scan.arrays import Scan

_SCAN, _FACE = "#8794a6", "#c9bba5"
# The scan, the face and the lines lie on one surface. Each is lifted off the last, so that it shows.
_FACE_LIFT, _LINE_LIFT = np.array([0, 0, 1.0]), np.array([0, 0, 1.6])
_PLANE_Z_MM = (-70, 20)
_BEAD_MM = 2.5


@dataclass(frozen=True)
class Shape:
    """A mesh, a set of lines or a point cloud, in one colour."""

    points: Floats  # (N, 3), all finite
    cells: Ints  # triangles (M, 3), or segments (M, 2); none for bare points
    colour: str


def shapes_of(scan: Scan, face: Face | None) -> dict[str, Shape]:
    points = np.where(marks.measured(scan)[:, None], scan.vertices, np.float32(np.nan))
    if face is None:
        return {"scan": _finite(points, scan.faces, _SCAN)}
    skin = mesh_of(np.dstack([*grid.centres(grid.FINE_MM), np.where(face.skin, face.whole, np.nan)]))
    shapes = {
        "scan": _finite(moved(points, face.pose), scan.faces, _SCAN),
        "face": Shape(skin.vertices + _FACE_LIFT, skin.faces, _FACE),
        "plane": _lines(_outline(face)[None], marks.BLUE),
        "curves": _lines(iso_geodesic_curves(face) + _LINE_LIFT, marks.GREEN),
    }
    for line, (name, colour) in zip(
        marks.profile_lines(face, sfc_of(face)), marks.PROFILES.items(), strict=True
    ):
        shapes[name.lower()] = _lines(line[None] + _LINE_LIFT, colour)
    return shapes | {name: _bead(point + _LINE_LIFT) for name, point in marks.nose_points(face).items()}


def _outline(face: Face) -> Floats:
    """A closed rectangle in the symmetry plane."""
    y = grid.BOTTOM_MM + grid.HEIGHT_MM * np.array([0, 0, 1, 1, 0])
    z = np.take(_PLANE_Z_MM, [0, 1, 1, 0, 0])
    normal = face.plane.normal
    return np.column_stack([(face.plane.offset - normal[1] * y - normal[2] * z) / normal[0], y, z])


def _bead(centre: Floats) -> Shape:
    """An octahedron."""
    corners = _BEAD_MM * np.concatenate([np.eye(3), -np.eye(3)])
    sides = [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]
    return Shape(centre + corners, np.array(sides), marks.RED)


def _lines(polylines: Floats, colour: str) -> Shape:
    """From (lines, points, 3), with NaN for gaps."""
    index = np.arange(polylines[..., 0].size).reshape(polylines.shape[:2])
    return _finite(polylines.reshape(-1, 3), np.dstack([index[:, :-1], index[:, 1:]]).reshape(-1, 2), colour)


def _finite(points: Floats, cells: Ints, colour: str) -> Shape:
    kept = np.isfinite(points.sum(1))
    return Shape(points[kept], (np.cumsum(kept) - 1)[cells[kept[cells].all(1)]], colour)
