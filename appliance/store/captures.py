"""People's faces: a row for each scan, encrypted and bound to its owner's id."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from sqlite_utils import Database

from appliance.recognition.verdict import Capture, Origin
from appliance.store.seal import Seal


class StoredFace(msgspec.Struct, frozen=True):
    """A person's stored scans. Their features are a cache, valid only for this version of the `matcher`."""

    matcher: str
    captures: tuple[Capture, ...]


class _Row(msgspec.Struct, frozen=True):
    """The encrypted content of one row of the captures table."""

    matcher: str
    capture: Capture


def place_of(person_id: int) -> str:
    return f"person {person_id}'s face"


@dataclass(frozen=True)
class Captures:
    """Access to the captures table. `People` keeps it consistent with the records."""

    _db: Database
    _seal: Seal

    def of(self, person_id: int) -> StoredFace:
        """A person's face. Raises `Damaged`. If the features' versions differ, `matcher` is empty."""
        query = "SELECT sealed FROM captures WHERE person_id = ? ORDER BY id"
        rows = [
            self._seal.open(place_of(person_id), each, _Row)
            for (each,) in self._db.execute(query, (person_id,))
        ]
        versions = {row.matcher for row in rows}
        return StoredFace(versions.pop() if len(versions) == 1 else "", tuple(row.capture for row in rows))

    def has_any(self, person_id: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM captures WHERE person_id = ?", (person_id,)).fetchone())

    def owners_of_entries(self) -> list[int]:
        return [
            each for (each,) in self._db.execute("SELECT DISTINCT person_id FROM captures WHERE is_entry")
        ]

    def put(self, person_id: int, matcher: str, captures: Sequence[Capture]) -> None:
        """Replace all of a person's captures."""
        self._db.execute("DELETE FROM captures WHERE person_id = ?", (person_id,))
        for capture in captures:
            self._db.execute(
                "INSERT INTO captures (person_id, is_entry, sealed) VALUES (?, ?, ?)",
                (
                    person_id,
                    capture.origin is Origin.ENTRY,
                    self._seal.close(place_of(person_id), _Row(matcher, capture)),
                ),
            )
