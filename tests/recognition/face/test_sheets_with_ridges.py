"""Paper that was given something like a nose is still no face."""

import numpy as np
import pytest

from appliance.reasons import Reason, Refusal
from appliance.recognition import learned
from appliance.recognition.face.find import find_face
from appliance.recognition.face.relief import LEAST_RELIEF, relief
from appliance.recognition.face.surface import mesh_of
from appliance.scan.arrays import Scan
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, scan_head
from tests.scenes import turned

X, Y = np.meshgrid(np.arange(-100, 100, 2.0), np.arange(-130, 130, 2.0))
NOSES = {
    "ridge": lambda width: np.exp(-0.5 * (X / width) ** 2),
    "crease": lambda width: 1 - np.abs(X) / (1.6 * width),
    "short ridge": lambda width: np.exp(-0.5 * (X / width) ** 2 - (Y / 28) ** 4),
    "cone": lambda width: 1 - np.hypot(X / 1.6, Y / 2.2) / width,
    "wedge": lambda width: np.minimum(1 - Y / 45, 1 + Y / 10) - np.abs(X) / (1.6 * width),
    "bump": lambda width: np.exp(-0.5 * ((X / width) ** 2 + (Y / 16) ** 2)),
}


@pytest.mark.parametrize("nose", NOSES)
@pytest.mark.parametrize("seed", range(3))
def test_a_rolled_or_folded_sheet_with_a_nose_is_refused(nose, seed):
    rng = np.random.default_rng(seed)
    sheet = -(X**2) / rng.uniform(140, 400) if seed % 3 else -np.abs(X) * rng.uniform(0, 0.5)
    z = sheet + rng.uniform(18, 34) * np.maximum(NOSES[nose](rng.uniform(8, 14)), 0)
    scan = turned(mesh_of(np.dstack([X, Y, z])), seed, noise_mm=rng.uniform(0, 0.6))[0]
    with pytest.raises(Refusal) as refusal:
        find_face(scan if seed % 2 else Scan(scan.vertices, scan.faces[:0]), learned.shipped().atlas)
    assert refusal.value.reason in (Reason.FLAT_OBJECT, Reason.NO_FACE)


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_face_with_glasses_and_a_fringe_has_relief(seed):
    atlas, visit = learned.shipped().atlas, Visit((15, 0, 0), hairline_mm=25, glasses=True)
    scan = scan_head(head(seed), np.random.default_rng(seed), Rig(wraps=False, noise_mm=0.9), visit)
    assert relief(find_face(scan, atlas).depth, atlas) > LEAST_RELIEF
