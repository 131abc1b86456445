"""Depth from a stereo camera without sub-pixel matching."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from appliance.reasons import Reason, Refusal
from appliance.recognition.face.pose import moved
from appliance.recognition.face.resample import rasterise
from appliance.recognition.face.surface import mesh_of
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.sim.heads import head
from tests.scenes import load, turned

DISTANCE_MM, FOCAL_PIXELS, PIXELS = 700, 480, 200


def seen(upright, step_mm, yaw_deg, as_points):
    """One depth frame, in axes of any direction. One pixel of disparity is `step_mm` at the nose."""
    points = Rotation.from_euler("y", yaw_deg, degrees=True).apply(upright.vertices) - (0, 0, DISTANCE_MM)
    points[:, :2] = points[:, :2] * FOCAL_PIXELS / -points[:, 2:] + PIXELS / 2
    depth = -rasterise(points.astype(np.float32), upright.faces, PIXELS, PIXELS, 100.0)
    focal_by_baseline = DISTANCE_MM**2 / step_mm
    depth = np.round(depth) if step_mm == 1 else focal_by_baseline / np.round(focal_by_baseline / depth)
    y, x = (np.indices(depth.shape) - PIXELS / 2) * depth / FOCAL_PIXELS
    scan = turned(mesh_of(np.dstack([x, y, -depth]), longest_mm=8 + 2 * step_mm), step_mm)[0]
    return Scan(scan.vertices, scan.faces[:0]) if as_points else scan


def assert_what_enrols_matches(clean, yaw_deg, as_points):
    recogniser = Recogniser()
    owner = recogniser.describe(clean)
    upright = Scan(moved(clean.vertices, owner.face.pose), clean.faces)
    enrolled = []
    for step_mm in (1, 3, 5, 10, 14):
        enrolment = recogniser.vet([seen(upright, step_mm, yaw_deg, as_points)], risk=1e-4)
        if enrolment.captures:
            enrolled.append(step_mm)
            score = recogniser.score(owner, [enrolment.captures[0].features])
            assert score > recogniser.matcher.calibration.threshold(1e-4, 1), step_mm
    assert 1 in enrolled
    assert max(enrolled) < 5


@pytest.mark.parametrize("as_points", [False, True])
@pytest.mark.parametrize(("seed", "yaw_deg"), [(1, 0), (2, 15)])
def test_a_terraced_scan_that_enrols_matches_its_owner(seed, yaw_deg, as_points):
    assert_what_enrols_matches(head(seed).mesh, yaw_deg, as_points)


@pytest.mark.parametrize(("name", "as_points"), [("a", True), ("b", False), ("c", False), ("c", True)])
def test_a_real_terraced_scan_that_enrols_matches_its_owner(shared, name, as_points):
    assert_what_enrols_matches(load(next((shared / "data" / "real" / name).iterdir())), 0, as_points)


@pytest.mark.parametrize("as_points", [False, True])
@pytest.mark.parametrize("step_mm", [8, 10, 12])
def test_wide_steps_are_noise_though_each_is_smooth(step_mm, as_points):
    with pytest.raises(Refusal, match="coarse steps") as refusal:
        Recogniser().describe(seen(head(1).mesh, step_mm, 0, as_points))
    assert refusal.value.reason is Reason.NOISY
