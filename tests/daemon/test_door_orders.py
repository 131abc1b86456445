"""The operator's orders and free passage, through the real daemon."""

import signal
import time

import pytest

from appliance.access.records import DoorMode, EventFilter
from appliance.daemon.door.door_orders import door_at_start
from appliance.protocol.connection import RequestRefused, connect
from appliance.protocol.messages import DoorStatus, Enrol, Enrolled, SetMode, Unlock
from appliance.protocol.wire import RawScan
from appliance.scan.units import Unit
from tests.site import ADA, wait_until


def unlocks(site):
    return [event.detail for event in site.operator.log(only=EventFilter(outcomes=("unlocked",)))]


def test_lockdown_shuts_out_everyone_but_the_operator(staffed):
    assert staffed.run("door", "lockdown").stdout == "locked, mode lockdown\n"
    assert staffed.outcome(ADA) == "lockdown"
    assert staffed.run("door", "unlock", "--json").exit_code == 0
    staffed.expect_pulse()
    assert staffed.run("door", "normal", "--json").records[0]["mode"] == "normal"
    assert staffed.outcome(ADA) == "granted"
    kinds = [kind for kind, _, _ in staffed.new_events()]
    assert kinds == ["mode_set", "denied", "unlocked", "mode_set", "granted"]


def test_lockdown_survives_a_restart_and_a_hold_does_not(make_site):
    site = make_site().start_with_worker_stopped()
    for order, mode, was_on in [("lockdown", "lockdown", False), ("hold-open", "normal", True)]:
        assert (site.run("door", order).exit_code, site.board.is_on()) == (0, was_on)
        site.stop()
        site.start_with_worker_stopped()
        assert (site.operator.status().door.mode, site.board.is_on()) == (mode, False)
    assert unlocks(site) == ["held open"]


def test_a_start_that_cannot_tell_whether_there_was_a_lockdown_assumes_one(make_site, tmp_path):
    config = make_site().config
    assert door_at_start(config).mode == "normal"
    config.store.path.parent.rename(tmp_path / "away")
    assert door_at_start(config).mode == "lockdown"
    (tmp_path / "away").rename(config.store.path.parent)


@pytest.mark.parametrize("age_s", [60, -60])
def test_a_late_order_unlocks_nothing_and_is_never_too_late_to_lock_down(staffed, age_s):
    sent_s = time.monotonic() - age_s
    assert staffed.operator.ask(SetMode(DoorMode.LOCKDOWN, sent_s), DoorStatus).mode == "lockdown"
    for order in (Unlock(sent_s), SetMode(DoorMode.HOLD_OPEN, sent_s), SetMode(DoorMode.NORMAL, sent_s)):
        with pytest.raises(RequestRefused, match="too late"):
            staffed.operator.ask(order, DoorStatus)
    assert staffed.operator.status().door.mode == "lockdown"


def test_no_jump_of_the_clock_lengthens_an_unlock(staffed):
    staffed.configure(unlock_s=0.5)
    for now in ("2001-01-01 12:00", "2099-01-01 12:00"):
        staffed.operator.unlock()
        staffed.operator.set_clock(now)
        staffed.expect_pulse()


def test_free_passage_keeps_to_its_hours_and_yields_to_lockdown_and_trial(staffed):
    def switches(on):
        assert wait_until(lambda: staffed.board.is_on() == on)

    operator, before = staffed.operator, unlocks(staffed)
    operator.set_clock("2027-03-01 12:00")
    staffed.configure(free_passage=["mon 09:00-17:00"])
    for end, begin_again in [
        (lambda: operator.set_mode(DoorMode.LOCKDOWN), lambda: operator.set_mode(DoorMode.NORMAL)),
        (lambda: staffed.configure(trial=True), lambda: staffed.configure(trial=False)),
        (
            lambda: operator.timetable(holidays={"2027-03-01": True}),
            lambda: operator.set_clock("2027-03-08 09:00"),
        ),
    ]:
        switches(on=True)
        end()
        switches(on=False)
        begin_again()
    switches(on=True)
    assert operator.status().door.cause == "free_passage"
    operator.set_clock("2027-03-08 17:00")
    switches(on=False)
    assert [command.on for command in staffed.board.take_commands()] == [True, False] * 4
    assert unlocks(staffed) == before + ["free passage"] * 4


@pytest.mark.parametrize("driver", ["modbus", "lcus", "numato"])
def test_after_a_kill_in_mid_pulse_modbus_relocks_by_itself_and_the_others_at_the_next_start(
    make_site, driver
):
    site = make_site(driver=driver, unlock_s=2 if driver == "modbus" else 60)
    site.start(until="started")
    site.operator.unlock()
    site.daemon.kill()
    site.daemon.wait()
    assert site.board.take_commands()[-1].on
    if driver != "modbus":
        assert site.board.is_on()
        site.stop()
        site.start(until="started")
    assert wait_until(lambda: not site.board.is_on())


def test_no_load_of_enrolments_holds_up_the_door_or_a_removal(make_site):
    site = make_site().start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234")
    large = RawScan(memoryview(bytes(24_000_000)), memoryview(bytes(48_000_000)), Unit.MM)
    with connect(site.config.sockets.operator, timeout_s=60) as line:
        for name in "ABC":
            line.send(Enrol(name, (Unit.MM,), "form"), [large])
        with pytest.raises(RequestRefused) as refused:
            line.receive(Enrolled)
        assert refused.value.reason == "busy"
        assert site.run("door", "lockdown").stdout == "locked, mode lockdown\n"
        assert site.operator.remove("Di").name == "Di"
        assert not line.has_reply()


def test_a_lockdown_that_a_stalled_daemon_did_not_answer_is_obeyed_afterwards(make_site, monkeypatch):
    site = make_site().start_with_worker_stopped()
    site.operator.set_mode(DoorMode.HOLD_OPEN)
    monkeypatch.setattr("appliance.cli.door._ANSWER_S", 0.2)
    site.daemon.send_signal(signal.SIGSTOP)
    result = site.run("door", "lockdown")
    site.daemon.send_signal(signal.SIGCONT)
    assert result.exit_code == 3
    wait_until(lambda: site.operator.status().door.mode == "lockdown" and not site.board.is_on())
