import csv
import re
import shlex

import pytest

from appliance.access.terms import Terms
from appliance.reasons import Reason
from appliance.sim.frames import frame_of
from tests.site import CY, STRANGER, junk

ROSTER = """name,badge,groups,pin,scans
Cy,0042,,,
Ada,007,,,
=Di,7,nights,,
Ed,,,,
Flo,,,,
Gus,9,,1234,no face
Bo,99,,,
"""


@pytest.fixture
def run(staffed, file, tmp_path):
    file(frame_of(CY, visit=0)).rename(tmp_path / "Cy-1.ply")
    file(junk()).rename(tmp_path / "Ed.ply")
    (tmp_path / "Flo.ply").write_text("junk")
    (path := tmp_path / "roster.csv").write_text(ROSTER)
    return lambda *options: staffed.run("roster", path, tmp_path, "--units", "mm", "--json", *options)


def outcomes(result):
    return " ".join(record["outcome"] for record in result.records)


def test_a_dry_run_finds_every_fault_and_changes_nothing(staffed, run, tmp_path):
    result = run("--dry-run", "--consent", "form", "--report", tmp_path / "report.csv")
    assert (result.exit_code, outcomes(result)) == (1, "ready skipped refused refused refused ready refused")
    di = list(csv.DictReader((tmp_path / "report.csv").read_text("utf-8-sig").splitlines()))[2]
    assert (di["row"], di["name"]) == ("4", "'=Di")
    assert all(words in di["message"] for words in ("No scans", "nights", Reason.BADGE_TAKEN.sentence))
    assert staffed.new_events() == []


def test_it_enrols_with_consent_and_a_second_run_skips(staffed, run):
    assert "a yes under `consent`" in run().records[0]["message"]
    assert outcomes(run("--consent", "form")) == "enrolled skipped refused refused refused skipped refused"
    assert run().records[0]["outcome"] == "skipped"
    assert staffed.outcome(CY, badge="0042") is Reason.GRANTED


def test_a_second_row_with_an_enrolled_name_is_not_passed_over(run, tmp_path):
    (tmp_path / "roster.csv").write_text("name\nAda\nada\nBo\n")
    assert outcomes(run()) == "refused refused skipped"


def test_the_report_never_replaces_the_roster(run, tmp_path):
    assert run("--report", tmp_path / "roster.csv").exit_code == 2
    assert (tmp_path / "roster.csv").read_text() == ROSTER


@pytest.fixture
def given(run, tmp_path):
    """Runs a roster of this text, beside the scan `Cy-1.ply`."""

    def given(text, *options):
        (tmp_path / "roster.csv").write_text(text)
        return run(*options)

    return given


@pytest.mark.parametrize(
    "cells", ["no,", "no\xa0,", "FALSE,form 2", "revoked,", "form 2,", ",form 2", "yes,no"]
)
def test_the_option_never_stands_in_for_a_rows_own_answer(staffed, given, cells):
    result = given(f"name,consent,consent_reference\nCy,{cells}", "--consent", "form 1")
    assert (result.exit_code, "consent" in result.records[0]["message"]) == (1, True)
    assert staffed.new_events() == []


@pytest.mark.parametrize(("reference", "kept"), [("No objection", "No objection"), ("", "yes")])
def test_a_yes_enrols_and_the_same_roster_then_agrees(staffed, given, reference, kept):
    header = "name,consent,consent_reference,badge,groups,from,until,pin"
    roster = f"{header}\nCy,Y,{reference},1,,2001-02-03,31/12/2099,1234"
    assert [(run.exit_code, outcomes(run)) for run in map(given, [roster] * 2)] == [
        (0, "enrolled"),
        (0, "skipped"),
    ]
    assert staffed.operator.people("Cy")[0].consent == kept


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
@pytest.mark.parametrize("roster", ["name,consent\nCy,yes", "name,consent,groups\nCy,yes,\u200b"])
def test_where_there_are_other_groups_nobody_gets_all_hours_by_default(staffed, given, roster, options):
    staffed.operator.timetable({"nights": ("daily 20:00-23:00",)})
    result = given(roster, *options)
    assert (result.exit_code, "names no group" in result.records[0]["message"]) == (1, True)
    assert len(staffed.operator.people()) == 2


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("until", "2020-01-01"),
        ("until", ""),
        ("from", "2031-01-01 09:00"),
        ("groups", "nights;All-Hours"),
        ("groups", ""),
        ("badge", "51"),
        ("badge", ""),
        ("pin", ""),
    ],
)
def test_other_terms_are_refused_with_a_command_that_ends_the_difference(staffed, given, column, cell):
    staffed.operator.timetable({"nights": ("daily 20:00-23:00",)})
    name = "-Di O'Neil $x"
    before = staffed.enrol(name, None, badge="50", pin="1234", groups=("nights",), valid_until="2099-01-01")
    result = given(roster := f"name,{column}\n{name},{cell}")
    assert (result.exit_code, staffed.operator.people(name)) == (1, [before.person])
    assert f"`{column}` is {cell or 'empty'} in the row" in (message := result.records[0]["message"])
    assert staffed.run(*shlex.split(re.search("`facelatch (.*)`", message)[1])).exit_code == 0
    assert outcomes(given(roster)) == "skipped"


def test_a_withdrawal_on_either_side_is_refused_until_both_agree(staffed, given):
    staffed.enrol("Cy", CY)
    for roster in ("name,consent\nCy,no", "name,scans\nCy,no face"):
        assert "`facelatch withdraw Cy`" in given(roster, "--consent", "form").records[0]["message"]
    assert "--pin`" in given("name,pin\nCy,1234").records[0]["message"]
    staffed.operator.withdraw("Cy")
    assert outcomes(given("name,consent\nCy,no")) == "skipped"
    stale = given("name,consent\nCy,yes")
    assert (stale.exit_code, "--add --consent" in stale.records[0]["message"]) == (1, True)
    assert staffed.operator.people("Cy")[0].scans == 0


def test_a_namesake_with_another_face_is_refused(staffed, given):
    staffed.enrol("Cy", STRANGER)
    result = given("name,consent\nCy,yes")
    assert (result.exit_code, "Cy-1.ply: This is not the face" in result.records[0]["message"]) == (1, True)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_far_dates_and_wide_digits_are_stored_shown_and_open_the_door(staffed, given, zone):
    staffed.configure(time_zone=zone)
    roster = (
        "name,badge,pin,scans,from,until\n"
        "Di,\uff18\uff11,\uff11\uff12\uff13\uff14,no face,1900-01-01,31/12/9999\n"
        "Ed,82,1234,no face,,4712-12-31\n"
    )
    assert [outcomes(given(roster)) for _ in range(2)] == ["enrolled enrolled", "skipped skipped"]
    assert re.search("(?s)until 9999-12-3.*through 4712-12-31", staffed.run("people").stdout)
    for badge in ("81", "82"):
        assert staffed.kiosk.enter(badge, "1234").granted
        staffed.expect_pulse()


def test_a_stale_roster_brings_back_nobody_who_was_removed_or_renamed(make_site, tmp_path):
    site = make_site().start_with_worker_stopped()
    (path := tmp_path / "staff.csv").write_text("name,badge,pin,scans\nDi,1,1234,no face\nEd,,,no face\n")
    site.enrol("di", None, badge="1", pin="1234")
    site.enrol("Ed", None, badge="2", pin="1234")
    site.operator.remove("Di")
    site.operator.change("Ed", Terms(), rename="Ed King")
    records = site.run("roster", path, tmp_path, "--json").records
    assert [(each["outcome"], "may be stale" in each["message"]) for each in records] == [
        ("refused", True)
    ] * 2
    site.enrol("Di", None, badge="1", pin="1234")
    assert site.run("roster", path, tmp_path, "--json").records[0]["outcome"] == "skipped"
