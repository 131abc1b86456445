import re
import time
from contextlib import closing
from itertools import count, cycle, islice
from pathlib import Path

from appliance.camera.recording import write_recording
from appliance.camera.sender import DepthSender
from appliance.reasons import Reason
from appliance.sim.walks import Walk
from tests.camera.scenes import CAMERA, frames_of, in_a_row, nobody
from tests.site import ADA, BO, STRANGER


def ticks():
    """The times of a live camera's frames, each given once it has come."""
    for due_s in count(time.monotonic(), 0.1):
        time.sleep(max(due_s - time.monotonic(), 0))
        yield due_s


def standing(seed):
    return cycle(frames_of(seed, walk=Walk(moving_s=0, standing_s=0.8)))


def play(sender, clock, frames, most):
    """Until an attempt ends."""
    for frame, captured_s in islice(zip(frames, clock, strict=False), most):
        if outcomes := sender.see(frame.depth, frame.intrinsics, captured_s=captured_s):
            return [(outcome.reason, outcome.person) for outcome in outcomes]
    return []


def test_a_replayed_queue_opens_for_those_who_are_enrolled(staffed, tmp_path):
    write_recording(tmp_path / "queue", in_a_row(nobody(2), frames_of(STRANGER), frames_of(BO)))
    result = staffed.run("camera", "--replay", tmp_path / "queue", "--json")
    assert [(line["granted"], line["person"], line["reason"]) for line in result.records] == [
        (False, None, "no_match"),
        (True, "Bo", "granted"),
    ]
    assert result.exit_code == 0
    staffed.expect_pulse()
    assert staffed.new_events() == [("denied", None, "no_match"), ("granted", "Bo", "granted")]


def test_an_empty_view_logs_nothing_and_a_bad_frame_is_named(staffed, tmp_path):
    write_recording(tmp_path, nobody(3))
    assert staffed.run("camera", "--replay", tmp_path, "--fps", 100).stdout == ""
    (tmp_path / "depth/000002.png").write_text("")
    result = staffed.run("camera", "--replay", tmp_path, "--fps", 100)
    assert (result.exit_code, "000002.png: damaged" in result.stderr) == (2, True)
    assert staffed.new_events() == []


def test_someone_who_lingers_gets_one_grant_and_can_then_be_verified(staffed):
    frames = standing(ADA)
    with DepthSender(staffed.scanner) as sender:
        clock = ticks()
        assert play(sender, clock, frames, 200) == [(Reason.GRANTED, "Ada")]
        staffed.expect_pulse()
        assert play(sender, clock, frames, 12) == []
        assert sender.hint == "hold_still"
        with staffed.claiming("Ada") as answer:
            assert play(sender, clock, frames, 200) == [(Reason.VERIFIED, "Ada")]
            assert answer().reason is Reason.VERIFIED
    staffed.expect_no_command()


def test_it_outlives_the_daemon(staffed):
    with DepthSender(staffed.scanner) as sender:
        staffed.stop()
        clock = ticks()
        assert play(sender, clock, standing(BO), 6) == []
        assert play(sender, clock, nobody(12), 12) == [(Reason.NOT_READY, None)]
        staffed.start()
        staffed.board.take_commands()
        clock = ticks()
        assert play(sender, clock, standing(ADA), 200) == [(Reason.GRANTED, "Ada")]
    while not staffed.board.next_command().on:
        pass
    assert staffed.board.next_command().on is False


def test_the_manuals_example(staffed):
    manual, names = (Path(__file__).parents[2] / "docs/integrate/scanners.md").read_text(), {}
    exec(re.findall(r"```python\n(from appliance.camera.*?)```", manual, re.DOTALL)[0], names)
    lens = CAMERA.intrinsics
    frames = (frame.depth for frame, _ in islice(zip(standing(ADA), ticks(), strict=False), 200))
    door = names["serve_door"](staffed.config.sockets.scanner, frames, lens.fx, lens.fy, lens.cx, lens.cy)
    with closing(door):
        assert next(door).person == "Ada"
    staffed.expect_pulse()
