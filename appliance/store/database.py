"""Making and opening the store's file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from appliance.access.back_off import Failures
from appliance.access.records import DEFAULT_GROUP, Place, Timetable
from appliance.access.times import clock_doubt
from appliance.config.schema import Config
from appliance.keys.folder import Keys
from appliance.store.clock import Clock, ClockRecord
from appliance.store.documents import Document
from appliance.store.envelopes import Envelopes
from appliance.store.events import EventLog, Head
from appliance.store.people import People
from appliance.store.schema import APPLICATION_ID, known_migrations, migrations
from appliance.store.seal import Damaged, Seal
from appliance.system.files import hand_over, sole_use

_BUSY_S = 1.0  # the longest that another program's use of the file may hold up the door


class _RollBack(Exception):
    """The exception that rolls back a dry run."""


class Store:
    """An open store: people, log, clock and timetable. Use it only on the thread that opened it."""

    def __init__(self, db: Database, seal: Seal, config: Config) -> None:
        self.clock = Clock(Document(db, seal, "clock", ClockRecord))
        self.place = Document(db, seal, "place in a site", Place, default=Place())
        self.people = People(db, seal, self.clock.now, lambda: self.place.get().tag_key)
        self.log = EventLog(db, seal, self.clock.now, config.log.max_events)
        self.timetable = Document(db, seal, "timetable", Timetable)
        self.backup_key = Document(db, seal, "backup key", bytes)  # a copy, to check the file by
        self.failures = Document(db, seal, "failed tries", list[Failures], default=[])
        self.acknowledged = Document(db, seal, "last acknowledged event", int, default=0)
        self.synced = Document(db, seal, "roster's date", list[datetime], default=[])  # one, or none yet
        self.roster_checksums = Document(db, seal, "rosters' checksums", list[int], default=[])
        self.has_plain_badges = Document(db, seal, "mark that badges were refiled", bool, default=False)
        # Only in a site.
        self.envelopes = Envelopes(db)
        self.logins = Document(db, seal, "site's logins", dict[str, str], default={})
        self.lockdowns = Document(db, seal, "lockdowns for doors that were away", dict[str, str], default={})
        self.lost_badges = Document(db, seal, "records that have lost their badge", list[str], default=[])
        self.last_stamp = Document(db, seal, "last stamp", int, default=0)
        self.taken_events = Document(db, seal, "last event of each board", dict[str, int], default={})
        self.log_position = Document(db, seal, "position in the site's log", tuple[int, str], default=(0, ""))
        self.erased = True  # false while deleted faces may still be in the files
        self._db = db
        files = (config.store.path, Path(f"{config.store.path.resolve()}-wal"))
        self._files = {path: path.stat().st_ino for path in files if path.exists()}

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction. On an error, both the database and the state in memory are rolled back."""
        with self.clock.undone_on_error(), self.people.undone_on_error(), self._db.atomic():
            yield
        self.erased &= not any(each.erases for each in self.people.changes)

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """A transaction that is always rolled back."""
        with suppress(_RollBack), self.commit():
            yield
            raise _RollBack

    def clock_doubt(self) -> str | None:
        return clock_doubt(self.clock.now(), self.log.head.get().latest, has_source=self.clock.has_source())

    def take_site_data_from(self, other: "Store") -> None:
        """Replace the envelopes and the log by those of a later copy of this store."""
        for table in ("envelopes", "events", "numbers"):
            rows = other._db.execute(f"SELECT * FROM {table}")
            self._db.execute(f"DELETE FROM {table}")
            self._db.conn.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows
            )
        self.log.head.put(other.log.head.get())
        for name in ("place", "last_stamp", "taken_events", "log_position", "acknowledged"):
            getattr(self, name).put(getattr(other, name).get())

    def check_in_place(self) -> None:
        """Raise `OSError` if the files were moved or deleted: SQLite would write on, and lose the data."""
        for path, inode in self._files.items():
            if not (path.exists() and path.stat().st_ino == inode):
                raise OSError(f"{path} was moved, deleted or replaced. Restart the daemon on a sound store.")

    def erase_deleted(self) -> None:
        """Truncate the WAL, which keeps old copies of pages that `secure_delete` zeroed.

        A reader blocks it.
        """
        self.erased = False
        self._db.execute("PRAGMA busy_timeout = 0")
        try:
            busy, *_ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self.erased = not busy
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_BUSY_S * 1000:.0f}")


def create_store(config: Config) -> None:
    """Create an empty store. It never overwrites one."""
    seal, now = Seal(Keys(config.store.keys).read("store")), datetime.now(UTC)
    config.store.path.touch(mode=0o600, exist_ok=False)
    hand_over(config.store.path, like=config.store.path.parent)
    with closing(connect(config.store.path)) as db:
        db.enable_wal()
        migrations(seal).apply(db)
        Document(db, seal, "clock", ClockRecord).put(ClockRecord(now))
        store = Store(db, seal, config)
        store.log.head.put(Head(now))
        store.people.last_id.put(0)
        store.backup_key.put(Keys(config.store.keys).read("backup"))
        store.timetable.put(Timetable({DEFAULT_GROUP: ("always",)}))


@contextmanager
def open_store(config: Config) -> Iterator[Store]:
    """Raises `OSError` or `sqlite3.Error`. A missing or damaged store is never replaced by an empty one."""
    with unserved(config.store.path):
        with closing(connect(config.store.path, "ro")) as db:
            seal = _seal_of(db, config)  # so a store that is refused is left untouched
        with closing(connect(config.store.path)) as db:
            migrations(seal).apply(db)
            store = Store(db, seal, config)
            store.clock.count_rest(store.clock_doubt)
            store.erased = False  # the last run may have ended between a removal and its erasure
            yield store


@contextmanager
def read_store(config: Config) -> Iterator[Store]:
    """Open the store read-only, even while a daemon runs. Raises as `open_store` does."""
    with closing(connect(config.store.path, "ro")) as db:
        if not migrations(seal := _seal_of(db, config)).pending(db):
            yield Store(db, seal, config)
            return
        with closing(Database(memory=True)) as copy:  # of an older store, which only a daemon may migrate
            db.conn.backup(copy.conn)
            migrations(seal).apply(copy)
            yield Store(copy, seal, config)


@contextmanager
def unserved(path: Path) -> Iterator[None]:
    """Lock `path` (the store or the sockets' folder). Raises `sqlite3.Error` if a daemon holds it."""
    try:
        with sole_use(path):
            yield
    except BlockingIOError:
        raise sqlite3.OperationalError("a running daemon is using the store") from None


def connect(path: Path, mode: str = "rw") -> Database:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", _BUSY_S, uri=True)
    db = Database(connection, execute_plugins=False)
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA synchronous = FULL")  # NORMAL can lose a removal when the power fails
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA cell_size_check = ON")  # a damaged page is an error, and not a wrong answer
    return db


def _seal_of(db: Database, config: Config) -> Seal:
    """Checks that the store is ours, is not from a newer release, and opens with the site's key."""
    if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise sqlite3.DatabaseError("the file is not a facelatch store")
    seal = Seal(Keys(config.store.keys).read("store"))
    if {migration.name for migration in migrations(seal).applied(db)} - known_migrations():
        raise sqlite3.DatabaseError("the store was written by a newer release")
    try:
        Document(db, seal, "clock", ClockRecord).get()
    except Damaged:
        raise Damaged(f"the key in {config.store.keys} does not open this store, or it is damaged") from None
    return seal
