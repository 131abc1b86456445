"""Live enrolment, through the real daemon."""

import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from appliance.protocol.connection import RequestRefused
from appliance.protocol.messages import CaptureScans
from appliance.reasons import Reason
from appliance.sim.frames import frame_of
from tests.site import ADA, BO, CY, STRANGER, junk, wait_until


def is_capturing(site):
    """A frame with no face is logged as a denial, unless a capture takes it."""
    site.new_events()
    site.present(junk())
    return not site.new_events()


@contextmanager
def capturing(site, count, timeout_s=60, **whose):
    with ThreadPoolExecutor() as pool:
        capture = pool.submit(site.operator.capture_with, CaptureScans(count, timeout_s, **whose))
        try:
            wait_until(lambda: is_capturing(site))
            yield capture
        finally:
            site.operator.capture(0, 1)


@contextmanager
def enrolling(site, stdin, *options):
    command = [sys.executable, "-m", "appliance", "--config", site.config_path, "enrol", "Cy", "--live"]
    with subprocess.Popen([*command, "--consent", "form", "--count", "1", *options], stdin=stdin) as process:
        try:
            wait_until(lambda: is_capturing(site))
            yield process
        finally:
            process.kill()


def test_a_capture_ends_by_itself_and_the_door_works_again(staffed):
    with pytest.raises(RequestRefused) as refused:
        staffed.operator.capture(1, 0.1)
    assert refused.value.reason is Reason.TIMED_OUT
    assert staffed.outcome(ADA) is Reason.GRANTED


def test_neither_an_enrolled_sitter_nor_the_rest_of_their_approach_opens_the_door(staffed):
    with capturing(staffed, 1) as capture:
        asked_s = time.monotonic()
        with staffed.scanner.attempt() as attempt:
            most_lag_s = time.monotonic() - asked_s  # the daemon dates each frame up to this much too early
            attempt.send(frame_of(ADA, visit=0), staffed.scanner.clock())
            assert attempt.decision().reason is Reason.ENROLLING
            assert len(capture.result().portraits) == 1
            time.sleep(most_lag_s)
            attempt.send(frame_of(ADA), staffed.scanner.clock(), last=True)
            assert attempt.decision().reason is Reason.ATTEMPT_OVER
    staffed.expect_no_command()
    assert staffed.outcome(ADA) is Reason.GRANTED


def test_those_who_are_enrolled_enter_while_a_capture_waits(staffed):
    with capturing(staffed, 1, skip_enrolled=True) as capture:
        assert staffed.outcome(ADA) is Reason.GRANTED
    assert capture.exception().reason is Reason.ALREADY_ENROLLED
    with capturing(staffed, 1, skip_enrolled=True, of="ada") as capture:
        assert staffed.outcome(BO) is Reason.GRANTED
        assert staffed.outcome(ADA) is Reason.ENROLLING
        assert capture.result().missing == 0


def test_a_badge_is_served_while_a_capture_waits(staffed):
    staffed.configure(mode="badge_face")
    with capturing(staffed, 1, skip_enrolled=True):
        assert staffed.outcome(BO) is Reason.BADGE_NEEDED
        assert staffed.outcome(BO, badge="7") is Reason.GRANTED
        with staffed.claiming(opens=True, badge="007"):
            assert staffed.outcome(ADA) is Reason.GRANTED


@pytest.mark.parametrize("skip_enrolled", [True, False])
def test_when_the_sitter_walks_off_nobody_else_is_captured_or_shut_out(staffed, skip_enrolled):
    with capturing(staffed, 3, skip_enrolled=skip_enrolled) as capture:
        assert staffed.present(frame_of(CY, visit=0)).reason is Reason.ENROLLING
        assert [staffed.outcome(seed) for seed in (STRANGER, ADA)] == [Reason.NO_MATCH, Reason.GRANTED]
    assert (len(capture.result().portraits), capture.result().missing) == (1, 2)


@pytest.mark.parametrize(("misses", "reason"), [(2, Reason.GRANTED), (3, Reason.ATTEMPT_OVER)])
def test_a_capture_gives_an_attempt_no_more_tries_than_the_door_would(staffed, misses, reason):
    with capturing(staffed, 10, skip_enrolled=True) as capture, staffed.scanner.attempt() as attempt:
        for seed in [CY] * misses + [ADA]:
            attempt.send(frame_of(seed, visit=0), staffed.scanner.clock())
            decision = attempt.decision()
    assert decision.reason is reason
    assert capture.exception().reason is Reason.ALREADY_ENROLLED  # what was taken of them is dropped
    if decision.granted:
        staffed.expect_pulse()


def test_it_says_when_fewer_scans_came_than_were_asked_for(staffed):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(staffed.run, "enrol", "Cy", "--live", "--yes", "--consent", "form")
        wait_until(lambda: is_capturing(staffed))
        staffed.present(frame_of(CY, visit=0))
        staffed.operator.capture(0, 1)
    assert (result.result().exit_code, "only 1 of the 3 scans came" in result.result().stderr) == (0, True)


def test_a_frame_taken_during_a_capture_opens_nothing_when_it_comes_after(staffed):
    with capturing(staffed, 1) as capture:
        captured_s = staffed.scanner.clock()
    assert capture.exception().reason is Reason.NO_FACE
    assert staffed.scanner.present(frame_of(ADA), captured_s).reason is Reason.ENROLLING


@pytest.mark.parametrize(("answer", "saved"), [(b"y\n", True), (b"n\n", False)])
def test_nothing_is_saved_unless_the_operator_confirms(staffed, answer, saved):
    keyboard, terminal = pty.openpty()
    with enrolling(staffed, terminal) as process:
        assert staffed.present(frame_of(CY, visit=0)).reason is Reason.ENROLLING
        os.write(keyboard, answer)
        assert process.wait() == (0 if saved else 1)
    os.close(keyboard)
    os.close(terminal)
    assert staffed.outcome(CY) is (Reason.GRANTED if saved else Reason.NO_MATCH)


def test_ctrl_c_ends_the_capture(staffed):
    with enrolling(staffed, subprocess.DEVNULL, "--yes") as process:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    assert staffed.outcome(ADA) is Reason.GRANTED


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (["Cy"], "no_consent"),
        (["ada", "--consent", "form"], "name_taken"),
        (["Cy", "--consent", "form", "--badge", "007"], "badge_taken"),
        (["Cy", "--consent", "form", "--add"], "unknown_person"),
        (["Ada", "--add", "--count", "10"], "too_many_scans"),
    ],
)
def test_a_wrong_call_is_refused_before_capturing(staffed, call, reason):
    result = staffed.run("enrol", *call, "--live", "--yes", "--timeout", 0.1, "--json")
    assert (result.exit_code, result.records[0]["reason"]) == (2, reason)


def test_a_scan_can_be_checked_against_an_enrolled_face(staffed):
    assert staffed.operator.appraise(frame_of(ADA, visit=2), of="ada").skin > 0.5
    for name, reason in (("Bo", Reason.SCANS_DISAGREE), ("Cy", Reason.UNKNOWN_PERSON)):
        with pytest.raises(RequestRefused) as refused:
            staffed.operator.appraise(frame_of(ADA, visit=2), of=name)
        assert refused.value.reason is reason
