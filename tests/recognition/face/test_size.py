"""The size that a refusal states is true, in the unit that the scan was read in."""

import numpy as np
import pytest

from appliance.reasons import Reason, Refusal
from appliance.recognition import learned
from appliance.recognition.face.find import find_face, refused_face
from appliance.recognition.face.units import work_out_unit
from appliance.scan.arrays import checked
from appliance.scan.units import Unit
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, scan_head
from tests.scenes import load, with_vertices

SCALES = (0.001, 0.01, 1 / 25.4, 1 / 2.54, 0.65, 1.45, 2.54, 10, 25.4, 1000)


@pytest.fixture(scope="module")
def simulated():
    return scan_head(head(1), np.random.default_rng(1), Rig(pitch_mm=2), Visit())


def refusal_of(scan):
    with pytest.raises(Refusal) as refusal:
        find_face(scan, learned.shipped().atlas)
    assert refusal.value.reason is Reason.WRONG_SIZE
    return refusal.value


def assert_stated_truly(scan, scale):
    atlas, vertices = learned.shipped().atlas, scan.vertices * scale
    size = find_face(scan, atlas).quality.size
    for unit in {Unit.MM, work_out_unit(vertices, scan.faces, atlas)}:
        if scale * unit.to_mm != pytest.approx(1):
            stated = float(refusal_of(checked(vertices, scan.faces, unit)).detail.split()[1])
            assert stated == pytest.approx(size * scale * unit.to_mm, rel=0.1)


@pytest.mark.parametrize("scale", SCALES)
def test_the_stated_size_is_true(simulated, scale):
    assert_stated_truly(simulated, scale)


@pytest.mark.parametrize("scale", [0.01, 1 / 25.4, 0.2, 1 / 2.54, 4])
def test_a_real_nose_is_not_taken_for_a_whole_face(shared, scale):
    assert_stated_truly(load(shared / "data" / "real" / "a" / "head-and-shoulders.obj"), scale)


def test_the_picture_of_a_giant_shows_the_size_that_was_stated(simulated):
    giant = with_vertices(simulated, simulated.vertices * 1.35)
    refusal = refusal_of(giant)
    face = refused_face(giant, learned.shipped().atlas, refusal)
    assert face.quality.size == pytest.approx(float(refusal.detail.split()[1]), abs=0.05)
