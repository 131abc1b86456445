"""`log` and `watch`."""

import csv
import sqlite3
from contextlib import closing

import pytest

from appliance.access.records import EventKind
from appliance.store.database import open_store
from appliance.store.events import PAGE
from tests.site import ADA, CY


def test_the_log_is_searched_and_exported(staffed, tmp_path):
    def found(*options):
        return [event["reason"] or event["event"] for event in staffed.run("log", *options, "--json").records]

    staffed.configure(time_zone="Asia/Tokyo")
    staffed.operator.set_clock("2011-03-01 23:00")
    staffed.enrol("=Chloé", CY, badge="3")
    staffed.operator.set_clock("2011-03-02 01:00")
    assert [staffed.outcome(seed, "3") for seed in (CY, ADA)] == ["granted", "no_match"]

    hers = ("--person", "=chloé")
    assert found(*hers) == ["enrolled", "granted", "no_match"]
    assert found(*hers, "--until", "2011-03-01") == ["enrolled"]
    assert found(*hers, "--since", "2011-03-02") == ["granted", "no_match"]
    assert found(*hers, "--outcome", "enrolled", "--outcome", "no_match") == ["enrolled", "no_match"]
    assert found("--outcome", "granted", "--last", 1) == ["granted"]
    assert found("--last", 0) == []

    assert staffed.run("log", *hers, "--csv", tmp_path / "log.csv").exit_code == 0
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        enrolled, granted, _ = csv.DictReader(file)
    assert (enrolled["person"], enrolled["by"]) == ("'=Chloé", staffed.operator.by)
    assert (granted["time"][:13], granted["time"][-6:]) == ("2011-03-02 01", "+09:00")
    assert (tmp_path / "log.csv").stat().st_mode & 0o777 == 0o600
    assert staffed.run("log", "--csv", staffed.config.store.path).exit_code == 2
    assert staffed.run("log", "--csv", tmp_path / "no such folder/log.csv").exit_code == 2
    assert staffed.run("log", "--verify").exit_code == 0


def test_follow_and_watch_show_what_happens_next(staffed):
    with staffed.running("log", "--follow", "--last", "1") as events, staffed.running("watch") as notices:
        assert (next(events)["event"], next(notices)["state"]) == ("clock_set", "locked")
        assert staffed.outcome(CY) == next(events)["reason"] == next(notices)["reason"] == "no_match"


def test_a_long_log_comes_whole_and_in_order(make_site):
    site = make_site()
    with open_store(site.config) as store, store.commit():
        for _ in range(2 * PAGE):
            store.log.add(EventKind.STOPPED)
    site.start_with_worker_stopped()
    for options, first in [((), 1), (("--last", PAGE + 1), PAGE + 1), (("--last", 10 * PAGE), 1)]:
        ids = [event["id"] for event in site.run("log", *options, "--json").records]
        assert ids == list(range(first, 2 * PAGE + 2))


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("UPDATE events SET detail = 'nothing' WHERE id = 3", "event 3 was altered"),
        ("UPDATE events SET junk = 1 WHERE id = 3", "event 3 was altered"),
        ("DELETE FROM events WHERE id = 3", "event 4 was altered or added, or events before it are missing"),
        ("DELETE FROM events WHERE id = 1", "events before it are missing"),
        ("DELETE FROM events WHERE id = 5", "newest events are missing"),
        ("DELETE FROM events", "should hold 5 events"),
        ("DELETE FROM documents WHERE name LIKE 'log%'", "head is missing"),
    ],
)
def test_verify_finds_an_edit_a_gap_or_a_cut_with_no_daemon(make_site, damage, found):
    site = make_site()
    with open_store(site.config) as store:
        for score in (None, 1.005, -0.0, float("nan"), 7):
            store.log.add(EventKind.GRANTED, 1, score=score)
    assert site.run("log", "--verify", "--json").records == [{"whole": True, "events": 5, "problems": []}]
    with closing(sqlite3.connect(site.config.store.path)) as db, db:
        db.execute(damage)
    result = site.run("log", "--verify")
    assert (result.exit_code, found in result.stdout) == (1, True)
