"""The tables. A released migration is never edited: add another below it."""

from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"FLCH")  # marks a file as ours

migrations = Migrations("facelatch")


def known_migrations() -> frozenset[str]:
    return frozenset(migration.name for migration in migrations.pending(Database(memory=True)))


@migrations()
def people_faces_events_and_documents(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    # The plain columns only find a row. What it says is in `sealed`.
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


@migrations()
def former_names(db: Database) -> None:
    db.execute("CREATE TABLE former_names (name_tag BLOB PRIMARY KEY) STRICT, WITHOUT ROWID")


@migrations()
def faces_with_entries(db: Database) -> None:
    db.execute("""
        CREATE TABLE faces_with_entries (
            person_id INTEGER PRIMARY KEY REFERENCES faces (person_id) ON DELETE CASCADE
        ) STRICT""")
