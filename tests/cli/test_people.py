"""The commands that say who may enter when."""

import shlex

import pytest

from appliance.sim.frames import frame_of
from tests.site import CY, facelatch


def run(site, call):
    result = site.run(*shlex.split(call), "--json")
    assert result.exit_code == 0, result.output
    return result.records


def test_groups_holidays_and_the_clock_are_set_and_shown(staffed):
    run(staffed, "config set site.time_zone Europe/Paris")
    assert "Thu 2027-07-01 17:30" in staffed.run("clock", "set", "2027-07-01", "17:30").stdout
    assert run(staffed, "status")[0]["time"].endswith("+02:00")

    run(staffed, "group set Staff always")
    hours = ["mon-fri 08:00-18:00", "holiday"]
    assert run(staffed, "group set STAFF 'Mon - Fri 08:00-18:00' holiday") == [
        {"name": "Staff", "hours": hours}
    ]
    assert staffed.run("group", "list").stdout == "Staff: mon-fri 08:00-18:00; holiday\nall-hours: always\n"
    run(staffed, "group remove staff")
    assert len(run(staffed, "group list")) == 1

    assert len(run(staffed, "holiday add 2027-12-25 2027-01-01")) == 2
    assert run(staffed, "holiday remove 2027-01-01") == [{"date": "2027-12-25"}]
    assert staffed.run("holiday", "list").stdout == "2027-12-25 Sat\n"


def test_every_term_is_set_with_the_enrolment_changed_and_cleared(staffed):
    run(staffed, "config set site.time_zone Europe/Paris")
    run(staffed, "group set Staff daily")
    terms = "--badge 4 --pin 918273 --duress-pin 564738 --group staff --group all-hours --long-unlock"
    run(staffed, f"enrol Di --no-face {terms} --from '2227-03-01 08:00' --until 2227-03-05")
    run(staffed, "change di --suspend --needs-badge --rename Diana")
    assert staffed.run("people", "diana").stdout.strip().split("  ") == [
        *("Diana", "no face", "groups Staff, all-hours", "badge 4", "PIN", "from 2227-03-01 08:00"),
        *("through 2227-03-05", "long unlock", "needs badge", "SUSPENDED"),
    ]
    (person,) = run(staffed, "change Diana --clear duress-pin")
    assert (person["has_pin"], person["has_duress_pin"]) == (True, False)
    cleared = " ".join(f"--clear {each}" for each in ("badge", "groups", "from", "until", "pin"))
    run(staffed, f"change Diana --resume --no-needs-badge --no-long-unlock {cleared}")
    assert (
        staffed.run("people", "Diana").stdout
        == "Diana  no face  in no group  NO WAY IN: needs a badge and a PIN\n"
    )
    said = staffed.run("log").stdout + "".join(staffed.journal)
    assert ("918273" in said, "564738" in said, "duress_pin" in said) == (False, False, True)


def test_whoever_withdraws_consent_goes_on_with_badge_and_pin(staffed, file):
    staffed.enrol("Cy", CY, badge="3")
    assert facelatch("--config", staffed.config_path, "change", "Cy", "--pin", input="1234\n").exit_code == 0
    (person,) = run(staffed, "withdraw Cy --yes")
    assert (person["scans"], person["consent"]) == (0, None)
    assert staffed.outcome(CY) == "no_match"
    assert staffed.run("enter", "--badge", "3", "--pin", "9999").exit_code == 1
    assert run(staffed, "enter --badge 3 --pin 1234 --timeout 5")[0]["person"] == "Cy"
    staffed.expect_pulse()
    assert staffed.run("verify", "--badge", "3", "--pin", "1234").stdout == "yes: Cy\n"

    scan = file(frame_of(CY, 0))
    assert staffed.run("enrol", "Cy", scan, "--add").exit_code == 2
    assert staffed.run("enrol", "Cy", scan, "--add", "--consent", "again").exit_code == 0
    assert (
        staffed.run("present", file(frame_of(CY)), "--pin", "9999", "--json").records[0]["reason"]
        == "wrong_pin"
    )
    result = staffed.run("verify", "Cy", "--timeout", 0.1)
    assert (result.exit_code, result.stdout.startswith("could not tell")) == (1, True)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("enrol Di --no-face --badge 4", "incomplete"),
        ("enrol Di --no-face --badge 4 --pin 12", "bad_pin"),
        ("enrol Di --no-face --badge 4 --pin 1234 --group Guests", "unknown_group"),
        ("change Ada --duress-pin 1234", "bad_pin"),
        ("change Ada --badge 7 --suspend", "badge_taken"),
        ("change Ada --rename BO", "name_taken"),
        ("change Ada --until 01/02/2027", "bad_time"),
        ("change Nobody --suspend", "unknown_person"),
        ("withdraw Nobody --yes", "unknown_person"),
        ("people Nobody", "unknown_person"),
        ("group set Staff always weekdays", "bad_hours"),
        ("group remove all-hours", "group_in_use"),
        ("group remove Guests", "unknown_group"),
        ("holiday add 2027-12-25 2027-02-30", "bad_time"),
        ("holiday remove 25/12/2027", "bad_time"),
        ("clock set 17:30", "bad_time"),
        ("enter --pin 12", "bad_pin"),
        ("log --outcome opened", "bad_outcome"),
    ],
)
def test_a_wrong_call_changes_nothing(staffed, call, reason):
    before = staffed.operator.people(), staffed.operator.timetable()
    result = staffed.run(*call.split(), "--json")
    assert (result.exit_code, result.records[0]["reason"]) == (2, reason)
    assert (staffed.operator.people(), staffed.operator.timetable()) == before
    assert staffed.new_events() == []


@pytest.mark.parametrize("command", ["remove", "withdraw"])
def test_a_question_is_answered_about_the_person_whom_it_named(staffed, command, monkeypatch):
    def meanwhile(*_):
        staffed.run("change", "Ada", "--rename", "Ada King")
        staffed.run("change", "Bo", "--rename", "Ada")

    monkeypatch.setattr("appliance.cli.people.confirm", meanwhile)
    monkeypatch.setattr("appliance.cli.people.require_terminal", lambda *_: None)
    staffed.run(command, "Ada")
    assert [person.id for person in staffed.operator.people() if person.scans] == [2]
