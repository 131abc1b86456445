from dataclasses import replace

import numpy as np
import pytest

from appliance.camera.playback import one_scan
from appliance.reasons import Reason
from appliance.recognition import learned
from appliance.recognition.match.mosaic import mosaic_of
from appliance.recognition.match.regions import Evidence
from appliance.recognition.match.search import search
from appliance.recognition.recogniser import Recogniser
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, scan_head
from appliance.sim.stereo import StereoCamera
from tests.camera.scenes import WALK, frames_of
from tests.recognition.match.crowds import RISK, features_of, probe_of

COARSE = StereoCamera(size=(300, 300), focal_px=425, baseline_mm=50, window_px=7, noise_px=0.08)


def through_a_coarse_camera(seed, glasses=False):
    walk = replace(WALK, stand=replace(WALK.stand, glasses=glasses))
    return one_scan(frames_of(seed, walk=walk, camera=COARSE), Recogniser())


def test_what_a_hidden_region_holds_plays_no_part_and_hiding_weakens_the_evidence():
    parameters, enrolled = learned.shipped(), probe_of(1).features["regions"]
    model, mosaic = parameters.matcher.regions, mosaic_of(probe_of(1, 1).face, parameters.atlas)

    def score(depth_mm, shown):
        evidence = Evidence(model, model.read(replace(mosaic, depth_mm=depth_mm, shown=shown)))
        return evidence.log_ratios(enrolled["face"][None], enrolled["noise_kinds"])[0]

    face, shown = mosaic.depth_mm, mosaic.shown
    lower = shown & (np.arange(len(face)) < 0.6 * len(face))
    assert score(np.where(lower, face, face + 30), lower) == score(face, lower) < score(face, shown)
    assert abs(score(face, np.zeros_like(shown))) < 5


def test_a_fused_scan_is_trusted_less_than_a_precise_one_that_is_as_rough():
    door = Recogniser()
    fused, precise = door.describe(through_a_coarse_camera(1)), probe_of(1)
    assert fused.face.quality.noise_mm < 2 * precise.face.quality.noise_mm
    doubts = [np.median(each.evidence.reading.error.diagonal()) for each in (fused, precise)]
    assert doubts[0] > 2 * doubts[1]


@pytest.mark.parametrize("glasses", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_someone_enrolled_on_a_precise_scanner_gets_in_at_a_coarse_camera(seed, glasses):
    door, scan = Recogniser(), through_a_coarse_camera(seed, glasses)
    for other in {1, 2, 3} - {seed}:
        door.put(other, [features_of(other)])
    assert door.recognise(scan, RISK).reason is Reason.NO_MATCH
    door.put(seed, [features_of(seed)])
    assert door.recognise(scan, RISK).person == seed


def test_a_camera_enrolment_counts_as_coarse_and_a_scanners_does_not():
    door = Recogniser()
    door.put(1, [door.describe(through_a_coarse_camera(1)).features.tobytes()])
    door.put(
        2, [door.describe(scan_head(head(2), np.random.default_rng(1), Rig(), Visit())).features.tobytes()]
    )
    coarse, precise = (search(probe_of(seed, 1), door.gallery, door.matcher).coarseness[0] for seed in (1, 2))
    assert precise < 0.5 < 0.9 < coarse


def test_a_coarse_capture_does_not_spoil_a_precise_one():
    door, precise = Recogniser(), features_of(1)
    coarse = door.describe(through_a_coarse_camera(1)).features.tobytes()
    alone, both, worst = (
        door.score(probe_of(1, 1), each) for each in ([precise], [precise, coarse], [coarse])
    )
    assert both > 0.8 * alone + 0.2 * worst


def test_a_camera_face_that_is_rebuilt_from_its_stored_surface_serves_as_well():
    door, probe = Recogniser(), Recogniser().describe(through_a_coarse_camera(1, glasses=True))
    (capture,) = door.vet([through_a_coarse_camera(1)], RISK).captures
    assert door.score(probe, [door.rebuild(capture.surface)]) > 0.85 * door.score(probe, [capture.features])
