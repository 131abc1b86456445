"""What the daemon and the store say, asked once for all the checks."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from appliance.access.records import Event, Person, Timetable
from appliance.config.schema import Config
from appliance.errors import Unreachable
from appliance.protocol.messages import Camera, Health
from appliance.protocol.operator import Operator
from appliance.reasons import Refusal
from appliance.store.database import connect, read_store
from appliance.store.event_search import Search


@dataclass(frozen=True)
class Records:
    """What the checks need from the store."""

    people: list[Person]
    timetable: Timetable
    events: list[Event]  # the most recent, newest first
    damage: list[str]
    clock_doubt: str | None
    backup_key: bytes


@dataclass(frozen=True)
class Survey:
    """All that the checks look at. A part that is unavailable is `None`, and its `error` says why."""

    config_path: Path
    config: Config
    health: Health | None
    daemon_error: str
    records: Records | None
    store_error: str
    cameras: list[Camera]


def survey(config_path: Path, config: Config) -> Survey:
    health, daemon_error, records, store_error = None, "", None, ""
    daemon, cameras = Operator(config.sockets.operator), []
    try:
        health = daemon.status()
        cameras = daemon.cameras()
    except (Unreachable, Refusal) as error:
        daemon_error = str(error)
    try:
        records = _read(config)
    except (OSError, ValueError, sqlite3.Error) as error:
        store_error = str(error)
    return Survey(config_path, config, health, daemon_error, records, store_error, cameras)


def _read(config: Config) -> Records:
    with read_store(config) as store, closing(connect(config.store.path, "ro")) as db:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"the file is damaged: {verdict}")
        events, _, _ = store.log.page(Search(), None, backwards=True, names=lambda _: None)
        return Records(
            store.people.all(),
            store.timetable.get(),
            events,
            store.people.check_all(),
            store.clock_doubt(),
            store.backup_key.get(),
        )
