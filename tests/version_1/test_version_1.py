"""A site, a backup and an export that version 1 made still open, whole. `make.py` made them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from appliance.protocol.messages import Login, SignIn
from appliance.recognition.face import surface
from appliance.sim.frames import frame_of, fresh
from appliance.store.database import open_store
from tests.site import STRANGER, facelatch

HERE = Path(__file__).parent
FACTS = json.loads((HERE / "facts.json").read_text())


def as_then(records, old_records, but=()):
    """Later releases may add fields."""
    keys = [key for key in old_records[0] if key not in but]
    return [[each[key] for key in keys] for each in records] == [
        [each[key] for key in keys] for each in old_records
    ]


def assert_opens_for_its_people(site):
    face = surface.unpack(site.operator.export("Ada").surfaces[0])
    assert site.present(fresh(face), "007", "4321").person == "Ada"
    assert "duress" in [event.event for event in site.operator.log(last=2)]
    assert site.present(fresh(surface.unpack(site.operator.export("Bo").surfaces[0]))).reason == "suspended"
    assert site.present(frame_of(STRANGER)).reason == "no_match"
    assert site.kiosk.enter("4", "2468").person == "Di"


@pytest.fixture
def old_site(make_site):
    site = make_site(driver="simulated")
    shutil.unpack_archive(HERE / "site.zip", site.config_path.parent)
    return site


def assert_is_the_same_site(site):
    site.start()
    assert as_then(site.run("people", "--json").records, FACTS["people"])
    assert as_then(site.run("log", "--json").records[: len(FACTS["log"])], FACTS["log"])
    assert site.run("log", "--verify").exit_code == 0
    timetable = site.operator.timetable()
    assert (sorted(timetable.groups), list(map(str, timetable.holidays))) == (
        ["Nights", "all-hours"],
        ["2030-12-25"],
    )
    assert site.operator.ask(SignIn("Olga", "a long password"), Login).name == "olga"
    assert len({person.uid for person in site.operator.people()}) == len(FACTS["people"])
    assert_opens_for_its_people(site)


def test_a_site(old_site):
    before = old_site.config.store.path.read_bytes()
    assert old_site.run("log", "--verify").exit_code == 0
    assert old_site.config.store.path.read_bytes() == before  # only a daemon migrates it
    assert_is_the_same_site(old_site)


@pytest.mark.parametrize("is_board_dead", [True, False])
def test_a_backup(old_site, is_board_dead):
    if is_board_dead:
        old_site.config.store.path.unlink()
    call = ("restore", HERE / "backup", old_site.config_path.parent, "--yes")
    assert facelatch(*call, env={"FACELATCH_SECRET": FACTS["recovery_secret"]}).exit_code == 0
    assert_is_the_same_site(old_site)


def test_an_export(site):
    site.operator.set_clock()
    site.operator.timetable({"Nights": ("always",)})
    call = ("--config", site.config_path, "import", HERE / "export")
    assert facelatch(*call, env={"FACELATCH_SECRET": FACTS["export_secret"]}).exit_code == 0
    assert as_then(site.run("people", "--json").records, FACTS["people"], but=("id", "enrolled", "last_used"))
    assert_opens_for_its_people(site)


def test_a_migration_keeps_what_is_damaged_apart_and_the_wrong_key_changes_nothing(old_site):
    store, key = old_site.config.store, old_site.config.store.keys / "store.key"
    with closing(sqlite3.connect(store.path)) as db, db:
        db.execute("UPDATE faces SET sealed = x'00' WHERE person_id = 1")
        db.execute("UPDATE people SET sealed = x'00' WHERE id = 4")
    right, before = key.read_text(), store.path.read_bytes()
    key.write_text("00" * 32)
    with pytest.raises(sqlite3.DatabaseError, match="does not open this store"), open_store(old_site.config):
        pass
    assert store.path.read_bytes() == before
    key.write_text(right)
    with open_store(old_site.config) as opened:
        assert len(opened.people.check_all()) == 2
        assert len(opened.people.face(3).captures) == 1
