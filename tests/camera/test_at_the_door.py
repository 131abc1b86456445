"""A depth camera in front of the real daemon."""

from itertools import chain, islice

from appliance.camera.sender import DepthSender
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import Decision
from tests.camera.live_door import empty, play, standing
from tests.site import ADA, BO, STRANGER


def test_a_queue_with_no_gap_gives_each_person_one_event(staffed):
    staffed.configure(max_scored=1)  # so that the stranger's attempt is logged without a wait
    staffed.new_events()
    queue = chain(*[islice(standing(seed), 12) for seed in (ADA, STRANGER, BO)])
    with DepthSender(staffed.scanner) as sender:
        outcomes = play(sender, 36, only=queue) + play(sender, 10, only=empty())
    assert outcomes == [("granted", "Ada"), ("no_match", None), ("granted", "Bo")]
    staffed.expect_pulse()
    staffed.expect_pulse()
    assert sorted(staffed.new_events(), key=str) == [
        ("denied", None, "no_match"),
        ("granted", "Ada", "granted"),
        ("granted", "Bo", "granted"),
    ]


def test_a_badge_that_is_shown_later_opens_the_door(staffed):
    staffed.configure(mode="badge_face")
    frames = standing(BO)
    with DepthSender(staffed.scanner) as sender:
        assert play(sender, 10, only=frames) == []
        with staffed.claiming(opens=True, badge="7") as answer:
            assert play(sender, 200, until=any, only=frames) == [("granted", "Bo")]
            assert answer().granted
    staffed.expect_pulse()


def test_one_stay_is_compared_no_more_often_than_its_risk_allows(staffed):
    staffed.configure(max_scored=2)
    frames = standing(STRANGER)
    with DepthSender(staffed.scanner) as sender, notices(staffed.config.sockets.events) as stream:
        next(iter(stream))
        assert play(sender, 200, until=any, only=frames) == [("no_match", None)]
        staffed.enrol("Di", STRANGER)  # so that any further comparison would open the door
        assert play(sender, 15, only=frames) == []
        heard = iter(lambda: stream.next_within(0), None)
        assert [each.over for each in heard if isinstance(each, Decision)] == [False, True]
        staffed.expect_no_command()
        play(sender, 10, only=empty())
        assert play(sender, 200, until=any, only=frames) == [("granted", "Di")]
    staffed.expect_pulse()


def test_the_door_goes_on_when_one_of_two_cameras_drops_out(staffed):
    def faults():
        return staffed.operator.status().faults

    def logged():
        return [each.event for each in staffed.operator.log() if each.reason == "camera_fault"]

    left = standing(ADA)
    with DepthSender(staffed.scanner, cameras=["left", "right"]) as sender:
        outcomes = play(sender, 2, left=left, right=standing(ADA, visit=2))
        outcomes += play(sender, 200, until=lambda _: faults(), left=left)
        assert outcomes == [("granted", "Ada")]
        assert faults() == {"camera_fault": "right: no frames come from it"}
        assert play(sender, 200, until=any, left=standing(BO)) == [("granted", "Bo")]
        play(sender, 8, left=empty())
        play(sender, 200, until=lambda _: len(logged()) == 2, left=empty(), right=empty())
        assert staffed.operator.status().ready
    assert logged() == ["fault", "mended"]
    staffed.expect_pulse()
    staffed.expect_pulse()
