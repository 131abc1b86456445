import zipfile
from datetime import timedelta

import numpy as np
import pytest

from appliance.access.changing_faces import LEAST_ATTEMPTS, MOST_KEPT, OFTEN, RECENT
from appliance.access.terms import Terms
from appliance.protocol.messages import EnrolMode
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.sim.frames import frame_of, fresh, scan_of
from tests.site import ADA, BO, CY, STRANGER, facelatch, wait_until

RISK = 1e-4 / 3


def ada(site):
    return site.operator.people("Ada")[0]


def enter(site, seed=ADA, times=1):
    assert [site.outcome(seed) for _ in range(times)] == ["granted"] * times


def next_day(site):
    site.operator.set_clock(f"{site.operator.status().time + timedelta(hours=25):%F %R}")


@pytest.fixture
def learning(staffed):
    """One scan has been kept from Ada's entries."""
    staffed.configure(learn_from_entries=True)
    assert staffed.run("change", "Ada", "--learn-from-entries").exit_code == 0
    enter(staffed, times=LEAST_ATTEMPTS + 1)
    wait_until(lambda: ada(staffed).kept_entries)
    return staffed


def test_someone_who_is_often_refused_is_due_until_they_are_scanned_again(staffed, file):
    for _ in range(OFTEN):
        assert staffed.outcome(STRANGER) == "no_match"
    assert staffed.run("people", "--scans-due", "--json").records == []
    for _ in range(OFTEN):
        assert staffed.outcome(STRANGER, badge="007") == "no_match"
    (record,) = staffed.run("people", "--scans-due", "--json").records
    assert (record["name"], record["scans_due"]) == ("Ada", "often_refused")
    assert "NEEDS NEW SCANS: often refused" in staffed.run("people").stdout
    assert "1 are often refused" in staffed.run("doctor").stdout
    assert staffed.run("enrol", "Ada", file(frame_of(ADA)), "--replace").exit_code == 0
    assert ada(staffed).scans_due is None


@pytest.mark.parametrize(("site_agrees", "ada_agrees"), [(False, True), (True, False)])
def test_no_scan_is_kept_unless_both_the_site_and_the_person_agree(staffed, site_agrees, ada_agrees):
    staffed.configure(learn_from_entries=site_agrees)
    staffed.operator.change("Ada", Terms(learn_from_entries=ada_agrees))
    enter(staffed, times=LEAST_ATTEMPTS + 2)
    assert staffed.operator.export("Ada").entries == ()


def test_one_scan_a_day_is_kept_and_only_a_few(learning, tmp_path):
    enter(learning, times=RECENT)
    assert len(ada(learning).kept_entries) == 1
    enrolment = learning.operator.export("Ada").surfaces
    for _ in range(MOST_KEPT):
        before = ada(learning).kept_entries
        next_day(learning)
        wait_until(lambda before=before: enter(learning) or ada(learning).kept_entries != before)
    parcel = learning.operator.export("Ada")
    assert (len(parcel.entries), parcel.surfaces, parcel.person.scans) == (MOST_KEPT, enrolment, 1)
    assert learning.outcome(STRANGER) == "no_match"

    learning.run("export", "Ada", "--readable", "--out", tmp_path / "ada.zip")
    days = [f"{each.time:%F}" for each in parcel.entries]
    assert {f"entry-{day}.ply" for day in days} < set(zipfile.ZipFile(tmp_path / "ada.zip").namelist())
    first, *rest = learning.run("entries", "Ada", "--json").records
    day = f"{parcel.entries[0].time.astimezone(learning.config.site.time_zone):%F}"
    assert learning.run("entries", "Ada", "--forget", "--day", day, "--json").records == [
        first | {"forgotten": True}
    ]
    assert learning.run("entries", "Ada", "--json").records == rest


WAYS_TO_FORGET = {
    "forget": lambda site: site.run("entries", "Ada", "--forget"),
    "disagree": lambda site: site.run("change", "Ada", "--no-learn-from-entries"),
    "turn off": lambda site: site.configure(learn_from_entries=False),
    "withdraw": lambda site: site.operator.withdraw("Ada"),
    "add": lambda site: site.operator.enrol("Ada", [frame_of(ADA, 2)], mode=EnrolMode.ADD),
    "a twin": lambda site: site.operator.enrol("Twin", [frame_of(ADA, 2)], "yes", Terms("9"), lookalike=True),
}


@pytest.mark.parametrize("way", WAYS_TO_FORGET)
def test_kept_scans_are_forgotten(learning, way):
    WAYS_TO_FORGET[way](learning)
    wait_until(lambda: not ada(learning).kept_entries)
    assert learning.operator.export("Ada").entries == ()
    assert "erasure" not in learning.operator.status().warnings
    assert ada(learning).learn_from_entries is (way not in ("disagree", "withdraw"))


def test_a_scan_is_kept_only_if_it_matches_the_enrolment_itself_and_nobody_else():
    door = Recogniser()
    enrolled, drifted = ([door.describe(scan_of(seed)).features.tobytes()] for seed in (ADA, BO))
    door.put(1, drifted)
    assert door.recognise(scan_of(BO, 1), RISK).person == 1
    assert door.worth_keeping(scan_of(BO, 1), RISK, 1, enrolled) is None
    assert door.worth_keeping(scan_of(BO, 1), RISK, 1, drifted)
    door.put(2, drifted)
    assert door.worth_keeping(scan_of(BO, 1), RISK, 1, drifted) is None


def test_new_scans_of_another_face_must_be_confirmed(staffed, file, monkeypatch):
    replace = ("enrol", "Ada", file(frame_of(STRANGER)), "--replace")
    result = staffed.run(*replace, "--yes", "--json")
    assert (result.exit_code, result.records[0]["reason"]) == (1, "changed_face")
    with monkeypatch.context() as patch:
        patch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
        result = facelatch("--config", staffed.config_path, *replace, input="n\n")
        assert (result.exit_code, "Have you checked that it is them?" in result.stderr) == (1, True)
        enter(staffed, ADA)
        assert facelatch("--config", staffed.config_path, *replace, input="y\n").exit_code == 0
    assert "did not match the old scans" in list(staffed.operator.log())[-1].detail
    assert staffed.outcome(ADA) == "no_match"
    assert staffed.run("enrol", "Ada", file(frame_of(ADA)), "--replace", "--changed-face").exit_code == 0


@pytest.mark.parametrize(("by", "words"), [(1.07, "wider and taller"), (0.93, "narrower and shorter")])
def test_a_scanner_with_a_wrong_focal_length_is_noticed_and_nobody_is_blamed(staffed, by, words):
    staffed.enrol("Cy", CY)
    for seed in (ADA, BO, CY) * (OFTEN + 2):
        scan = scan_of(seed, 1)
        if staffed.present(fresh(Scan(scan.vertices * np.float32([by, by, 1]), scan.faces))).granted:
            staffed.expect_pulse()
    assert words in staffed.operator.status().warnings["scale"]
    assert "Calibrate the scanner" in staffed.run("doctor").stdout
    assert not any(person.scans_due for person in staffed.operator.people())
    for seed in (ADA, BO, CY):
        enter(staffed, seed)
    assert "scale" not in staffed.operator.status().warnings


def test_a_restore_does_not_bring_back_a_forgotten_scan(learning, tmp_path):
    assert learning.run("backup", tmp_path / "backup").exit_code == 0
    learning.operator.forget_entries("Ada")
    learning.stop()
    call = ("restore", tmp_path / "backup", learning.config_path.parent, "--yes")
    assert facelatch(*call, env={"FACELATCH_SECRET": learning.secret}).exit_code == 0
    learning.board.take_commands()
    parcel = learning.ready().operator.export("Ada")
    assert (parcel.entries, parcel.person.kept_entries, len(parcel.surfaces)) == ((), (), 1)
