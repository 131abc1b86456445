import random
from contextlib import suppress
from itertools import pairwise

import pytest

from appliance.access.entry.hints import Hint, SteadyHint
from appliance.camera.sender import DepthSender
from appliance.daemon.entry.camera_reports import REPORTS_AT_ONCE, STARTING_S, CameraReports
from appliance.doctor.cameras import judge
from appliance.protocol.connection import RequestRefused, connect
from appliance.protocol.messages import MOST_CAMERAS, Camera, CameraReport, Reported
from appliance.reasons import Refusal
from tests.camera.live_door import empty, play, standing
from tests.site import ADA, wait_until


def send(site, report):
    with connect(site.config.sockets.scanner, 30) as line:
        line.send(report)
        line.receive(Reported)


def test_a_program_that_falls_silent_is_a_fault_unless_it_said_goodbye():
    now_s = 0
    reports = CameraReports(lambda: now_s)
    for name in ("porch", "hall", "old"):
        reports.take(CameraReport((Camera(name),), Hint.CLOSER))
    reports.take(CameraReport((Camera("hall"),), last=True))
    now_s = 3
    assert (reports.fault, reports.current) == (None, [])
    now_s = 6
    assert [each.name for each in reports.cameras if each.fault] == ["porch", "old"]
    reports.take(CameraReport((Camera("porch"),)))
    assert reports.fault == "old: its program has stopped reporting"
    reports.forget_silent()
    assert reports.cameras == [Camera("porch")]


def test_a_camera_of_the_config_whose_program_does_not_run_is_a_fault():
    now_s = 0
    reports = CameraReports(lambda: now_s, lambda: ["porch"])
    for _ in range(2):
        assert reports.fault is None
        now_s += STARTING_S + 1
        assert reports.fault == "porch: its program is not running"
        reports.take(CameraReport((Camera("porch"),)))
        assert reports.fault is None
        reports.take(CameraReport((Camera("porch"),), last=True))


def test_reports_are_limited_in_names_and_rate():
    reports = CameraReports(lambda: 0)
    for number in range(REPORTS_AT_ONCE):
        reports.take(CameraReport((Camera(str(number % MOST_CAMERAS)),)))
    for name, words in (("another", "cameras"), ("0", "a second")):
        with pytest.raises(Refusal, match=words):
            reports.take(CameraReport((Camera(name),)))


def test_bad_or_many_reports_are_refused_and_cost_no_attempts(staffed):
    for cameras in ([Camera("x" * 65)], [Camera("a", "\x1b[2J")], [Camera("a\n")], [Camera("a")] * 17):
        with pytest.raises(RequestRefused, match="breaks the protocol"):
            send(staffed, CameraReport(tuple(cameras)))
    with connect(staffed.config.sockets.scanner, 30) as line:
        refused = 0
        while refused < 600:  # more than the attempts that may be begun at once
            line.send(CameraReport(()))
            refused += b"busy" in line.receive_header()
    assert staffed.operator.status().last_frame_s is None
    assert staffed.outcome(ADA) == "granted"


def test_status_and_doctor_follow_a_camera(staffed):
    def found():
        return [each for each in staffed.run("doctor", "--json").records if each["check"] == "camera"]

    def until(condition, frames):
        play(sender, 200, until=lambda _: any(map(condition, staffed.operator.cameras())), porch=frames)

    with DepthSender(staffed.scanner, cameras=["porch"], simulated=True) as sender:
        until(lambda _: True, empty())
        assert staffed.operator.status().warnings["simulated"] == "porch shows no real people"
        assert staffed.new_events() == []
        until(lambda camera: camera.noise_mm, standing(ADA))
        (finding,) = found()
        assert (finding["state"], "porch: people stand 48 cm away" in finding["message"]) == ("ok", True)
        play(sender, 10, porch=standing(ADA))
        staffed.expect_pulse()

        sender.camera_failed("porch", "unplugged\n" + "x" * 500)
        wait_until(lambda: not sender.idle() and staffed.operator.status().faults)
        assert "fault:   camera_fault: porch: unplugged xxx" in staffed.run("status").stdout
        assert [each["state"] for each in found()] == ["failed"]
    assert (staffed.operator.status().ready, found()) == (True, [])
    assert "camera_fault" not in [reason for _, _, reason in staffed.new_events()]


def test_a_program_that_crashes_leaves_a_fault_until_a_reload(site):
    with suppress(RuntimeError), DepthSender(site.scanner) as sender:
        play(sender, 200, until=lambda _: site.operator.cameras(), porch=empty())
        raise RuntimeError
    assert wait_until(lambda: site.operator.status().faults) == {
        "camera_fault": "porch: its program has stopped reporting"
    }
    site.operator.reload()
    assert site.operator.status().ready


@pytest.mark.parametrize(
    ("distance_mm", "noise_mm", "state", "advice"),
    [
        (None, None, "note", "Stand where people will"),
        (480, 0.8, "ok", None),
        (750, 1.6, "note", "stand 59 cm away"),
        (900, 2.3, "failed", "stand 59 cm away"),
        (400, 2.3, "failed", "Clean its glass"),
        (250, 0.2, "note", "about 45 cm"),
    ],
)
def test_doctor_says_what_to_do_about_noise_and_distance(distance_mm, noise_mm, state, advice):
    found, _, fix = judge(Camera("porch", None, distance_mm, noise_mm))
    assert found == state
    assert advice in fix if advice else fix is None


@pytest.mark.parametrize("seed", range(5))
def test_a_hint_is_shown_long_enough_to_read_and_then_follows(seed):
    rng, steady, changes = random.Random(seed), SteadyHint(), []
    for frame in range(600):
        before = steady.shown
        steady.update(rng.choice(list(Hint)) if frame < 560 else Hint.NOBODY, frame / 30)
        changes += [frame] * (steady.shown is not before)
    assert min(later - earlier for earlier, later in pairwise(changes)) >= 30
    assert steady.shown is Hint.NOBODY


def test_a_hint_that_comes_and_goes_with_each_frame_changes_nothing():
    steady = SteadyHint()
    for frame in range(100):
        steady.update([Hint.CLOSER, Hint.HOLD_STILL, Hint.NOBODY][frame % 3], frame / 10)
        assert steady.shown is Hint.CLOSER
