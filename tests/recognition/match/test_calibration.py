import numpy as np
import pytest

from appliance.reasons import Reason
from appliance.recognition import learned
from appliance.recognition.match.calibration import LEAST_PEOPLE
from appliance.recognition.match.search import FINALISTS, SHORTLIST, Ranking, search
from appliance.recognition.recogniser import LEAD, Recogniser
from appliance.sim.frames import scan_of
from tests.recognition.match.crowds import RISK, crowd, probe_of


def test_the_threshold_rises_with_the_gallery_and_as_the_risk_falls():
    threshold = learned.shipped().matcher.calibration.threshold
    assert threshold(1e-4, 1) == threshold(1e-4, LEAST_PEOPLE) < threshold(1e-4, 1000) < threshold(1e-6, 1000)
    assert threshold(1e-4, 10_000) == pytest.approx(threshold(1e-5, 1000))


def test_a_coarse_enrolment_is_held_to_more_in_a_large_gallery():
    threshold = learned.shipped().matcher.calibration.threshold
    assert threshold(RISK, 40, 1) == pytest.approx(threshold(RISK, 40))
    assert threshold(RISK, 1000, 1) > threshold(RISK, 1000) + 8


def test_a_coarse_enrolment_is_held_to_more_among_unfamiliar_faces():
    threshold = learned.shipped().matcher.calibration.threshold
    assert threshold(RISK, 5, 1, -0.5) == threshold(RISK, 5, 0, 0.5) == threshold(RISK, 5)
    assert threshold(RISK, 5, 1, 0.5) > threshold(RISK, 5) + 12


def test_the_owner_is_found_in_a_crowd_larger_than_the_shortlist():
    site = crowd(3000)
    site.put(1, [probe_of(1).features.tobytes()])
    ranking = search(probe_of(1, 1), site.gallery, site.matcher)
    assert len(ranking.rows) == SHORTLIST
    assert site.identify(ranking, RISK, 3001).person == 1
    assert np.count_nonzero(ranking.everyone() > -99.9) <= SHORTLIST
    assert (
        site.gallery.rows[1]
        not in search(probe_of(1, 1), site.gallery, site.matcher, absent=site.gallery.rows[1]).rows
    )


@pytest.mark.parametrize(
    ("above_threshold", "reason"),
    [
        ([1, -LEAD, -50, -50], Reason.GRANTED),
        ([-0.1, -50, -50, -50], Reason.NO_MATCH),
        ([50, 0, -50, -50], Reason.AMBIGUOUS),
        ([1, -1, -50, -50], Reason.AMBIGUOUS),
        ([50, -50, -50, 1], Reason.AMBIGUOUS),
        ([-50, -50, -50, 50], Reason.NO_MATCH),  # only those whom all three matchers saw can win
        ([np.nan, -50, -50, -50], Reason.NO_MATCH),
        ([50, np.nan, -50, -50], Reason.NO_MATCH),
        ([50, -50, -50, np.nan], Reason.AMBIGUOUS),
    ],
)
def test_the_verdict_for_each_pattern_of_scores(above_threshold, reason):
    site = crowd(FINALISTS + 1)
    scores = site.matcher.calibration.threshold(RISK, 4) + np.array(above_threshold)
    assert (
        site.identify(Ranking(None, np.arange(4), None, None, None, scores, np.zeros(4), 0), RISK, 4).reason
        is reason
    )


def test_several_captures_count_together():
    door = Recogniser()
    captures = [probe_of(1, visit).features.tobytes() for visit in (0, 2, 3)]
    alone = [door.score(probe_of(1, 1), [capture]) for capture in captures]
    assert door.score(probe_of(1, 1), captures) > np.mean(alone) + 3


def test_a_close_pair_is_enrolled_with_a_warning():
    door = Recogniser()
    door.put(1, [probe_of(1).features.tobytes()])
    score, calibration = (
        door.score(probe_of(1, 1), [probe_of(1).features.tobytes()]),
        door.matcher.calibration,
    )
    just_too_strict = RISK * 10 ** ((calibration.threshold(RISK, 1) - score - 2) / calibration.per_decade)
    enrolment = door.vet([scan_of(1, 1)], just_too_strict)
    assert (enrolment.refusal, enrolment.similar, len(enrolment.captures)) == (None, (1,), 1)
    assert door.vet([scan_of(2, 1)], RISK).similar == ()
