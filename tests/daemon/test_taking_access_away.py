"""Taking access away always works, and nothing gives it back by accident."""

import math
import time
from datetime import datetime

import pytest

from appliance.access.records import DoorMode
from appliance.access.terms import Terms
from appliance.protocol import messages as m
from appliance.protocol.connection import connect
from appliance.reasons import Refusal
from tests.site import ADA


def test_a_lookalikes_lost_badge_is_taken_away(staffed):
    staffed.operator.change("Ada", Terms(needs_badge=True))
    assert not staffed.operator.change("Ada", Terms(badge=None)).has_a_way_in
    assert [staffed.outcome(ADA, "007"), staffed.outcome(ADA)] == ["unknown_badge", "badge_needed"]
    assert staffed.operator.change("Ada", Terms(suspended=True)).suspended


def test_a_duress_pin_goes_with_the_usual_one(make_site):
    site = make_site().start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234", duress_pin="4321")
    person = site.operator.change("Di", Terms(pin=None))
    assert (person.has_pin, person.has_duress_pin) == (False, False)


def test_a_lockdown_of_all_doors_locks_this_one_even_with_no_store(make_site):
    site = make_site()
    site.config.store.path.write_text("damaged")
    site.start(until="started", unless=None)
    for order in ("unlock", "hold-open"):  # a command that fails must open nothing
        assert site.run("door", order, "--all").exit_code == 1
    assert not any(command.on for command in site.board.take_commands())
    result = site.run("door", "lockdown", "--all")
    assert (result.exit_code, "this door only" in result.output) == (1, True)
    assert site.run("door", "normal", "--all").exit_code == 1
    assert site.operator.status().door.mode == "lockdown"


def test_an_order_can_leave_a_lockdown_alone(make_site):
    operator = make_site().start_with_worker_stopped().operator
    operator.set_mode(DoorMode.LOCKDOWN)
    with pytest.raises(Refusal) as refusal:
        operator.ask(m.SetMode(DoorMode.NORMAL, time.monotonic(), unless_lockdown=True), m.DoorStatus)
    assert (refusal.value.reason, operator.status().door.mode) == ("lockdown", "lockdown")


def test_a_time_that_is_no_number_never_holds_the_door_open(make_site):
    site = make_site().start_with_worker_stopped()
    assert site.run("door", "hold-open", "--minutes", "nan").exit_code == 2
    with pytest.raises(ValueError, match="NaN"):
        site.operator.set_mode(DoorMode.HOLD_OPEN, math.nan)
    assert site.operator.status().door.mode == "normal"


def test_a_date_at_the_end_of_the_calendar_does_not_stop_the_daemon(make_site):
    site, early = make_site().start_with_worker_stopped(), datetime.fromisoformat("0001-01-01T00:00+01:00")
    for order in (
        {"type": "note_sync", "dated": early},
        {
            "type": "enrol",
            "name": "Di",
            "units": [],
            "consent": "yes",
            "awaits_face": True,
            "consented": early,
        },
    ):
        with connect(site.config.sockets.operator, 30) as line:
            line.send(order)
            with pytest.raises(Refusal, match="out of range"):
                line.receive(m.Enrolled)
    assert site.operator.people() == []
