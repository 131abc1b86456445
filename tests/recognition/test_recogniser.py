from itertools import combinations

import numpy as np
import pytest

from appliance.reasons import Reason
from appliance.recognition.match import gaussians
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.sim.frames import scan_of
from appliance.sim.heads import head
from appliance.sim.scanner import Rig, Visit, photograph, scan_head
from tests.scenes import load

RISK = 1e-4 / 3


def enrol(recogniser, person, *scans):
    enrolment = recogniser.vet(scans, RISK)
    assert (enrolment.refusal, enrolment.matched) == (None, ())
    recogniser.put(person, [capture.features for capture in enrolment.captures])
    return enrolment


@pytest.fixture
def three():
    recogniser = Recogniser()
    for seed in (1, 2, 3):
        enrol(recogniser, seed, scan_of(seed, 0))
    return recogniser


def test_each_is_known_and_a_stranger_is_not(three):
    assert [three.recognise(scan_of(seed, 1), RISK).person for seed in (1, 2, 3, 4)] == [1, 2, 3, None]


@pytest.mark.parametrize(
    ("rig", "visit"),
    [
        (Rig(), Visit((25, -12, 8))),
        (Rig(), Visit(glasses=True)),
        (Rig(), Visit(hairline_mm=18)),
        (Rig(wraps=False, noise_mm=0.8), Visit()),
        (Rig(pitch_mm=3.5), Visit()),
    ],
)
def test_someone_is_known_on_a_bad_day(three, rig, visit):
    assert three.recognise(scan_head(head(2), np.random.default_rng(0), rig, visit), RISK).person == 2


def test_bare_points_match_a_mesh(three):
    scan = scan_of(1, 1)
    assert three.recognise(Scan(scan.vertices, scan.faces[:0]), RISK).person == 1


def test_a_claim_is_checked_against_that_person_alone(three):
    assert [three.recognise(scan_of(1, 1), RISK, claimed).person for claimed in (1, 2, 99)] == [1, None, None]


def test_two_who_both_fit_get_no_grant_without_a_claim(three):
    three.put(9, [three.describe(scan_of(1, 2)).features.tobytes()])
    assert three.recognise(scan_of(1, 1), RISK).reason is Reason.AMBIGUOUS
    assert three.recognise(scan_of(1, 1), RISK, claimed=9).person == 9


def test_dropping_one_leaves_the_others_as_they_were(three):
    three.drop(1)
    assert [three.recognise(scan_of(seed, 1), RISK).person for seed in (1, 2, 3)] == [None, 2, 3]
    three.drop(3), three.drop(2)
    assert three.recognise(scan_of(2, 1), RISK).reason is Reason.NOBODY_ENROLLED


def test_a_face_that_is_enrolled_already_is_named(three):
    enrolment = three.vet([scan_of(2, 1)], RISK)
    assert (enrolment.matched, enrolment.similar) == ((2,), (2,))
    assert three.vet([scan_of(2, 1)], RISK, person=2).matched == ()
    assert three.vet([scan_of(2, 1)], RISK, person=1).matched == (2,)


@pytest.mark.parametrize("odd", range(3))
def test_the_scan_that_disagrees_is_named(odd):
    scans = [scan_of(5 if index == odd else 4, index) for index in range(3)]
    enrolment = Recogniser().vet(scans, RISK)
    assert (enrolment.refusal, enrolment.scan) == (Reason.SCANS_DISAGREE, odd)


def test_added_scans_must_agree_with_the_kept_ones(three):
    assert three.vet([scan_of(4, 0)], RISK, person=1, keep=True).refusal is Reason.SCANS_DISAGREE
    assert three.vet([scan_of(1, 1)], RISK, person=1, keep=True).refusal is None


def test_a_poor_scan_is_not_enrolled():
    rng = np.random.default_rng(0)
    hidden = scan_head(head(4), rng, visit=Visit(hairline_mm=12, glasses=True))
    for scan, reason in ((hidden, Reason.POOR_SCAN), (photograph(rng), Reason.FLAT_OBJECT)):
        enrolment = Recogniser().vet([scan_of(4, 0), scan], RISK)
        assert (enrolment.refusal, enrolment.scan) == (reason, 1)


def test_features_rebuilt_from_the_stored_surface_serve_as_well():
    recogniser = Recogniser()
    (capture,) = enrol(recogniser, 1, scan_of(1, 0)).captures
    before = recogniser.recognise(scan_of(1, 1), RISK).score
    recogniser.put(1, [recogniser.rebuild(capture.surface)])
    assert recogniser.recognise(scan_of(1, 1), RISK).score == pytest.approx(before, rel=0.1)
    assert len(capture.surface) + len(capture.features) < 15_000


def test_a_real_depth_camera_frame_is_admitted_on_its_neighbours(shared):
    recogniser = Recogniser()
    frames = {n: load(shared / f"data/real/d/frame-0{n}.ply") for n in (45, 50, 55, 65)}
    enrol(recogniser, 1, frames[45], frames[55], frames[65])
    assert recogniser.recognise(frames[50], RISK).person == 1


def test_no_real_person_matches_another_or_an_average_face(shared):
    recogniser = Recogniser()
    paths = [*shared.glob("data/real/[a-d]/*"), *shared.glob("data/average-faces/*")]
    probes = {path: recogniser.describe(load(path)) for path in paths}
    scores = [
        recogniser.either_way(probes[a], probes[b]) for a, b in combinations(paths, 2) if a.parent != b.parent
    ]
    assert len(scores) == 75
    assert max(scores) < recogniser.matcher.calibration.threshold(0.01, 1)


@pytest.mark.parametrize("spoilt", [1.01, np.nan])
def test_a_library_that_calculates_wrongly_stops_the_start(monkeypatch, spoilt):
    right = gaussians.blas.strsm
    monkeypatch.setattr(gaussians.blas, "strsm", lambda *args, **options: right(*args, **options) * spoilt)
    with pytest.raises(ArithmeticError, match="wrong answers"):
        Recogniser().warm_up()
