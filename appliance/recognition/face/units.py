"""Work out the unit of a file that an operator names. Scanners declare theirs, and never come here."""

import numpy as np

from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.peaks import extent
from appliance.recognition.face.search import SURE_ODDS, faces_in
from appliance.recognition.face.size import SCENE_MM, USUAL_MM
from appliance.scan.arrays import checked
from appliance.scan.units import Unit


def work_out_unit(vertices: Floats, faces: Ints, atlas: Atlas) -> Unit:
    """The unit in which the mesh holds a life-size face; failing that, in which it is most nearly bust-sized.

    Extent alone cannot tell a face in mm from a room in cm, so where both are possible it looks for the face.
    """
    size = max(extent(vertices), 1e-9)
    units = sorted(Unit, key=lambda unit: abs(np.log(size * unit.to_mm / USUAL_MM)))
    possible = [unit for unit in units if size * unit.to_mm > SCENE_MM[0]]
    if len(possible) > 1:
        for unit in possible:
            found = faces_in(checked(vertices, faces, unit), atlas)
            if found and found[0].odds > SURE_ODDS / 2:
                return unit
    return units[0]
