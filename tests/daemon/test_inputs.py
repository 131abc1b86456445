"""The door's inputs and outputs, through the real daemon, on a Modbus board."""

import pytest

from appliance.access.records import DoorMode, EventFilter
from appliance.protocol.connection import RequestRefused
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import Duress
from tests.site import wait_until

LOCK, ALARM, DURESS = 1, 2, 3
WIRES = {
    "contact": {"input": 4, "active": "open"},
    "exit": {"input": 5, "active": "closed"},
    "fire": {"input": 6, "active": "open"},
    "tamper": {"input": 7, "active": "open"},
}
_READ_INPUTS = 2


def set_inputs(site, **inputs):
    """Returns the door's status, once the daemon has read them often enough to have acted."""
    for name, active in inputs.items():
        site.board.set_input(WIRES[name]["input"], active == (WIRES[name]["active"] == "closed"))
    site.board.requests.clear()
    wait_until(lambda: sum(request[1] == _READ_INPUTS for request in site.board.requests.copy()) >= 4)
    return site.operator.status().door


def coils(site):
    return {channel for channel in (LOCK, ALARM, DURESS) if site.board.is_on(channel)}


@pytest.fixture
def wired(make_site, request):
    """Its worker is stopped, or else the part that the test names is missing."""
    site = make_site(driver="modbus", alarm_channel=ALARM, duress_channel=DURESS, unlock_s=60, **WIRES)
    for wire in WIRES.values():
        site.board.set_input(wire["input"], wire["active"] == "open")
    if (missing := getattr(request, "param", "worker")) == "worker":
        site.start_with_worker_stopped()
    else:
        {"store": site.config.store.path, "key": site.config.store.keys / "store.key"}[missing].unlink()
        site.start(until="store_fault")
    assert (set_inputs(site).open, coils(site)) == (False, set())
    return site


@pytest.mark.parametrize("wired", ["worker", "store", "key"], indirect=True)
def test_inputs_alarms_and_the_operator_need_neither_worker_nor_store(wired):
    assert (set_inputs(wired, contact=True).alarms, coils(wired)) == (("forced_open",), {ALARM})
    assert (set_inputs(wired, contact=False, tamper=True).alarms, coils(wired)) == (("tamper",), {ALARM})
    assert (set_inputs(wired, tamper=False).alarms, coils(wired)) == ((), set())

    wired.operator.set_mode(DoorMode.LOCKDOWN)
    assert (set_inputs(wired, exit=True).cause, coils(wired)) == ("exit_button", {LOCK})
    assert (set_inputs(wired, contact=True).alarms, coils(wired)) == ((), {LOCK})
    assert (set_inputs(wired, contact=False).state, coils(wired)) == ("locked", set())  # the button is stuck
    assert (set_inputs(wired, fire=True).cause, coils(wired)) == ("fire", {LOCK})
    assert (set_inputs(wired, fire=False).state, coils(wired)) == ("locked", set())

    assert (wired.operator.unlock().cause, coils(wired)) == ("entry", {LOCK})
    wired.configure(held_open_s=0.5)
    set_inputs(wired, contact=True)
    wired.operator.set_mode(DoorMode.LOCKDOWN)
    for line in ("unlocked: exit button", "unlocked: fire input", "unlocked: once", "alarm: held_open"):
        wired.wait_for(line)
    assert (set_inputs(wired).alarms, coils(wired)) == (("held_open",), {ALARM})
    assert (set_inputs(wired, contact=False).alarms, coils(wired)) == ((), set())
    assert not wired.operator.status().ready


def test_each_unlock_and_alarm_is_in_the_log(wired):
    for name in ("tamper", "exit", "fire"):
        set_inputs(wired, **{name: True})
        set_inputs(wired, **{name: False})
    assert [f"{event.event} {event.detail}" for event in wired.operator.log()][1:] == [
        *("alarm tamper", "alarm_ended tamper", "unlocked exit button"),
        *("unlocked fire input", "alarm fire", "alarm_ended fire"),
    ]


def test_badge_and_pin_open_for_as_long_as_is_needed_and_duress_is_silent(wired):
    wired.configure(unlock_s=30, long_unlock_s=100)
    wired.enrol("Di", None, badge="1", pin="1234", duress_pin="4321")
    wired.enrol("Ed", None, badge="2", pin="1234", long_unlock=True)
    wired.board.take_commands()
    usual = wired.kiosk.enter("1", "1234")
    assert wired.kiosk.enter("2", "1234").person == "Ed"
    pulses = [(command.channel, command.pulse_s > 30) for command in wired.board.take_commands()]
    assert (usual.granted, pulses) == (True, [(LOCK, False), (LOCK, True)])

    with notices(wired.config.sockets.events, timeout_s=30) as stream:
        next(stream := iter(stream))
        assert wired.kiosk.enter("1", "4321") == usual
        assert isinstance(notice := next(stream), Duress)
        assert (notice.person, next(iter(wired.operator.log(only=EventFilter(outcomes=("duress",))))).id) == (
            "Di",
            notice.event_id,
        )
    assert [(c.channel, c.on) for c in wired.board.take_commands()] == [(DURESS, True)]
    assert wired.operator.status().door.alarms == ()
    assert wired.new_events()[-2:] == [("duress", "Di", None), ("granted", "Di", "granted")]


def test_a_board_at_fault_is_reported_unlocks_nothing_and_is_locked_when_it_is_back(wired):
    wired.enrol("Di", None, badge="1", pin="1234")
    for fault in ("silent", "garbage", "unplugged"):
        wired.operator.unlock()
        wired.new_events()
        if fault == "unplugged":
            wired.board.close()
        else:
            wired.board.fault = fault
        wired.wait_for("fault: relay_fault")
        wired.board.take_commands()
        assert wired.kiosk.enter("1", "1234").reason == "relay_fault"
        with pytest.raises(RequestRefused, match="does not answer"):
            wired.operator.set_mode(DoorMode.HOLD_OPEN)
        health = wired.operator.status()
        assert (health.door.state, health.door.open, "relay_fault" in health.faults) == (
            "unknown",
            None,
            True,
        )

        wired.board.fault = None
        if fault == "unplugged":
            wired.board.plug_in()
        wired.wait_for("mended: relay_fault")
        assert (set_inputs(wired).state, coils(wired)) == ("locked", set())
        assert not any(command.on for command in wired.board.take_commands())
        assert [event for event, _, _ in wired.new_events()] == ["fault", "denied", "mended"]
