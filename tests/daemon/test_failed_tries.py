"""Guessing at the door, through the real daemon."""

from contextlib import ExitStack

from appliance.access.terms import Terms
from appliance.protocol.connection import connect
from appliance.protocol.messages import Change, PeopleList
from appliance.sim.frames import frame_of
from tests.site import ADA, STRANGER, wait_until


def test_a_restart_gives_no_fresh_guesses_and_a_back_off_hides_no_duress(make_site):
    site = make_site(max_failures=2, back_off_s=900).start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234", duress_pin="4321")
    for guess in ("0000", "0001"):
        assert site.kiosk.enter("4", guess).reason == "wrong_pin"
        site.kill()
        site.start_with_worker_stopped()
    site.new_events()
    assert {site.kiosk.enter("4", pin).reason for pin in ("0002", "1234", "4321")} == {"backed_off"}
    assert [kind for kind, _, _ in site.new_events()] == ["denied", "denied", "duress", "denied"]
    assert not any(command.on for command in site.board.take_commands())
    site.kill()
    site.start_with_worker_stopped()
    site.operator.change("Di", Terms(pin="5678"))
    assert site.kiosk.enter("4", "5678").granted


def test_attempts_in_parallel_share_one_pause(staffed):
    staffed.configure(max_failures=1)
    assert staffed.outcome(STRANGER) == "no_match"
    with ExitStack() as stack:
        attempts = [(stack.enter_context(staffed.scanner.attempt()), frame_of(STRANGER)) for _ in range(8)]
        for attempt, frame in attempts:
            attempt.send(frame, staffed.scanner.clock(), last=True)
        reasons = [attempt.decision().reason for attempt, _ in attempts]
    assert set(reasons) == {"no_match", "backed_off"}
    compared = [event.time for event in staffed.operator.log() if event.reason == "no_match"]
    assert (compared[-1] - compared[0]).total_seconds() > 0.5 * (len(compared) - 1)
    assert staffed.outcome(ADA) == "granted"


def test_many_failures_of_any_kind_raise_an_alarm(staffed):
    staffed.configure(max_failures=1)
    assert [staffed.outcome(STRANGER), staffed.outcome(STRANGER, "007")] == ["no_match"] * 2
    assert staffed.kiosk.enter("900").reason == "unknown_badge"
    assert staffed.operator.status().door.alarms == ()
    assert staffed.kiosk.enter("901").reason == "unknown_badge"
    assert wait_until(lambda: staffed.operator.status().door.alarms) == ("repeated_failures",)
    wait_until(
        lambda: ("alarm", "repeated_failures") in [(e.event, e.detail) for e in staffed.operator.log()]
    )


def test_two_changes_of_pins_at_once_are_both_kept(make_site):
    site = make_site().start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1111")
    with connect(site.config.sockets.operator, timeout_s=60) as line:
        for terms in (Terms(pin="2222"), Terms(duress_pin="3333")):
            line.send(Change("Di", terms))
        for _ in range(2):
            line.receive(PeopleList)
    reasons = [site.kiosk.enter("4", pin).reason for pin in ("1111", "2222", "3333")]
    assert reasons == ["wrong_pin", "granted", "granted"]
