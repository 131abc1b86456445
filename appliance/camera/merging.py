"""The faces that a door's cameras follow, as one scan. They are aligned by the face, not calibrated."""

from collections.abc import Sequence

import numpy as np

from appliance.camera.fusion import Layer
from appliance.camera.track import Track
from appliance.recognition.face import grid
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.face.surface import mesh_of
from appliance.scan.arrays import Scan

_LONGEST_EDGE_MM = 12.0
# Two surfaces of one face differ by less than this share of one frame's noise, or by less than this many mm.
_SAME_FACE, _SAME_FACE_MM = 0.5, 0.4
_LEAST_SHOWN = 0.5


def merged(lead: Track, others: Sequence[Track], since_s: float) -> tuple[Scan, list[Track]]:
    """A mesh in the axes of the lead's camera, and the tracks in it. Another face's track is left out."""
    surface, used = lead.surface(since_s), [lead]
    for other in others:
        theirs = other.surface(since_s)
        fit = lead.fit(grid.points_of(other.guide + theirs.heights, theirs.measured), 1.0, np.eye(3, 4))
        most_mm = max(_SAME_FACE * max(lead.noise_mm, other.noise_mm), _SAME_FACE_MM)
        if fit.shown > _LEAST_SHOWN and fit.misfit_mm < most_mm:
            weights = theirs.weights * fit.layer.measured  # the two grids differ by a few mm at most
            surface += Layer(fit.layer.heights * weights, weights)
            used.append(other)
    depth = np.where(surface.weights > 0, lead.guide + surface.heights, np.float32(np.nan))
    mesh = mesh_of(np.dstack([*grid.centres(grid.FINE_MM), depth]), _LONGEST_EDGE_MM)
    return Scan(moved(mesh.vertices, inverse(lead.pose)), mesh.faces), used
