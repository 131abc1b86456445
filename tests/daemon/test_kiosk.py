"""A kiosk's claims and the stream of events. The `staffed` fixture fails a test that unlocks unexpectedly."""

import json
import time

import pytest
import zmq

from appliance.access.terms import Terms
from appliance.protocol.connection import connect
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import Decision, Enter
from appliance.sim.frames import frame_of
from tests.site import ADA, BO, CY, junk


def sent(attempt, frame, captured_s=None):
    attempt.send(frame, captured_s or time.monotonic())
    return attempt.decision().reason


@pytest.mark.parametrize("claim", [{"name": "ADA"}, {"badge": "007"}])
@pytest.mark.parametrize(
    ("seed", "expected", "event"),
    [
        (ADA, ("yes", "Ada"), ("verified", "Ada", "verified")),
        (BO, ("no", None), ("denied", "Ada", "no_match")),
    ],
)
def test_only_the_claimed_person_is_looked_for_and_nothing_unlocks(staffed, claim, seed, expected, event):
    with staffed.claiming(**claim) as answer:
        assert not staffed.present(frame_of(seed)).granted
        result = answer()
    assert ((result.answer, result.person), staffed.new_events()) == (expected, [event])


def test_with_no_usable_face_it_could_not_tell(staffed):
    assert staffed.kiosk.verify("Ada", timeout_s=0.1).reason == "timed_out"
    assert [(event.person, event.reason) for event in staffed.operator.log(1)] == [("Ada", "timed_out")]
    with staffed.claiming("Ada", timeout_s=1) as answer:
        assert not staffed.present(junk()).granted
        assert answer().answer == "could_not_tell"


def test_someone_unknown_or_not_allowed_gets_a_no(staffed):
    assert {staffed.kiosk.verify("Nobody").answer, staffed.kiosk.verify(badge="0").answer} == {"no"}
    staffed.enrol("Cy", CY, valid_until="2001-01-01")
    with staffed.claiming("Cy") as answer:
        staffed.present(frame_of(CY))
        result = answer()
    assert (result.answer, result.reason) == ("no", "expired")


def test_a_frame_from_before_the_claim_serves_nothing_and_a_lingerer_does_not_unlock(staffed):
    with staffed.scanner.attempt() as attempt:
        before_s = time.monotonic()
        with staffed.claiming("Ada") as answer:
            assert sent(attempt, frame_of(ADA), before_s) == "before_claim"
            while (reason := sent(attempt, frame_of(ADA))) == "before_claim":  # its age is rounded up
                pass
            assert (reason, answer().answer) == ("verified", "yes")
        assert sent(attempt, frame_of(ADA)) == "attempt_over"
    assert staffed.new_events() == [("verified", "Ada", "verified")]


def test_a_badge_joins_someone_whose_own_attempt_is_over(staffed):
    with staffed.scanner.attempt() as attempt:
        assert sent(attempt, frame_of(ADA)) == "granted"
        staffed.expect_pulse()
        with staffed.claiming(badge="007", opens=True) as answer:
            while sent(attempt, frame_of(ADA)) == "before_claim":
                pass
            assert answer().granted
    staffed.expect_pulse()


def test_a_new_claim_takes_the_place_of_one_that_waits(staffed):
    with staffed.claiming(badge="007", opens=True) as first, staffed.claiming("Bo") as second:
        assert first().reason == "superseded"
        assert not staffed.present(frame_of(ADA)).granted
        assert second().answer == "no"


def test_a_late_badge_and_pin_open_nothing(staffed):
    staffed.enrol("Di", None, badge="4", pin="1234")
    with connect(staffed.config.sockets.kiosk, timeout_s=30) as line:
        line.send(Enter(time.monotonic() - 60, "4", "1234"))
        assert line.receive(Decision).reason == "late"


def test_the_stream_tells_of_the_door_and_of_decisions_and_of_nothing_else(staffed):
    with connect(staffed.config.sockets.events, 30, zmq.SUB) as line:
        assert json.loads(line.receive_header())["state"] == "locked"
        assert [staffed.outcome(CY), staffed.outcome(ADA)] == ["no_match", "granted"]
        heard = [json.loads(line.receive_header()) for _ in range(4)]
    said = sorted(notice.get("state") or notice["reason"] for notice in heard)
    assert said == ["granted", "locked", "no_match", "unlocked"]
    assert {key for notice in heard for key in notice} == {
        *("type", "granted", "person", "reason", "message", "over"),
        *("state", "mode", "cause", "open", "alarms", "time", "event_id", "door"),
    }


def test_the_stream_begins_with_the_doors_state_even_if_there_is_no_board(make_site):
    site = make_site()
    site.board.close()
    site.start(until="relay_fault")
    with notices(site.config.sockets.events, timeout_s=10) as stream:
        assert next(iter(stream)).state == "unknown"


def test_a_duress_pin_is_heard_in_any_order_and_what_is_left_behind_bars_nobody(staffed):
    def at_the_screen(steps):
        for step in steps.split():
            if step.startswith("badge="):
                staffed.kiosk.show_badge(step.removeprefix("badge="))
            for key in step if step.isdigit() else [step] * (step == "ok"):
                staffed.kiosk.press(key)

    staffed.operator.change("Ada", Terms(pin="1111"))
    staffed.operator.change("Bo", Terms(pin="2222", duress_pin="3333"))
    for mode, steps, own, is_duress in (
        ("face", "3333 ok badge=7", {}, True),
        ("face", "3333", {}, True),
        ("face", "1111 ok", {}, False),
        ("badge_face", "3333 badge=7", {}, True),
        ("badge_face", "1111 ok badge=7", {}, False),
        ("badge_face", "badge=007", {"badge": "7", "pin": "3333"}, True),
        ("face_pin", "1111 ok", {"pin": "3333"}, True),
    ):
        staffed.configure(mode=mode)
        staffed.kiosk.press("cancel")
        at_the_screen(steps)
        assert staffed.outcome(BO, **own) == "granted", (mode, steps)
        assert staffed.new_events().count(("duress", "Bo", None)) == is_duress, (mode, steps)
