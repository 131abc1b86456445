"""People and their faces, each sealed to their number. The caller makes a change and its event one commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database

from appliance.access.changing_faces import scans_due, with_margin
from appliance.access.identity import name_key
from appliance.access.pins import Pins
from appliance.reasons import Reason, Refusal
from appliance.records import Person
from appliance.store.documents import Document
from appliance.store.seal import Damaged, Seal
from appliance.verdict import Capture


class Record(msgspec.Struct, frozen=True):
    """A person, with what the operator is never shown. The times are readings of the site's age."""

    person: Person
    used_s: float
    expires_s: float | None = None  # when their validity ends
    pins: Pins | None = None
    margins: tuple[float, ...] = ()  # see `changing_faces`

    def after_attempt(self, margin: float) -> "Record":
        margins = with_margin(self.margins, margin)
        return replace(self, person=replace(self.person, scans_due=scans_due(margins)), margins=margins)

    def without_face(self) -> "Record":
        """Nor with any agreement to keep it, or any note of how it did."""
        person = replace(self.person, scans=0, consent=None, consented=None, scans_due=None)
        return replace(self, person=replace(person, learn_from_entries=False, kept_entries=()), margins=())


class StoredFace(msgspec.Struct, frozen=True):
    """The captures' features are a cache, good only for the version of the `matcher` that made them."""

    matcher: str
    captures: tuple[Capture, ...]


class People:
    """Reading a damaged record raises `Refusal`, and notes it in `damaged`. It shuts out nobody else."""

    def __init__(self, db: Database, seal: Seal) -> None:
        self.last_id = Document(db, seal, "last person's number", int)
        self.damaged: dict[str, str] = {}
        self._names: dict[int, str] = {}  # a long log asks for each many times
        self._db = db
        self._seal = seal

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        damaged = dict(self.damaged)
        try:
            yield
        except BaseException:
            self._names.clear()
            self.damaged |= damaged
            raise

    def ids(self) -> list[int]:
        return [person_id for (person_id,) in self._db.execute("SELECT id FROM people")]

    def ids_with_entries(self) -> list[int]:
        return [person_id for (person_id,) in self._db.execute("SELECT person_id FROM faces_with_entries")]

    def count(self) -> int:
        return self._db.table("people").count

    def all(self) -> list[Person]:
        """All whose records can be read, by name."""
        people = []
        for row in self._db.execute("SELECT id, sealed FROM people"):
            with suppress(Refusal):
                people.append(self._open(*row).person)
        return sorted(people, key=lambda person: name_key(person.name))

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

    def with_name(self, name: str) -> Record | None:
        return self._find("name_tag", self._name_tag(name))

    def named(self, name: str) -> Record:
        """Like `with_name`, for someone who must exist."""
        if record := self.with_name(name):
            return record
        raise Refusal(Reason.UNKNOWN_PERSON, name)

    def id_of(self, name: str) -> int:
        """Serves even if their record is damaged, so that it can be removed."""
        query = self._db.execute("SELECT id FROM people WHERE name_tag = ?", (self._name_tag(name),))
        if row := query.fetchone():
            return int(row[0])
        if name in self.damaged and name.removeprefix("person ").isdecimal():  # as the fault calls them
            return int(name.removeprefix("person "))
        raise Refusal(Reason.UNKNOWN_PERSON, name)

    def is_former_name(self, name: str) -> bool:
        """Whether someone who had it was removed or renamed. Only its keyed hash is kept."""
        query = self._db.execute("SELECT 1 FROM former_names WHERE name_tag = ?", (self._name_tag(name),))
        return query.fetchone() is not None

    def add_former_names(self, other: "People") -> None:
        """Those of another copy of this store."""
        tags = other._db.execute("SELECT name_tag FROM former_names")
        self._db.conn.executemany("INSERT OR IGNORE INTO former_names VALUES (?)", tags)

    def name_of(self, person_id: int) -> str | None:
        if person_id not in self._names:
            with suppress(Refusal):
                if record := self.with_id(person_id):
                    self._names[person_id] = record.person.name
        return self._names.get(person_id)

    def due(self, used_before_s: float, expired_before_s: float) -> list[Record]:
        """Those who may be unused or expired. Only their records can confirm it."""
        records = []
        for row in self._db.execute(
            "SELECT id, sealed FROM people WHERE used_s < ? OR expires_s < ?",
            (used_before_s, expired_before_s),
        ):
            with suppress(Refusal):
                records.append(self._open(*row))
        return records

    def new_id(self) -> int:
        """One that a verdict or the log holds must never come to mean someone else."""
        person_id = self.last_id.get() + 1
        self.last_id.put(person_id)
        return person_id

    def put(self, record: Record) -> None:
        person = record.person
        self._names.pop(person.id, None)
        self._give_up_name(person.id)
        self._db.execute("DELETE FROM former_names WHERE name_tag = ?", (self._name_tag(person.name),))
        self._db.execute(
            """INSERT INTO people VALUES (:id, :name, :badge, :used_s, :expires_s, :sealed)
               ON CONFLICT (id) DO UPDATE
               SET name_tag = :name, badge_tag = :badge, used_s = :used_s, expires_s = :expires_s,
                   sealed = :sealed""",
            {
                "id": person.id,
                "name": self._name_tag(person.name),
                "badge": self._badge_tag(person.badge),
                "used_s": record.used_s,
                "expires_s": record.expires_s if person.scans else None,
                "sealed": self._seal.close(f"person {person.id}", record),
            },
        )

    def note_use(self, record: Record, now: datetime, age_s: float) -> None:
        self._rewrite(replace(record, person=replace(record.person, last_used=now), used_s=age_s))

    def note_refusal(self, person_id: int, margin: float) -> None:
        with suppress(Refusal):
            if (record := self.with_id(person_id)) and record.person.scans:
                self._rewrite(record.after_attempt(margin))

    def put_with_face(self, record: Record, matcher: str, captures: Sequence[Capture]) -> Person:
        """The person comes back with the dates of the entries among these captures."""
        person = replace(record.person, kept_entries=tuple(each.entered for each in captures if each.entered))
        self.put(replace(record, person=person))
        self.put_face(person.id, matcher, captures)
        return person

    def delete(self, person_id: int) -> None:
        self.put_face(person_id, "", ())
        self._give_up_name(person_id)
        self._db.execute("DELETE FROM people WHERE id = ?", (person_id,))
        self.damaged.pop(f"person {person_id}", None)
        self._names.pop(person_id, None)

    def face(self, person_id: int) -> StoredFace | None:
        record = self.with_id(person_id)
        if not (record and record.person.scans):
            return None
        row = self._db.execute("SELECT sealed FROM faces WHERE person_id = ?", (person_id,)).fetchone()
        with self._noting(place := f"person {person_id}'s face"):
            return self._seal.open(place, row and row[0], StoredFace)

    def note_damaged_face(self, person_id: int, cause: str) -> None:
        if self._db.execute("SELECT 1 FROM faces WHERE person_id = ?", (person_id,)).fetchone():
            self.damaged[f"person {person_id}'s face"] = f"person {person_id}'s face cannot be used: {cause}"

    def put_face(self, person_id: int, matcher: str, captures: Sequence[Capture]) -> None:
        place = f"person {person_id}'s face"
        self._db.execute("DELETE FROM faces WHERE person_id = ?", (person_id,))
        if captures:
            sealed = self._seal.close(place, StoredFace(matcher, tuple(captures)))
            self._db.execute("INSERT INTO faces VALUES (?, ?)", (person_id, sealed))
        if any(each.entered for each in captures):
            self._db.execute("INSERT INTO faces_with_entries VALUES (?)", (person_id,))
        self.damaged.pop(place, None)

    def _rewrite(self, record: Record) -> None:
        """Less to write than `put`, for a change that touches no index."""
        sealed = self._seal.close(f"person {record.person.id}", record)
        self._db.execute(
            "UPDATE people SET used_s = ?, sealed = ? WHERE id = ?", (record.used_s, sealed, record.person.id)
        )

    def _give_up_name(self, person_id: int) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO former_names SELECT name_tag FROM people WHERE id = ?", (person_id,)
        )

    def _find(self, column: str, value: int | bytes | None) -> Record | None:
        row = self._db.execute(f"SELECT id, sealed FROM people WHERE {column} = ?", (value,)).fetchone()
        if row is None:
            return None
        record = self._open(*row)
        person = record.person
        if column != "id" and value not in (self._name_tag(person.name), self._badge_tag(person.badge)):
            with self._noting(f"person {person.id}"):
                raise Damaged(f"the record of person {person.id} is filed under another's name or badge")
        return record

    def _open(self, person_id: int, sealed: bytes) -> Record:
        with self._noting(place := f"person {person_id}"):
            return self._seal.open(place, sealed, Record)

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            self.damaged[place] = str(error)
            raise Refusal(Reason.DAMAGED_RECORD, str(error)) from None

    def _name_tag(self, name: str) -> bytes:
        return self._seal.tag("name", name_key(name))

    def _badge_tag(self, badge: str | None) -> bytes | None:
        return None if badge is None else self._seal.tag("badge", badge)
