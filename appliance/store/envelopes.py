"""The signed and sealed versions of a site's records that this door holds. A door on its own has none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec
from sqlite_utils import Database

_AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Envelopes:
    """Access to the envelopes table. `unsent` names the fields that the broker has not had yet."""

    _db: Database

    def of(self, key: str) -> list[tuple[str, bytes, list[str]]]:
        """Each one's name, content and unsent fields."""
        return self._select("record = ?", key)

    def some_of(self, names: Sequence[str], most: int) -> list[tuple[str, bytes, list[str]]]:
        """Those with unsent fields come first, since they take access away."""
        unsent = self._select(f"unsent IS NOT NULL LIMIT {most}")
        return unsent or self._select(f"name {_AMONG}", _json(names[:most]))

    def record_keys(self) -> list[str]:
        return [key for (key,) in self._db.execute("SELECT DISTINCT record FROM envelopes")]

    def names_and_signers(self) -> list[tuple[str, str]]:
        return self._db.execute("SELECT name, signer FROM envelopes").fetchall()

    def keys_not_signed_by(self, signers: Collection[str]) -> list[str]:
        query = f"SELECT DISTINCT record FROM envelopes WHERE signer NOT {_AMONG}"
        return [key for (key,) in self._db.execute(query, (_json(signers),))]

    def add(self, name: str, key: str, signer: str, content: bytes, unsent: Collection[str]) -> None:
        row = (name, key, signer, _json(unsent) if unsent else None, content)
        self._db.execute("INSERT OR REPLACE INTO envelopes VALUES (?, ?, ?, ?, ?)", row)

    def delete(self, name: str) -> None:
        self._db.execute("DELETE FROM envelopes WHERE name = ?", (name,))

    def mark_sent(self, names: Collection[str]) -> None:
        for name in {name for name, _, _ in self._select("unsent IS NOT NULL")}.intersection(names):
            self._db.execute("UPDATE envelopes SET unsent = NULL WHERE name = ?", (name,))

    def _select(self, where: str, *values: str) -> list[tuple[str, bytes, list[str]]]:
        rows = self._db.execute(f"SELECT name, content, unsent FROM envelopes WHERE {where}", values)
        return [(name, content, msgspec.json.decode(unsent or "[]")) for name, content, unsent in rows]


def _json(texts: Collection[str]) -> str:
    return msgspec.json.encode(list(texts)).decode()
