"""A restore never gives back access that was taken away."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from appliance.access.terms import Terms
from appliance.backup.carry_over import stricter_settings
from appliance.config.editing import default_text, edited
from appliance.config.loading import load_config, parse_config
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from appliance.keys.pairings import Pairings
from appliance.store.database import read_store
from tests.site import ADA, BO, CY, STRANGER, facelatch, has_trace, wait_until


def restore(site, file):
    site.stop()
    call = ("restore", file, site.config_path.parent, "--yes", "--json")
    result = facelatch(*call, env={"FACELATCH_SECRET": site.secret})
    assert result.exit_code == 0, result.output
    return result.records[0]


def stored(site):
    with read_store(site.config) as store:
        return {person.name: person for person in store.people.all()}


@pytest.fixture
def keypad(make_site, tmp_path):
    """A site whose people need no worker, and a backup of it in the file `b`."""
    site = make_site().start_with_worker_stopped()
    site.operator.timetable({"Day": ("daily 08:00-18:00",), "Old": ("always",)})
    for number, name in enumerate(("Di", "Ed", "Flo"), 1):
        site.enrol(name, None, badge=str(number), pin="1234")
    assert site.run("backup", tmp_path / "b").exit_code == 0
    return site


def test_the_removed_the_suspended_and_those_who_withdrew_stay_out(staffed, tmp_path):
    staffed.enrol("Cy", CY)
    staffed.enrol("Kept", STRANGER)
    staffed.run("backup", tmp_path / "b")
    with closing(sqlite3.connect(staffed.config.store.path)) as db:
        erased = [face for (face,) in db.execute("SELECT sealed FROM captures WHERE person_id IN (1, 3)")]
    staffed.operator.remove("Ada")
    staffed.operator.change("Bo", Terms(suspended=True))
    staffed.operator.withdraw("Cy")
    later = staffed.enrol("Later", None, badge="9", pin="1234").person
    last_id = next(staffed.operator.newest()).id

    carried = restore(staffed, tmp_path / "b")["carried_over"]
    assert carried == ["person 1: removed", "person 2: changed", "person 3: face_erased"]
    assert not any(has_trace(staffed.config_path.parent, face) for face in erased)
    staffed.board.take_commands()
    staffed.ready()
    outcomes = [staffed.outcome(seed) for seed in (ADA, BO, CY, STRANGER)]
    assert outcomes == ["no_match", "suspended", "no_match", "granted"]
    assert next(e.id for e in staffed.operator.log() if e.event == "restored") > last_id
    assert staffed.enrol("New", None, badge="9", pin="1234").person.id > later.id
    assert staffed.run("log", "--verify").exit_code == 0


def test_every_other_way_of_taking_access_away_is_carried_over(keypad, tmp_path):
    keys, change = Keys(keypad.config.store.keys), keypad.operator.change
    with keys.editing_list("scanners") as scanners:
        scanners |= {"porch": "a" * 40, "hall": "b" * 40}
    for name in ("gone", "reset"):
        Logins(keys).set(name, "the old password")
    keypad.run("backup", tmp_path / "c")

    keypad.operator.timetable({"Day": ("mon 08:00-09:00",), "Old": None, "New": ("sun",)})
    change("Di", Terms(badge=None))
    change("Ed", Terms(badge="1", pin="9999", valid_until="2999-01-01"))
    change("Di", Terms(badge="2", groups=("New",)))
    change("Flo", Terms(groups=("all-hours", "Day")))  # which gives more, and so is undone
    keypad.run("scanner", "revoke", "porch")
    Logins(keys).remove("gone")
    Logins(keys).set("reset", "the new password")
    keypad.configure(mode="badge_face", unlock_s=9, max_distance_mm=700)
    keypad.run("door", "lockdown")
    now, logins = stored(keypad), Logins(keys).read()

    restore(keypad, tmp_path / "c")
    people, config = stored(keypad), load_config(keypad.config_path)
    assert all(replace(people[name], revision=0) == replace(now[name], revision=0) for name in ("Di", "Ed"))
    assert people["Flo"].groups == ("all-hours",)
    assert (Logins(keys).read(), list(Pairings(keys).read())) == (logins, ["hall"])
    assert (config.door.mode, config.door.unlock_s, config.scanner.max_distance_mm) == (
        "badge_face",
        0.2,
        700,
    )
    keypad.start_with_worker_stopped()
    assert keypad.operator.timetable().groups == {
        "all-hours": ("always",),
        "Day": ("mon 08:00-09:00",),
        "New": ("sun",),
    }
    assert keypad.kiosk.enter("1", "1234").reason == "wrong_pin"
    assert keypad.operator.status().door.mode == "lockdown"


def test_access_that_was_widened_since_is_narrowed_again(keypad, tmp_path):
    keypad.operator.change("Di", Terms(groups=("Day",)))
    keypad.run("backup", tmp_path / "c")
    keypad.operator.change("Di", Terms(groups=("all-hours",)))
    keypad.operator.timetable({"Day": ("daily",)})
    assert restore(keypad, tmp_path / "c")["carried_over"] == []
    with read_store(keypad.config) as store:
        assert store.timetable.get().groups["Day"] == ("daily 08:00-18:00",)
    assert stored(keypad)["Di"].groups == ("Day",)


def test_an_older_backup_restored_by_mistake_costs_a_newer_one_nobody(keypad, tmp_path):
    for number, name in ((4, "Gus"), (5, "Hal"), (6, "Ivy")):
        keypad.enrol(name, None, badge=str(number), pin="1234")
    keypad.run("backup", tmp_path / "newer")
    keypad.operator.remove("Hal")
    keypad.operator.change("Di", Terms(suspended=True))
    keypad.operator.change("Ivy", Terms(pin="9999"))
    restore(keypad, tmp_path / "b")
    restore(keypad, tmp_path / "newer")
    assert {name: each.suspended for name, each in stored(keypad).items()} == {
        **dict.fromkeys(("Di", "Ivy"), True),
        **dict.fromkeys(("Ed", "Flo", "Gus"), False),
    }


def test_a_damaged_record_is_mended_but_suspended_if_it_had_changed(keypad, tmp_path):
    keypad.operator.change("Di", Terms(badge="99"))
    keypad.operator.remove("Flo")
    keypad.stop()
    with closing(sqlite3.connect(keypad.config.store.path)) as db, db:
        db.execute("UPDATE people SET sealed = x'00'")
    shutil.rmtree(keypad.config.store.keys)
    restore(keypad, tmp_path / "b")
    assert {name: each.suspended for name, each in stored(keypad).items()} == {"Di": True, "Ed": False}


@pytest.mark.parametrize("step", range(6))
def test_a_restore_that_is_cut_off_can_be_run_again(keypad, tmp_path, monkeypatch, step):
    keypad.operator.remove("Di")
    steps = iter(range(100))

    def cut_off(move):
        def moving(source, target, **options):
            if ".restoring" not in str(target) and next(steps) == step:
                raise KeyboardInterrupt
            return move(source, target, **options)

        return moving

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "link"):
            patch.setattr(os, name, cut_off(getattr(os, name)))
        with pytest.raises(AssertionError, match="Aborted"):
            restore(keypad, tmp_path / "b")
    restore(keypad, tmp_path / "b")
    assert list(stored(keypad)) == ["Ed", "Flo"]


def test_a_dead_board_comes_back_from_the_backup_made_after_a_removal_and_asks_for_a_review(keypad, tmp_path):
    (media := tmp_path / "media").mkdir()
    keypad.configure(**{"backup.folder": str(media)})
    keypad.operator.remove("Di")
    wait_until(lambda: not keypad.config.store.backup_due_mark.exists())
    keypad.operator.unlock()
    last_id = next(keypad.operator.newest()).id
    keypad.stop()
    for path in keypad.config_path.parent.glob("facelatch.*"):
        path.unlink()

    assert restore(keypad, max(media.iterdir()))["carried_over"] is None
    keypad.start_with_worker_stopped()
    assert [person.name for person in keypad.operator.people()] == ["Ed", "Flo"]
    forwards = list(keypad.operator.log())
    assert forwards == list(keypad.operator.newest())[::-1]
    assert next(event.id for event in forwards if event.event == "restored") > last_id
    assert "review" in keypad.operator.status().warnings
    assert keypad.run("reviewed").exit_code == 0
    assert "review" not in keypad.operator.status().warnings


def test_a_backup_that_is_due_is_told_of_and_outlasts_a_restart(keypad, tmp_path):
    keypad.configure(**{"backup.folder": str(tmp_path / "unmounted")})
    wait_until(lambda: "latest changes" in keypad.operator.status().warnings.get("backup", ""))
    keypad.stop()
    (tmp_path / "unmounted").mkdir()
    keypad.start(until="started")
    wait_until(lambda: list(tmp_path.glob("unmounted/*rolling*")))


@pytest.mark.parametrize(
    ("in_backup", "since", "is_kept"),
    [
        ("face", "badge_pin", True),
        ("face", "badge", True),
        ("badge_face", "face_pin", True),
        ("badge_pin", "face", True),
        ("badge_face", "face", False),
        ("badge_pin", "badge", False),
    ],
)
def test_the_backups_mode_returns_only_if_it_asks_for_all_that_the_newer_one_does(in_backup, since, is_kept):
    old, now = (
        parse_config(edited(default_text(), {"door.mode": mode}), Path("facelatch.toml"))
        for mode in (in_backup, since)
    )
    assert stricter_settings(old, now) == ({"door.mode": since} if is_kept else {})
