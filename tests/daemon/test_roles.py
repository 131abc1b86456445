import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

import msgspec
import pytest

from appliance.access.records import DoorMode, EventFilter
from appliance.access.roles import Role
from appliance.access.terms import Terms
from appliance.protocol import messages as m
from appliance.reasons import Refusal
from appliance.scan.units import Unit
from tests.site import facelatch, junk, wait_until

PASSWORD = "a long password"
ALL = "admin reception guard auditor"


def orders():
    """Each kind of order, and who may give it. None of them changes anyone."""
    now_s = time.monotonic()
    return [
        (ALL, [m.Status(), m.ListCameras(), m.ReadAlerts(), m.ReadLog(), m.ReadTimetable()]),
        (ALL, [m.ListDoors(), m.ReadMetrics(), m.ReadRollCall()]),
        ("admin", [m.RevokeDoor("x"), m.Export("Di")]),
        (ALL, [m.CheckLogin(), m.SignOut(), m.SignIn("nobody", PASSWORD)]),
        ("admin reception auditor", [m.ListPeople(), m.CheckAccess(1), m.FindFormer([])]),
        ("admin reception auditor", [m.FindPeople(), m.ReadLog(EventFilter(search="007"))]),
        ("admin reception", [m.WorkOutUnit()]),
        ("admin reception", [m.Enrol("Di", ()), m.Change("Di", Terms()), m.Withdraw("Di"), m.Remove("Di")]),
        (
            "admin reception",
            [m.Export("Di", True), m.ForgetEntries("Di"), m.CaptureScans(0), m.AppraiseScan(Unit.MM)],
        ),
        (
            "admin guard",
            [m.SetMode(DoorMode.HOLD_OPEN, now_s, 1), m.SetMode(DoorMode.NORMAL, now_s), m.Acknowledge(0)],
        ),
        (
            "admin reception guard",
            [m.Unlock(now_s), m.ListUnknownBadges(), m.SetMode(DoorMode.LOCKDOWN, now_s)],
        ),
        ("admin guard", [m.Unlock(now_s)]),  # now in a lockdown
        ("", [m.SetMode(DoorMode.HOLD_OPEN, now_s), m.SetMode(DoorMode.HOLD_OPEN, now_s, 90_000)]),
        ("admin", [m.SetTimetable(), m.SetClock(), m.Reload(), m.LogNote("login"), m.ReadLastSync()]),
        ("admin", [m.NoteSync(datetime.now(UTC)), m.Change("Di", Terms(), roster_id="1"), m.ListLogins()]),
        ("admin", [m.SetLogin("x"), m.RemoveLogin("x"), m.PairScanner("x", "x"), m.RevokeScanner("x")]),
    ]


def signed_in(site, role):
    site.operator.ask(m.SetLogin(role, PASSWORD, Role(role)), m.Names)
    return replace(site.operator, login=site.operator.ask(m.SignIn(role, PASSWORD), m.Login))


def refusal_of(operator, order):
    try:
        operator.ask(order, m.Names, [junk()] * isinstance(order, m.AppraiseScan | m.WorkOutUnit))
    except Refusal as refusal:
        return refusal.reason
    except msgspec.ValidationError:  # it was answered, with another kind of reply
        pass
    return None


def test_each_role_against_every_order(site):
    assert {type(order) for _, some in orders() for order in some} == set(get_args(m.OperatorRequest))
    for role in Role:
        site.operator.set_mode(DoorMode.NORMAL)
        operator = signed_in(site, role)
        operator = replace(operator, login=msgspec.structs.replace(operator.login, role=Role.ADMIN))  # a lie
        for number, (allowed, _) in enumerate(orders()):
            for order in orders()[number][1]:
                assert (refusal_of(operator, order) != "not_allowed") == (role in allowed.split()), (
                    role,
                    order,
                )


def test_a_new_role_counts_at_once_and_an_admin_cannot_give_up_their_own(make_site):
    site = make_site().start_with_worker_stopped()
    admin, guard = signed_in(site, "admin"), signed_in(site, "guard")
    for order in (m.RemoveLogin("Admin"), m.SetLogin("admin", role=Role.GUARD)):
        assert refusal_of(admin, order) == "not_allowed"
    assert site.run("login", "role", "guard", "auditor", "--json").records == [
        {"name": "guard", "role": "auditor"}
    ]
    assert guard.people() == []
    with pytest.raises(Refusal, match="its role is auditor"):
        guard.unlock()
    reset = facelatch(
        "--config", site.config_path, "login", "set", "guard", "--json", input="another password\n"
    )
    assert (reset.records[0]["role"], refusal_of(guard, m.Status())) == ("auditor", "signed_out")


def test_wrong_passwords_and_sign_outs_are_logged_without_what_was_typed(make_site):
    site = make_site().start_with_worker_stopped()
    signed_in(site, "guard").ask(m.SignOut(), m.Done)
    for name in ("Guard", "my secret"):
        assert refusal_of(site.operator, m.SignIn(name, "wrong", "10.0.0.9")) == "wrong_password"
    assert [(each.reason, each.detail) for each in site.operator.log() if each.event == "login"][-3:] == [
        (None, "signed out"),
        ("wrong_password", "for guard, from 10.0.0.9"),
        ("wrong_password", "for an unknown name, from 10.0.0.9"),
    ]


def test_a_hold_ends_by_itself(site):
    signed_in(site, "guard").set_mode(DoorMode.HOLD_OPEN, for_s=0.3)
    commands = iter(site.board.next_command, None)
    assert next(commands).on
    next(command for command in commands if not command.on)
    wait_until(
        lambda: [each.detail for each in site.operator.log() if each.event == "mode_set"][-1:] == ["normal"]
    )
    assert (site.operator.status().door.mode, site.operator.status().hold_ends) == ("normal", None)
