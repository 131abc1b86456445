"""`backup` and `restore`."""

import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from appliance.access.records import DoorMode
from appliance.backup import make as backup
from appliance.backup.archive import new_secret
from appliance.backup.restore import restoration
from appliance.store.clock import ClockRecord
from appliance.store.database import open_store
from appliance.store.schema import known_migrations
from tests.site import ADA, STRANGER, facelatch, has_trace, wait_until


def back_up(site, target):
    result = site.run("backup", target, "--json")
    assert result.exit_code == 0, result.output
    return result.records[0]


def restore(file, folder, secret, *flags):
    return facelatch("restore", file, folder, *flags, env={"FACELATCH_SECRET": secret})


def files(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def idle(make_site, tmp_path):
    """A site with no daemon, and a backup of it in the file `b`."""
    back_up(site := make_site(), tmp_path / "b")
    return site


def test_a_replacement_board_comes_to_the_same_state(site, tmp_path):
    folder = site.config_path.parent
    site.operator.timetable({"Staff": ("always",)})
    site.enrol("Ada", ADA, pin="4821", groups=("Staff",))
    site.configure(listen="tcp://127.0.0.1:5570")  # never bound: it waits for a restart
    site.run("scanner", "pair", "porch", tmp_path / "porch.json")
    site.configure(listen=None)
    site.operator.set_mode(DoorMode.LOCKDOWN)

    def state():
        return site.operator.people(), site.operator.timetable(), site.run("scanner", "list").stdout

    before, events, present = state(), list(site.operator.log()), files(folder)
    back_up(site, tmp_path / "b")
    assert "porch" in before[2]
    assert site.new_events()[-1][0] == "backed_up"
    assert files(folder) - present == {"facelatch.backed-up"}
    assert not any(has_trace(tmp_path, each.encode()) for each in (site.secret, site.secret.replace("-", "")))
    assert b"SQLite" not in (tmp_path / "b").read_bytes()

    refused = restore(tmp_path / "b", folder, site.secret, "--yes")
    assert (refused.exit_code, "a running daemon" in refused.output) == (2, True)
    assert files(folder) - present == {"facelatch.backed-up"}

    site.stop()
    new = tmp_path / "new"
    assert restore(tmp_path / "b", new, site.secret, "--yes").exit_code == 0
    assert files(new) == {
        "facelatch.toml",
        "facelatch.db",
        "facelatch.lockdown",
        "facelatch.restored",
        "keys",
    }
    assert [path.name for path in new.rglob("*") if path.stat().st_mode & 0o077] == ["facelatch.toml"]
    folder.rename(tmp_path / "old")
    new.rename(folder)
    (tmp_path / "old/relay-port").rename(folder / "relay-port")
    site.board.take_commands()
    site.ready()
    assert state() == before
    log = list(site.operator.log())
    assert (log[: len(events)], log[len(events)].event) == (events, "restored")
    assert site.run("log", "--verify").exit_code == 0
    assert site.outcome(ADA) == "lockdown"
    site.operator.set_mode(DoorMode.NORMAL)
    assert [site.outcome(ADA, pin="1111"), site.outcome(ADA, pin="4821")] == ["wrong_pin", "granted"]
    assert site.outcome(STRANGER) == "no_match"


def test_the_copy_has_no_name_and_holds_all_of_a_store_that_outgrows_the_cache(idle):
    path = idle.config.store.path
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_autocheckpoint = 0")
        with db:
            db.executemany(
                "INSERT INTO documents VALUES (?, randomblob(9000))", [[str(n)] for n in range(900)]
            )
        present = files(path.parent)
        with backup._snapshot(path) as snapshot:
            assert files(path.parent) == present
            (copy := path.with_name("copy")).write_bytes(snapshot.read())
        with closing(sqlite3.connect(copy)) as copied:
            assert list(copied.iterdump()) == list(db.iterdump())


def test_restore_shows_the_date_asks_first_and_sets_the_old_site_aside(idle, tmp_path):
    folder = idle.config_path.parent
    present = files(folder)
    with restoration(tmp_path / "b", idle.secret, folder) as plan:
        date = f"{plan.about.made.astimezone():%F %T}"
    asked = restore(tmp_path / "b", folder, idle.secret)
    assert asked.exit_code == 2
    assert all(words in asked.output for words in (date, "comes back", "set aside"))
    assert files(folder) == present

    old = idle.config.store.path.read_bytes()
    aside = restore(tmp_path / "b", folder, idle.secret, "--yes", "--json").records[0]["set_aside"]
    assert {"facelatch.toml", "keys", "facelatch.db"} <= {
        each.removeprefix(f"{folder}/").partition(".before-")[0] for each in aside
    }
    assert next(folder.glob("facelatch.db.before-*")).read_bytes() == old
    assert idle.run("log", "--verify").exit_code == 0


def test_a_replaced_store_expires_as_a_backup_does(idle, tmp_path):
    folder = idle.config_path.parent

    def restore_on(day):
        with open_store(idle.config) as store:
            store.clock._document.put(ClockRecord(datetime.now(UTC), age_s=(day + 0.5) * 86_400))
        aside = restore(tmp_path / "b", folder, idle.secret, "--yes", "--json").records[0]["set_aside"]
        return {Path(each).name for each in aside}

    (folder / "facelatch.db.before-20200101T000000Z").touch()
    old, _, _ = restore_on(69), restore_on(70), restore_on(100)
    kept = {name for name in files(folder) if ".before-" in name} - {name for name in old if ".db" in name}
    assert len([name for name in kept if name.startswith("facelatch.db.")]) == 3
    idle.start()
    wait_until(lambda: {name for name in files(folder) if ".before-" in name} == kept)


def test_a_backup_that_cannot_be_used_changes_nothing(idle, tmp_path, monkeypatch):
    (tmp_path / "cut").write_bytes((tmp_path / "b").read_bytes()[:-1])
    with monkeypatch.context() as patch:
        patch.setattr(backup, "known_migrations", lambda: known_migrations() | {"later"})
        back_up(idle, tmp_path / "newer")
    present = files(folder := idle.config_path.parent)
    for name, secret, said in (
        ("b", new_secret()[0], "does not open"),
        ("cut", idle.secret, "cut off"),
        ("newer", idle.secret, "newer release"),
    ):
        result = restore(tmp_path / name, folder, secret, "--yes")
        assert (result.exit_code, said in result.output, files(folder)) == (2, True, present)


def test_the_secret_may_be_in_a_file_or_typed(idle, tmp_path):
    (tmp_path / "secret").write_text(f"{idle.secret}\r\n", "utf-8-sig")
    call = ("restore", "--yes", tmp_path / "b")
    assert facelatch(*call, tmp_path / "one", "--secret-file", tmp_path / "secret").exit_code == 0
    assert facelatch(*call, tmp_path / "two", input=idle.secret.lower()).exit_code == 0


@pytest.mark.parametrize(("ages", "kept"), [((90, 40, 20, 10), 2), ((90, 40), 1)])
def test_only_this_sites_old_backups_expire_and_never_the_last_two(idle, tmp_path, ages, kept):
    (media := tmp_path / "media").mkdir()
    with open_store(idle.config) as store:
        store.clock._document.put(ClockRecord(datetime.now(UTC), age_s=100.5 * 86_400))
    first = media / back_up(idle, media)["file"]
    first.unlink()
    prefix = first.name.rsplit("-", 2)[0]
    dates = ("20720101", "20270101", "19700101", "19700102")  # which have no say
    ours = [f"{prefix}-{date}T000000Z-day{100 - age}.backup" for date, age in zip(dates, ages, strict=False)]
    others = {"facelatch-another0-20010101T000000Z-day0.backup", "notes.txt"}
    for name in (*ours, *others):
        (media / name).touch()
    idle.run("config", "set", "backup.folder", media)
    (made,) = idle.run("backup", "--json").records
    assert made["expired"] == len(ages) - kept
    assert files(media) == {*others, *ours[-kept:], (media / made["file"]).name}


def test_a_backup_needs_a_place_and_overwrites_nothing(idle, tmp_path):
    before = (tmp_path / "b").read_bytes()
    for target in ([], [tmp_path / "b"], [tmp_path / "unmounted/b"], [f"{tmp_path}/unmounted/"]):
        assert idle.run("backup", *target).exit_code == 2
    assert (tmp_path / "b").read_bytes() == before


def test_a_board_that_woke_in_1970_makes_a_backup(idle, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 100_000.0)
    assert idle.run("backup", tmp_path / "early").exit_code == 0


def test_a_damaged_store_makes_no_backup(idle, tmp_path):
    with open_store(idle.config) as store:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'events'"
        (page,) = store._db.execute(query).fetchone()
    with idle.config.store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)
    present = files(tmp_path)
    assert (idle.run("backup", tmp_path / "bad").exit_code, files(tmp_path)) == (2, present)


def test_status_warns_while_people_have_no_recent_backup(make_site, tmp_path):
    site = make_site().start_with_worker_stopped()
    assert "backup" not in site.operator.status().warnings
    site.enrol("Di", None, badge="4", pin="4821")
    assert "none" in site.operator.status().warnings["backup"]
    back_up(site, tmp_path)
    assert "backup" not in site.operator.status().warnings
    os.utime(site.config.store.backup_mark, (then := time.time() - 8 * 86_400, then))
    assert "8 days" in site.operator.status().warnings["backup"]


def test_no_backup_is_made_that_the_secret_would_not_open(idle, tmp_path):
    (idle.config.store.keys / "backup.key").write_text("09" * 32)
    assert idle.run("backup", tmp_path / "never").exit_code == 2
    assert not (tmp_path / "never").exists()


def test_a_damaged_record_is_told_of_and_can_be_removed_by_number(make_site, tmp_path):
    site = make_site().start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234")
    with closing(sqlite3.connect(site.config.store.path)) as db, db:
        db.execute("UPDATE people SET sealed = x'00'")
    assert site.run("backup", tmp_path / "marred").exit_code == 1
    assert site.run("export", "--all", "--out", tmp_path / "out").exit_code == 1
    assert site.run("remove", "person 1", "--yes").exit_code == 0
    assert site.run("backup", tmp_path / "sound").exit_code == 0


def test_a_trial_restore_never_touches_the_site_that_absolute_paths_lead_to(idle, tmp_path):
    idle.run("config", "set", "store.keys", idle.config.store.keys)
    idle.run("backup", tmp_path / "absolute")
    env = {"FACELATCH_SECRET": idle.secret}
    assert facelatch("restore", tmp_path / "absolute", tmp_path / "trial", "--yes", env=env).exit_code == 2
    assert not list(idle.config_path.parent.glob("*.before-*"))
    assert (
        facelatch("restore", tmp_path / "absolute", idle.config_path.parent, "--yes", env=env).exit_code == 0
    )
