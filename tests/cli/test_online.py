"""Commands against a running daemon."""

import numpy as np
import pytest

from appliance.protocol.arrays import pack_scan
from appliance.scan.arrays import Scan
from appliance.sim.frames import frame_of
from appliance.sim.heads import Head, head
from appliance.sim.scanner import scan_head
from tests.site import ADA, BO, CY, STRANGER, facelatch, junk, wait_until

CONSENT = ("--consent", "form 12")


def test_a_person_from_enrolment_to_removal(staffed, file):
    enrolled = staffed.run("enrol", " Chloé  Roy ", file(frame_of(CY, 0), 0.001), *CONSENT, "--badge", "0042")
    assert (enrolled.exit_code, enrolled.stdout) == (
        0,
        "Enrolled (read in m): Chloé Roy  scans 1  groups all-hours  badge 0042\n",
    )

    for mode, scans in [("--add", 2), ("--replace", 1)]:
        assert staffed.run("enrol", "CHLOÉ ROY", file(frame_of(CY, 2)), mode).exit_code == 0
        person = staffed.run("people", "--json").records[-1]
        kept = {"name": "Chloé Roy", "badge": "0042", "consent": "form 12", "scans": scans}
        assert kept.items() <= person.items()

    presented = staffed.run("present", file(frame_of(CY)), "--badge", "0042")
    assert (presented.exit_code, "granted to Chloé Roy" in presented.stdout) == (0, True)
    staffed.expect_pulse()
    assert "Chloé Roy" in staffed.run("log", "--last", 1).stdout

    assert staffed.run("remove", "chloé roy", "--yes").exit_code == 0
    assert "Chloé" not in staffed.run("people").stdout + staffed.run("log").stdout
    events = [event["event"] for event in staffed.run("log", "--last", 5, "--json").records]
    assert events == ["enrolled", "scans_added", "scans_replaced", "granted", "removed"]


@pytest.mark.parametrize(
    ("name", "seeds", "options", "status", "reason"),
    [
        ("Cy", [CY], [], 2, "no_consent"),
        ("Cy", [CY], ["--consent", " "], 2, "no_consent"),
        (" ", [CY], CONSENT, 2, "bad_name"),
        ("ADA", [CY], CONSENT, 2, "name_taken"),
        ("Cy", [CY], [*CONSENT, "--badge", "007"], 2, "badge_taken"),
        ("Cy", [CY], ["--add"], 2, "unknown_person"),
        ("Ada", [ADA] * 10, ["--add", "--units", "mm"], 2, "too_many_scans"),
        ("Cy", [ADA], CONSENT, 1, "already_enrolled"),
        ("Ada", [BO], ["--replace"], 1, "already_enrolled"),
        ("Cy", [CY, STRANGER], CONSENT, 1, "scans_disagree"),
        ("Ada", [STRANGER], ["--add"], 1, "scans_disagree"),
    ],
)
def test_a_refused_enrolment_changes_nothing(staffed, file, name, seeds, options, status, reason):
    before = staffed.operator.people()
    result = staffed.run("enrol", name, *(file(frame_of(seed)) for seed in seeds), *options, "--json")
    assert (result.exit_code, result.records[0]["reason"]) == (status, reason)
    assert (staffed.operator.people(), staffed.new_events()) == (before, [])


def test_a_refused_enrolment_names_the_file_or_the_person_at_fault(staffed, file, tmp_path):
    good, bad = file(frame_of(CY)), file(junk())
    for path, status in [(bad, 1), (tmp_path / "missing.ply", 2)]:
        result = staffed.run("enrol", "Cy", good, path, *CONSENT)
        assert (result.exit_code, result.output.count(str(path))) == (status, 1)
    assert "(Ada)" in staffed.run("enrol", "Cy", file(frame_of(ADA)), *CONSENT).stderr


def test_a_face_that_all_but_matches_anothers_is_enrolled_with_a_warning(staffed, file):
    ada, other = head(ADA), head(CY)
    same, different, warnings = 0, 1, []
    for _ in range(6):  # close in on the likest face that is not refused
        share = (same + different) / 2
        mesh = Scan((1 - share) * ada.mesh.vertices + share * other.mesh.vertices, ada.mesh.faces)
        scan = scan_head(Head(mesh, ada.bridge), np.random.default_rng(0))
        result = staffed.run("enrol", "Sister", file(pack_scan(scan)), *CONSENT, "--units", "mm")
        if result.exit_code == 0:
            different = share
            warnings.append(result.stderr)
            staffed.operator.remove("Sister")
        else:
            same = share
    assert "Sister closely resembles Ada" in warnings[-1]
    assert staffed.run("enrol", "Cy", file(frame_of(CY)), *CONSENT).stderr == ""


def test_each_presented_file_gets_its_line_and_the_highest_status_wins(staffed, file, tmp_path):
    result = staffed.run("present", file(frame_of(STRANGER)), tmp_path / "caf\udce9.ply", "--json")
    assert (result.exit_code, [line["reason"] for line in result.records]) == (2, ["no_match", "bad_scan"])

    result = staffed.run("present", file(frame_of(ADA)), file(frame_of(BO)), file(junk()), "--json")
    assert (result.exit_code, [line["person"] for line in result.records]) == (1, ["Ada", "Bo", None])
    assert result.records[0]["round_trip_ms"] > 0
    wait_until(lambda: staffed.operator.status().door.state == "locked")
    assert [command.on for command in staffed.board.take_commands()] in ([True, False], [True, False] * 2)


def test_removing_nobody_is_a_wrong_call(staffed):
    assert staffed.run("remove", "Nobody", "--yes").exit_code == 2


def test_status_says_when_the_relay_is_simulated(make_site):
    site = make_site(driver="simulated")
    site.start(until="simulated relay off")
    assert "simulated: no real door opens" in site.run("status").stdout
    site.expect_no_command()


def test_the_demo_lets_in_only_its_staff():
    result = facelatch("demo", "--json")
    visits = [(step["reason"], step["board"]) for step in result.records if step["step"] == "present"]
    assert visits == [("granted", ["A0 01 01 A2", "A0 01 00 A1"]), ("no_match", []), ("flat_object", [])]
    (walk,) = (step for step in result.records if step["step"] == "walk")
    assert (walk["person"], walk["board"]) == ("Bashir", ["A0 01 01 A2", "A0 01 00 A1"])
    assert result.exit_code == 0


def test_at_a_terminal_a_missing_group_is_questioned_once_a_site_has_narrower_ones(site, monkeypatch):
    def enrol(name, badge, *options):
        arguments = ("enrol", name, "--no-face", "--badge", badge, "--pin", "2468", *options)
        return facelatch("--config", site.config_path, *arguments, input="n\n").exit_code

    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
    assert enrol("Al", 1) == 0
    site.run("group", "set", "days", "mon-fri 09:00-17:00")
    assert [enrol("Bo", 2), enrol("Cy", 3, "--group", "days"), enrol("Di", 4, "--yes")] == [1, 0, 0]
    assert [person.name for person in site.operator.people()] == ["Al", "Cy", "Di"]
