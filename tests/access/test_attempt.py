from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.access.entry.attempt import Attempt
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

TURNED = Verdict(Reason.TURNED)
NO_MATCH = Verdict(Reason.NO_MATCH, score=1.0)


def test_frames_with_no_usable_face_cost_no_try():
    assert Attempt(1).after(TURNED).after(TURNED) == Attempt(1, TURNED)


def test_the_outcome_is_the_comparison_and_not_the_turning_away():
    assert Attempt(3).after(NO_MATCH).after(TURNED) == Attempt(2, NO_MATCH)


def test_a_passer_by_leaves_no_outcome():
    assert Attempt(1).after(Verdict(Reason.PASSING_BY)) == Attempt(1, is_passing_by=True)


def test_a_fault_ends_the_attempt():
    assert Attempt(3).after(Verdict(Reason.WORKER_FAULT)).over


@settings(derandomize=True, deadline=None)
@given(
    st.integers(1, 5),
    st.lists(st.builds(Verdict, st.sampled_from(Reason), score=st.sampled_from([None, 1.0]))),
)
def test_no_run_of_frames_collects_more_tries(tries, verdicts):
    attempt, compared = Attempt(tries), 0
    for verdict in verdicts:
        compared += not attempt.over and (verdict.score is not None or verdict.reason is Reason.NO_MATCH)
        attempt = attempt.after(verdict)
    assert compared <= tries
