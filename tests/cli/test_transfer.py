"""`export` and `import`."""

import io
import json
import zipfile

import trimesh
from msgspec.structs import replace

from appliance.access.terms import Terms
from appliance.recognition.verdict import MAX_CAPTURES
from appliance.sim.frames import frame_of
from tests.site import ADA, CY, STRANGER, facelatch


def export(site, file, *names):
    """Gives a function that imports the file at a door."""
    secret = site.run("export", *names, "--out", file, "--json").records[0]["secret"]
    return lambda door, *flags: facelatch(
        "--config", door.config_path, "import", file, *flags, "--json", env={"FACELATCH_SECRET": secret}
    )


def test_people_get_in_at_a_second_door_as_they_were(staffed, site, tmp_path):
    staffed.operator.timetable({"Staff": ("always",), "Lab": ("always",)})
    site.operator.timetable({"Staff": ("always",)})
    terms = Terms(badge="3", pin="4821", groups=("Staff", "Lab"), valid_until="2227-03-05")
    staffed.operator.enrol("Cy", [frame_of(CY, 0) for _ in range(MAX_CAPTURES)], "form 3", terms)
    staffed.operator.enrol("Twin", [frame_of(CY, 0)], "form 4", Terms(badge="4"), lookalike=True)
    staffed.enrol("Di", None, badge="5", pin="9021", suspended=True)
    site.enrol("Ada Byron", ADA)

    result = export(staffed, tmp_path / "all", "--all")(site)
    assert result.exit_code == 1
    refusals = {record["name"]: record["reason"] for record in result.records if "reason" in record}
    assert refusals == {"Ada": "already_enrolled"}
    assert b"form 3" not in (tmp_path / "all").read_bytes()
    for name in ("Bo", "Cy", "Di", "Twin"):
        (there,), (here,) = staffed.operator.people(name), site.operator.people(name)
        groups = tuple(group for group in there.groups if group != "Lab")
        assert here == replace(
            there,
            id=here.id,
            uid=here.uid,
            revision=1,
            enrolled=here.enrolled,
            last_used=here.last_used,
            groups=groups,
        )
    site.operator.set_clock()
    assert [site.outcome(CY, "3", "4821"), site.outcome(CY, "3", "1111")] == ["granted", "wrong_pin"]
    assert site.outcome(CY) in ("ambiguous", "badge_needed")
    assert site.outcome(STRANGER) == "no_match"

    site.operator.remove("Bo")
    bring_bo = export(staffed, tmp_path / "bo", "bo")
    assert bring_bo(site, "--group", "staff").records[0]["groups"] == ["Staff"]
    assert bring_bo(site).records[0]["reason"] == "name_taken"
    assert staffed.new_events()[-1] == ("exported", "Bo", None)


def test_a_person_gets_their_own_data_readable(staffed, tmp_path):
    out = tmp_path / "ada.zip"
    assert staffed.run("export", "Ada", "--readable", "--out", out).exit_code == 0
    assert out.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(out) as contents:
        assert contents.namelist() == ["person.json", "events.json", "scans.json", "face-1.ply"]
        assert json.loads(contents.read("scans.json"))["face-1"]["skin"] > 0.7
        assert json.loads(contents.read("person.json"))["consent"] == "on paper"
        assert {event["person"] for event in json.loads(contents.read("events.json"))} == {"Ada"}
        assert 50 < trimesh.load(io.BytesIO(contents.read("face-1.ply")), "ply").extents.max() < 250


def test_a_wrong_export_writes_nothing(staffed, tmp_path):
    for call in ([], ["Ada", "--all"], ["Ada", "Bo", "--readable"], ["Ada", "Nobody"]):
        assert staffed.run("export", *call, "--out", tmp_path / "out").exit_code == 2
    assert list(tmp_path.iterdir()) == []


def test_an_import_of_many_brings_back_someone_who_was_removed_only_when_told_to(staffed, tmp_path):
    import_at = export(staffed, tmp_path / "all", "--all")
    staffed.operator.remove("Ada")
    assert import_at(staffed).records[0]["reason"] == "removed_person"
    assert staffed.outcome(ADA) == "no_match"
    import_at(staffed, "--even-removed")
    assert staffed.outcome(ADA) == "granted"
