"""Values of which the store has one each, such as the timetable."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlite_utils import Database

from appliance.store.seal import Seal

T = TypeVar("T")


@dataclass(frozen=True)
class Document(Generic[T]):
    """A single named value in the store, encrypted."""

    _db: Database
    _seal: Seal
    _name: str
    _kind: type[T]
    default: T | None = None  # for one that need not exist

    def get(self) -> T:
        """Raises `Damaged`."""
        row = self._db.execute("SELECT sealed FROM documents WHERE name = ?", (self._name,)).fetchone()
        if row is None and self.default is not None:
            return self.default
        return self._seal.open(f"the {self._name}", row and row[0], self._kind)

    def put(self, value: T) -> None:
        sealed = self._seal.close(f"the {self._name}", value)
        self._db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?)", (self._name, sealed))
