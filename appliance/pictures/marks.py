"""What is drawn on a face, flat or in 3D: its nose points and profiles, in the face's frame, with colours."""

import numpy as np

from appliance.recognition.compiled import Floats, Mask
from appliance.recognition.face.find import Face
from appliance.recognition.face.nose import intrinsic_frame
from appliance.recognition.face.pose import inverse, moved
from appliance.recognition.match.profiles import ACROSS, STEP_MM
from appliance.scan.arrays import Scan

BLUE, ORANGE, GREEN, RED, PURPLE = "#0b63b6", "#d9730d", "#12805c", "#c62828", "#8e44ad"
PROFILES = {"Symmetry": BLUE, "Forehead": PURPLE, "Cheek": ORANGE}
ACROSS_MM = STEP_MM * np.arange(-ACROSS, ACROSS + 1)


def nose_points(face: Face) -> dict[str, Floats]:
    nose = face.nose
    return {
        "bridge": face.profile[nose.bridge],
        "tip": face.profile[nose.tip],
        "base": face.profile[nose.base],
    }


def profile_lines(face: Face, sfc: np.ndarray) -> list[Floats]:
    """The `PROFILES` of an `SFC` record, each (N, 3), with NaN where no skin showed."""
    frame = intrinsic_frame(face.profile, face.nose, face.plane)
    _, y, z = moved(face.profile, frame).T
    lines = [np.insert(sfc["symmetry"], 0, 0, axis=1)]
    for level, cut in zip(sfc["levels"], sfc["across"], strict=True):
        middle = z[np.abs(y - level).argmin()]
        lines.append(np.column_stack([ACROSS_MM, np.full(len(cut), level), cut + middle]))
    return [moved(line, inverse(frame)) for line in lines]


def measured(scan: Scan) -> Mask:
    """The vertices that do not stand for missing depth."""
    return np.asarray(np.isfinite(scan.vertices).all(1) & scan.vertices.any(1))
