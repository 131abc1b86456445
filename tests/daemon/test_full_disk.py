"""A site on a real, small disk that fills up."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from appliance.access.records import DoorMode
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from appliance.keys.pairings import Pairings
from appliance.protocol.connection import RequestRefused
from tests.site import ADA, BO, facelatch, has_trace, wait_until


def use_up_the_log(site):
    """The store's files have some room of their own left, even on a full disk."""
    with pytest.raises(RequestRefused, match="cannot use its records"):
        [site.operator.set_clock() for _ in range(2000)]


def test_access_is_still_taken_away_and_the_face_erased(small_disk, make_site):
    site = make_site(small_disk.folder / "site").ready()
    site.enrol("Ada", ADA)
    site.enrol("Bo", BO)
    with closing(sqlite3.connect(site.config.store.path)) as db:
        faces = [face for (face,) in db.execute("SELECT sealed FROM captures")]
    for face, call in zip(faces, (["remove", "Ada"], ["withdraw", "Bo"]), strict=True):
        small_disk.fill()
        use_up_the_log(site)
        assert site.run(*call, "--yes").exit_code == 0
        assert not has_trace(site.config_path.parent, face)
    small_disk.fill()
    assert site.run("change", "Bo", "--suspend").exit_code == 0

    small_disk.empty()
    Logins(keys := Keys(site.config.store.keys)).set("olga", "a long password")
    Pairings(keys).add("porch", "a" * 40)
    for call in ("scanner revoke porch", "login remove olga", "config set door.trial true"):
        small_disk.fill()
        assert site.run(*call.split()).exit_code == 0


@pytest.mark.parametrize("restart", [False, True])
def test_events_reach_the_log_late_and_a_failed_clock_set_has_no_effect(small_disk, make_site, restart):
    site = make_site(small_disk.folder / "site").start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234", duress_pin="4321")
    small_disk.fill()
    use_up_the_log(site)
    now = site.operator.status().time
    with pytest.raises(RequestRefused):
        site.operator.set_clock("2099-01-01 12:00")
    assert site.operator.status().time - now < timedelta(days=1)

    assert site.kiosk.enter("4", "4321").reason == "store_fault"
    site.operator.unlock()
    site.operator.set_mode(DoorMode.LOCKDOWN)
    full_until = site.operator.status().time
    if restart:
        site.kill()
    small_disk.empty()
    if restart:
        site.start_with_worker_stopped()

    def late():
        return [each for each in site.operator.log() if each.event in ("duress", "unlocked", "mode_set")]

    events = wait_until(late)
    assert [(e.event, e.person) for e in events] == [("duress", "Di"), ("unlocked", None), ("mode_set", None)]
    assert all(event.time <= full_until for event in events)
    site.stop()
    site.start_with_worker_stopped()
    assert (late(), site.run("log", "--verify").exit_code) == (events, 0)


def test_a_restore_that_runs_out_of_room_changes_nothing_and_can_be_run_again(
    small_disk, make_site, tmp_path
):
    site = make_site(small_disk.folder / "site")
    folder = site.config_path.parent
    site.run("config", "set", "store.path", site.config.store.path)
    assert site.run("backup", tmp_path / "b").exit_code == 0

    def restore():
        return facelatch("restore", tmp_path / "b", folder, "--yes", env={"FACELATCH_SECRET": site.secret})

    def contents():
        kept = (site.config_path, site.config.store.path, *site.config.store.keys.iterdir())
        return [path.read_bytes() for path in kept], list(folder.glob(".*")), list(folder.glob("*.before-*"))

    before, failures = contents(), 0
    small_disk.fill()
    while restore().exit_code:
        assert contents() == before
        failures += 1
        small_disk.fill(leaving=failures * 16_384)
    assert failures > 5
    small_disk.empty()
    assert site.run("log", "--verify").exit_code == 0
