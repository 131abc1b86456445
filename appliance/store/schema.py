"""The tables. A released migration is never edited: add another below it."""

from contextlib import suppress
from datetime import datetime

from sqlite_utils import Database, Migrations

from appliance.store.resealing import reseal_by_capture
from appliance.store.seal import Damaged, Seal

APPLICATION_ID = int.from_bytes(b"FLCH")  # marks a file as ours


def migrations(seal: Seal) -> Migrations:
    """All migrations. They take the store's `seal`, since some must decrypt records."""
    steps = Migrations("facelatch")
    for step in (people_faces_events_and_documents, former_names, faces_with_entries):
        steps()(step)
    steps(name="use_captures_and_tombstones")(lambda db: use_captures_and_tombstones(db, seal))
    steps(name="rosters_alerts_and_last_entries")(lambda db: rosters_alerts_and_last_entries(db, seal))
    steps()(envelopes_and_other_doors)
    steps()(indexes_of_the_log)
    return steps


def known_migrations() -> frozenset[str]:
    return frozenset(
        migration.name for migration in migrations(Seal(bytes(32))).pending(Database(memory=True))
    )


def people_faces_events_and_documents(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    # The plain columns are only for look-up. The content is encrypted, in `sealed`.
    db.execute("""
        CREATE TABLE people (
            id INTEGER PRIMARY KEY,
            name_tag BLOB NOT NULL UNIQUE,
            badge_tag BLOB UNIQUE,
            used_s REAL NOT NULL,
            expires_s REAL,
            sealed BLOB NOT NULL
        ) STRICT""")
    db.execute("""
        CREATE TABLE faces (
            person_id INTEGER PRIMARY KEY REFERENCES people (id) ON DELETE CASCADE,
            sealed BLOB NOT NULL
        ) STRICT""")
    db.execute("""
        CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            time TEXT NOT NULL,
            event TEXT NOT NULL,
            person_id INTEGER,
            reason TEXT,
            score REAL,
            detail TEXT NOT NULL,
            operator TEXT NOT NULL,
            junk INTEGER NOT NULL,
            link BLOB NOT NULL
        ) STRICT""")
    db.execute("CREATE TABLE documents (name TEXT PRIMARY KEY, sealed BLOB NOT NULL) STRICT, WITHOUT ROWID")


def former_names(db: Database) -> None:
    db.execute("CREATE TABLE former_names (name_tag BLOB PRIMARY KEY) STRICT, WITHOUT ROWID")


def faces_with_entries(db: Database) -> None:
    db.execute("""
        CREATE TABLE faces_with_entries (
            person_id INTEGER PRIMARY KEY REFERENCES faces (person_id) ON DELETE CASCADE
        ) STRICT""")


def use_captures_and_tombstones(db: Database, seal: Seal) -> None:
    db.execute("ALTER TABLE people RENAME TO old_people")
    db.execute("""
        CREATE TABLE people (
            id INTEGER PRIMARY KEY,
            uid TEXT NOT NULL UNIQUE,
            name_tag BLOB NOT NULL,
            badge_tag BLOB UNIQUE,
            sealed BLOB NOT NULL
        ) STRICT""")
    db.execute("CREATE INDEX people_by_name ON people (name_tag)")
    db.execute("""
        CREATE TABLE use (
            person_id INTEGER PRIMARY KEY REFERENCES people (id) ON DELETE CASCADE,
            used_s REAL NOT NULL,
            expires_s REAL,
            sealed BLOB NOT NULL
        ) STRICT""")
    db.execute("""
        CREATE TABLE captures (
            id INTEGER PRIMARY KEY,
            person_id INTEGER NOT NULL REFERENCES people (id) ON DELETE CASCADE,
            is_entry INTEGER NOT NULL,
            sealed BLOB NOT NULL
        ) STRICT""")
    db.execute("CREATE INDEX captures_by_person ON captures (person_id, is_entry)")
    db.execute("CREATE TABLE tombstones (id INTEGER PRIMARY KEY, uid TEXT NOT NULL) STRICT")
    reseal_by_capture(db, seal)
    for table in ("faces_with_entries", "faces", "old_people"):
        db.execute(f"DROP TABLE {table}")


def rosters_alerts_and_last_entries(db: Database, seal: Seal) -> None:
    db.execute("ALTER TABLE people ADD COLUMN roster_tag BLOB")
    db.execute("CREATE INDEX people_by_roster_id ON people (roster_tag)")
    db.execute("ALTER TABLE former_names ADD COLUMN was_managed INTEGER NOT NULL DEFAULT 0")
    db.execute("CREATE TABLE former_roster_ids (roster_tag BLOB PRIMARY KEY) STRICT, WITHOUT ROWID")
    db.execute("CREATE INDEX alerts ON events (id) WHERE event IN ('alarm', 'duress')")
    for person_id, sealed, time in db.execute("""
        SELECT person_id, sealed, last FROM use JOIN (
            SELECT person_id, max(time) AS last FROM events WHERE event = 'granted' GROUP BY person_id
        ) USING (person_id)""").fetchall():
        with suppress(Damaged, ValueError):  # that person stays as they are
            use = seal.open(place := f"person {person_id}'s use", sealed, dict[str, object])
            sealed = seal.close(place, use | {"last_entry": datetime.fromisoformat(time)})
            db.execute("UPDATE use SET sealed = ? WHERE person_id = ?", (sealed, person_id))


def envelopes_and_other_doors(db: Database) -> None:
    db.execute("""
        CREATE TABLE envelopes (
            name TEXT NOT NULL UNIQUE,
            record TEXT NOT NULL,
            signer TEXT NOT NULL,
            unsent TEXT,
            content BLOB NOT NULL
        ) STRICT""")
    db.execute("CREATE INDEX envelopes_by_record ON envelopes (record, name, signer)")
    db.execute("CREATE INDEX unsent_envelopes ON envelopes (name) WHERE unsent IS NOT NULL")
    db.execute("CREATE TABLE numbers (id INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE) STRICT")
    db.execute("INSERT INTO numbers SELECT id, uid FROM people UNION SELECT id, uid FROM tombstones")
    db.execute("ALTER TABLE events ADD COLUMN door TEXT")


def indexes_of_the_log(db: Database) -> None:
    # A grant at this door, whose commit the lock waits for, is in only the first of these.
    db.execute("CREATE INDEX events_by_person ON events (person_id) WHERE person_id IS NOT NULL")
    db.execute("CREATE INDEX events_by_kind ON events (event) WHERE event != 'granted'")
    db.execute("CREATE INDEX events_by_reason ON events (coalesce(reason, detail)) WHERE event != 'granted'")
    db.execute("CREATE INDEX events_by_door ON events (door) WHERE door IS NOT NULL")
    # Times are only roughly in the order of ids. This notes the hours that occur in each run of 1,024 ids.
    # The key's columns come first, or SQLite 3.40's integrity check wrongly finds NULLs.
    db.execute("""
        CREATE TABLE event_hours (
            last_id INTEGER NOT NULL,
            hour TEXT NOT NULL,
            first_id INTEGER NOT NULL,
            PRIMARY KEY (last_id, hour)
        ) STRICT, WITHOUT ROWID""")
    db.execute(
        "INSERT OR IGNORE INTO event_hours SELECT id | 1023, substr(time, 1, 13), id & ~1023 FROM events"
    )
    db.execute("""
        CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
            INSERT OR IGNORE INTO event_hours VALUES (new.id | 1023, substr(new.time, 1, 13), new.id & ~1023);
        END""")
    db.execute("""
        CREATE TRIGGER event_deleted AFTER DELETE ON events BEGIN
            DELETE FROM event_hours WHERE last_id < (SELECT min(id) FROM events);
        END""")
