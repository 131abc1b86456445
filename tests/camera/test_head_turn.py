"""Enrolment with a depth camera."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from appliance.camera.doorway import Doorway
from appliance.camera.playback import one_scan
from appliance.camera.sender import DepthSender
from appliance.reasons import Reason
from appliance.recognition.face import grid
from appliance.recognition.recogniser import Recogniser
from appliance.sim.heads import head
from appliance.sim.walks import Walk
from tests.camera.live_door import empty, play, standing, turning
from tests.camera.scenes import frames_of, in_a_row
from tests.daemon.test_live_capture import capturing
from tests.site import ADA, CY, STRANGER


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser()


def offers_while_enrolling(frames, recogniser):
    """Up to the first whole turn, as if a capture took everyone."""
    doorway, offers = Doorway(recogniser), []
    for frame in frames:
        if offer := doorway.see(frame):
            offers.append(offer)
            doorway.answered(offer, Reason.ENROLLING, over=False)
            if offer.is_turn:
                return offers
    pytest.fail("the turn never ended")


def error_mm(scan, seed, recogniser):
    """From the true surface, along its normal, once any small difference of pose is taken out."""
    true, face = recogniser.describe(head(seed).mesh).face, recogniser.describe(scan).face
    (x, y), z = grid.centres(grid.FINE_MM), true.whole
    up, across = np.gradient(z, grid.FINE_MM)
    moves = [np.ones_like(z), across, up, x + z * across, y + z * up, x * up - y * across]
    both = true.skin & face.skin & (y < 70)
    gaps, *moves = (
        each[both] / np.hypot(1, np.hypot(up, across))[both] for each in (face.depth - true.depth, *moves)
    )
    return np.sqrt(np.linalg.lstsq(np.transpose(moves), gaps)[1][0] / both.sum())


def test_a_whole_turn_is_nearer_the_true_face_than_any_frame_or_door_scan(recogniser):
    frames = in_a_row(islice(turning(CY), 70))
    *moments, turn = offers_while_enrolling(frames, recogniser)
    others = [each.scan for each in moments] + [one_scan([frame], recogniser) for frame in frames[5:11]]
    assert error_mm(turn.scan, CY, recogniser) < 0.9 * min(error_mm(each, CY, recogniser) for each in others)


def test_someone_who_cannot_turn_is_done_a_little_later(recogniser):
    still, turned = (
        offers_while_enrolling(in_a_row(islice(frames, 70)), recogniser)[-1]
        for frames in (standing(CY), turning(CY))
    )
    assert turned.captured_s < still.captured_s
    assert recogniser.describe_for_enrolment(still.scan).face.quality.skin > 0.9


def test_whoever_takes_someones_very_place_in_mid_turn_starts_afresh(recogniser):
    swapped = in_a_row(islice(standing(STRANGER), 40), islice(standing(CY), 70))
    first, *_, turn = offers_while_enrolling(swapped, recogniser)
    alone = offers_while_enrolling(in_a_row(islice(standing(CY), 70)), recogniser)[-1]
    assert turn.approach is not first.approach
    assert turn.captured_s > 9
    assert error_mm(turn.scan, CY, recogniser) < 1.1 * error_mm(alone.scan, CY, recogniser)


def test_a_turn_so_far_that_the_face_is_lost_still_ends(recogniser):
    sweep = frames_of(CY, 2, Walk(moving_s=0, standing_s=3, sweep_deg=75))
    turn = offers_while_enrolling(in_a_row(sweep[7:], sweep, sweep, sweep), recogniser)[-1]
    assert recogniser.describe_for_enrolment(turn.scan).face.quality.skin > 0.8


@pytest.mark.parametrize("count", [2, 3, 6])
def test_frames_that_end_in_mid_turn_are_taken_as_they_are(site, count):
    with capturing(site, 1, skip_enrolled=True) as capture, DepthSender(site.scanner) as sender:
        play(sender, count, only=standing(CY))
        assert [each.reason for each in sender.finish()] == [Reason.ENROLLING]
        assert len(capture.result().portraits) == 1


def test_a_live_enrolment_waits_for_a_whole_turn_and_the_door_works_meanwhile(staffed):
    def is_asked(_):
        return sender.hint == "turn_head"

    for frames in (standing(ADA), standing(STRANGER), turning(CY)):
        next(frames)  # drawn before the clock runs
    with ThreadPoolExecutor() as pool, DepthSender(staffed.scanner) as sender:
        call = ("enrol", "Cy", "--live", "--yes", "--consent", "form", "--timeout", 100)
        enrolling = pool.submit(staffed.run, *call)
        play(sender, 200, until=is_asked, only=standing(STRANGER))
        play(sender, 5, only=standing(STRANGER))
        play(sender, 9, only=empty())  # they walk off half way
        assert play(sender, 200, until=any, only=standing(ADA)) == [("granted", "Ada")]
        staffed.expect_pulse()

        frames = turning(CY)
        outcomes = play(sender, 400, until=lambda _: enrolling.done(), only=frames)
        assert (result := enrolling.result()).exit_code == 0
        assert "% done. They are asked to turn" in result.stderr
        assert "Warning" not in result.stderr
        outcomes += play(sender, 22, only=frames)
        assert outcomes == [("enrolling", None)]
        staffed.expect_no_command()
        play(sender, 9, only=empty())
        assert play(sender, 200, until=any, only=standing(CY)) == [("granted", "Cy")]
    staffed.expect_pulse()
