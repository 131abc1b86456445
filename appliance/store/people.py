"""People and their faces. The caller makes a change and its event one commit."""

import hmac
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace
from sqlite_utils import Database

from appliance.access.changing_faces import enrolment_in, entries_in
from appliance.access.identity import name_key, number_in, roster_key
from appliance.access.records import Person
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Capture
from appliance.store.captures import Captures, StoredFace, place_of
from appliance.store.documents import Document
from appliance.store.person_record import Record, Shared, Use
from appliance.store.seal import Damaged, Seal

_ROWS = "SELECT id, people.sealed, use.sealed FROM people LEFT JOIN use ON person_id = id"


@dataclass(frozen=True)
class Changed:
    """A notice that a person has changed, sent to followers after the commit."""

    person_id: int
    face: bool = False
    erases: bool = False  # a scan or a whole person, which must then be wiped from the files


class People:
    """The people in the store.

    Reading a damaged record raises `Refusal`, and notes it in `damaged`. Other records are not affected.
    """

    def __init__(
        self, db: Database, seal: Seal, now: Callable[[], datetime], site_key: Callable[[], bytes]
    ) -> None:
        self._site_key = site_key
        self.last_id = Document(db, seal, "last person's number", int)
        self.captures = Captures(db, seal)
        self.damaged: dict[str, str] = {}
        self.changes: list[Changed] = []  # since they were last taken
        self.written: set[int] = set()  # whose record or use may have changed. The directory empties it
        self._names: dict[int, str] = {}  # a cache: a long log looks up each name many times
        self._db = db
        self._seal = seal
        self._now = now

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        damaged, changes = dict(self.damaged), len(self.changes)
        try:
            yield
        except BaseException:
            self._names.clear()
            self.damaged |= damaged
            del self.changes[changes:]
            raise

    def ids(self) -> list[int]:
        return [person_id for (person_id,) in self._db.execute("SELECT id FROM people")]

    def ids_with_an_end(self) -> list[int]:
        """Those who have a face, and whose access ends."""
        query = self._db.execute("SELECT person_id FROM use WHERE expires_s IS NOT NULL")
        return [person_id for (person_id,) in query]

    def count(self) -> int:
        return self._db.table("people").count

    def all(self) -> list[Person]:
        """All whose records can be read, by name."""
        return sorted(
            (each.person for each in self._readable(_ROWS)), key=lambda person: name_key(person.name)
        )

    def due(self, used_before_s: float, expired_before_s: float) -> list[Record]:
        """Candidates for erasure, by the unauthenticated columns.

        The caller must confirm from each record.
        """
        return list(
            self._readable(f"{_ROWS} WHERE used_s < ? OR expires_s < ?", used_before_s, expired_before_s)
        )

    def check_all(self) -> list[str]:
        """Open every record and face, and say which are damaged."""
        for person_id in self.ids():
            with suppress(Refusal):
                self.face(person_id)
        return list(self.damaged.values())

    def with_id(self, person_id: int) -> Record | None:
        return self._find("id", person_id)

    def with_badge(self, badge: str) -> Record | None:
        return self._find("badge_tag", self._badge_tag(badge))

    def with_roster_id(self, roster_id: str) -> Record | None:
        return self._find("roster_tag", self._roster_tag(roster_id))

    def ids_named(self, name: str) -> list[int]:
        query = self._db.execute(
            "SELECT id FROM people WHERE name_tag = ? ORDER BY id", (self._name_tag(name),)
        )
        return [person_id for (person_id,) in query]

    def with_name(self, name: str) -> Record | None:
        """Raises `Refusal`, with no names in it, if several people have the name."""
        if len(self.ids_named(name)) > 1:
            raise Refusal(Reason.SHARED_NAME)
        return self._find("name_tag", self._name_tag(name))

    def get(self, who: int | str) -> Record:
        """Look up a person by id, name or typed number. Raises `Refusal` unless just one fits."""
        person_id = who if isinstance(who, int) else self.id_of(who)
        is_name = isinstance(who, str) and number_in(who) != person_id
        if record := self.with_name(str(who)) if is_name else self.with_id(person_id):
            return record
        raise self._unknown(who)

    def id_of(self, who: int | str) -> int:
        """A person's id. It works even if their record is damaged, so that it can be removed."""
        if isinstance(who, int):
            if self._db.execute("SELECT 1 FROM people WHERE id = ?", (who,)).fetchone():
                return who
        elif len(ids := self.ids_named(who)) > 1:
            raise Refusal(Reason.SHARED_NAME, "; ".join(map(self._told_apart, ids)))
        elif ids:
            return ids[0]
        elif (number := number_in(who)) is not None:
            return self.id_of(number)
        raise self._unknown(who)

    def name_of(self, person_id: int) -> str | None:
        if person_id not in self._names:
            with suppress(Refusal):
                if record := self.with_id(person_id):
                    self._names[person_id] = record.person.name
        return self._names.get(person_id)

    def is_former_name(self, name: str, *, unless_managed: bool = False) -> bool:
        """Whether someone who had it was removed or renamed. Only its keyed hash is kept."""
        query = "SELECT was_managed FROM former_names WHERE name_tag = ?"
        row = self._db.execute(query, (self._name_tag(name),)).fetchone()
        return row is not None and not (unless_managed and row[0])

    def was_removed_from_roster(self, roster_id: str, name: str, badge: str | None) -> bool:
        """Whether a managed person with this id, or with this name and badge, was removed."""
        query = "SELECT 1 FROM former_roster_ids WHERE roster_tag = ?"
        tags = (self.site_tag(roster_id), *self._former_tags(roster_id, name, badge))
        return any(self._db.execute(query, (tag,)).fetchone() for tag in tags)

    def add_the_removed_of(self, other: "People") -> None:
        """Copy what is kept of removed people from another copy of this store."""
        for table, places in (("former_names", "?, ?"), ("former_roster_ids", "?"), ("tombstones", "?, ?")):
            rows = other._db.execute(f"SELECT * FROM {table}")
            self._db.conn.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({places})", rows)

    def add(self, record: Record) -> Record:
        """Add a person under a new id. Ids are never reused, since verdicts and the log refer to them."""
        uid = uuid.uuid4().hex
        return self.put(record.with_person(id=self.number_for(uid), uid=uid))

    def number_for(self, uid: str) -> int:
        """This door's id for a person. They get one when it first hears of them, and keep it."""
        if row := self._db.execute("SELECT id FROM numbers WHERE uid = ?", (uid,)).fetchone():
            return int(row[0])
        self.last_id.put(person_id := self.last_id.get() + 1)
        self._db.execute("INSERT INTO numbers VALUES (?, ?)", (person_id, uid))
        return person_id

    def uid_of(self, person_id: int) -> str | None:
        row = self._db.execute("SELECT uid FROM numbers WHERE id = ?", (person_id,)).fetchone()
        return str(row[0]) if row else None

    def id_with_badge(self, badge: str) -> int | None:
        row = self._db.execute(
            "SELECT id FROM people WHERE badge_tag = ?", (self._badge_tag(badge),)
        ).fetchone()
        return int(row[0]) if row else None

    def take_badge(self, person_id: int) -> None:
        self._db.execute("UPDATE people SET badge_tag = NULL WHERE id = ?", (person_id,))
        with suppress(Refusal):
            self.put(self.get(person_id).with_person(badge=None))

    def note_removed(self, uid: str, roster_tag: bytes | None) -> None:
        """Remove someone whom another door has removed, and whom this one may never have known."""
        self.delete(person_id := self.number_for(uid))
        self._db.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", (person_id, uid))
        self._db.execute("INSERT OR IGNORE INTO former_roster_ids VALUES (?)", (roster_tag,))

    def site_tag(self, roster_id: str) -> bytes:
        """A keyed hash that is the same at every door."""
        return hmac.digest(self._site_key(), roster_key(roster_id).encode(), "sha256")

    def put(self, record: Record) -> Record:
        """Save a record, and return it with its new revision."""
        shared = record.with_person(revision=record.person.revision + 1).shared
        person = shared.person
        self._names.pop(person.id, None)
        self._give_up_name(person.id, unless=self._name_tag(person.name))
        if not person.roster:  # the roster must go on knowing that scans under this name may be another's
            self._db.execute("DELETE FROM former_names WHERE name_tag = ?", (self._name_tag(person.name),))
        self._db.execute(
            """INSERT INTO people (id, uid, name_tag, badge_tag, roster_tag, sealed)
               VALUES (:id, :uid, :name, :badge, :roster, :sealed)
               ON CONFLICT (id) DO UPDATE
               SET name_tag = :name, badge_tag = :badge, roster_tag = :roster, sealed = :sealed""",
            {
                "id": person.id,
                "uid": person.uid,
                "name": self._name_tag(person.name),
                "badge": self._badge_tag(person.badge),
                "roster": self._roster_tag(person.roster.id) if person.roster else None,
                "sealed": self._seal.close(f"person {person.id}", shared),
            },
        )
        self.changes.append(Changed(person.id))
        return self.put_use(replace(record, person=person))

    def put_use(self, record: Record) -> Record:
        """Save only the usage data (`Use`), which leaves the revision alone."""
        person, use = record.person, record.use
        sealed = self._seal.close(f"person {person.id}'s use", use)
        row = (person.id, use.used_s, use.expires_s if person.scans else None, sealed)
        self._db.execute("INSERT OR REPLACE INTO use VALUES (?, ?, ?, ?)", row)
        self.written.add(person.id)
        return record.shared.as_seen(use, self._now())

    def delete(self, person_id: int) -> None:
        """Delete a person. It leaves a tombstone, which holds nothing but their ids."""
        self._give_up_name(person_id)
        self._db.execute(
            "INSERT OR IGNORE INTO tombstones SELECT id, uid FROM people WHERE id = ?", (person_id,)
        )
        self._db.execute(
            "INSERT OR IGNORE INTO former_roster_ids SELECT roster_tag FROM people WHERE id = ?", (person_id,)
        )
        with suppress(Refusal):
            if (record := self.with_id(person_id)) and (person := record.person).roster:
                for tag in self._former_tags(person.roster.id, person.name, person.badge):
                    self._db.execute("INSERT OR IGNORE INTO former_roster_ids VALUES (?)", (tag,))
        self._db.execute("DELETE FROM people WHERE id = ?", (person_id,))
        self.changes.append(Changed(person_id, face=True, erases=True))
        self.written.add(person_id)
        self._names.pop(person_id, None)
        for place in (f"person {person_id}", place_of(person_id)):
            self.damaged.pop(place, None)

    def face(self, person_id: int) -> StoredFace | None:
        record = self.with_id(person_id)
        if not (record and record.person.scans):
            return None
        with self._noting(place := place_of(person_id)):
            face = self.captures.of(person_id)
            if len(enrolment_in(face.captures)) != record.person.scans:
                raise Damaged(f"the record of {place} is missing or was altered")
        return face

    def put_face(self, record: Record, matcher: str, captures: Sequence[Capture]) -> Record:
        """Replace all their captures. `record.person.scans` must equal the number of enrolment captures."""
        person_id, erases = record.person.id, True
        with suppress(Damaged):
            erases = not {each.surface for each in self.captures.of(person_id).captures} <= {
                each.surface for each in captures
            }
        self.captures.put(person_id, matcher, captures)
        self.changes.append(Changed(person_id, face=True, erases=erases))
        self.damaged.pop(place_of(person_id), None)
        return self.put_use(record.with_use(kept_entries=tuple(each.taken for each in entries_in(captures))))

    def note_damaged_face(self, person_id: int, cause: str) -> None:
        if self.captures.has_any(person_id):
            self.damaged[place_of(person_id)] = f"{place_of(person_id)} cannot be used: {cause}"

    def _unknown(self, who: int | str) -> Refusal:
        if isinstance(who, str):
            return Refusal(Reason.UNKNOWN_PERSON, who)
        was_removed = self._db.execute("SELECT 1 FROM tombstones WHERE id = ?", (who,)).fetchone()
        return Refusal(Reason.REMOVED_PERSON if was_removed else Reason.UNKNOWN_PERSON, f"person {who}")

    def _told_apart(self, person_id: int) -> str:
        with suppress(Refusal):
            person = self.get(person_id).person
            facts = (
                f"roster id {person.roster.id}" if person.roster else None,
                person.badge and f"badge {person.badge}",
            )
            return ", ".join(filter(None, (f"#{person_id}", *facts, f"enrolled {person.enrolled:%F}")))
        return f"#{person_id}, damaged"

    def _give_up_name(self, person_id: int, unless: bytes = b"") -> None:
        self._db.execute(
            """INSERT INTO former_names
               SELECT name_tag, roster_tag IS NOT NULL FROM people WHERE id = ? AND name_tag != ?
               ON CONFLICT (name_tag) DO UPDATE SET was_managed = was_managed AND excluded.was_managed""",
            (person_id, unless),
        )

    def _readable(self, query: str, *values: float) -> Iterator[Record]:
        now = self._now()
        for row in self._db.execute(query, values).fetchall():
            with suppress(Refusal):
                yield self._open(row, now)

    def _find(self, column: str, value: int | bytes | None) -> Record | None:
        if (row := self._db.execute(f"{_ROWS} WHERE {column} = ?", (value,)).fetchone()) is None:
            return None
        record = self._open(row, self._now())
        person = record.person
        if column != "id" and value not in self._tags(person):
            with self._noting(f"person {person.id}"):
                raise Damaged(f"the record of person {person.id} is filed under another's name or badge")
        return record

    def _open(self, row: tuple[int, bytes, bytes], now: datetime) -> Record:
        person_id, shared, use = row
        with self._noting(place := f"person {person_id}"):
            return self._seal.open(place, shared, Shared).as_seen(
                self._seal.open(f"{place}'s use", use, Use), now
            )

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            self.damaged[place] = str(error)
            raise Refusal(Reason.DAMAGED_RECORD, str(error)) from None

    def _tags(self, person: Person) -> Iterator[object]:
        yield self._badge_tag(person.badge)
        yield self._name_tag(person.name)
        yield self._roster_tag(person.roster.id) if person.roster else None

    def _former_tags(self, roster_id: str, name: str, badge: str | None) -> list[bytes]:
        return [
            self._roster_tag(roster_id),
            *([self._seal.tag("name and badge", name_key(name), badge)] if badge else []),
        ]

    def _roster_tag(self, roster_id: str) -> bytes:
        return self._seal.tag("roster id", roster_key(roster_id))

    def _name_tag(self, name: str) -> bytes:
        return self._seal.tag("name", name_key(name))

    def _badge_tag(self, badge: str | None) -> bytes | None:
        return None if badge is None else self._seal.tag("badge", badge)
