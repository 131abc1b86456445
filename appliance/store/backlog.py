"""Events that could not be logged yet, kept in a preallocated file."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from appliance.access.records import EventKind
from appliance.reasons import Reason
from appliance.system.reserve import allocate

_BACKLOG_BYTES = 1 << 20  # about 8,000 events
_MOST_EVENTS = 100_000  # that wait in memory


class Entry(msgspec.Struct, frozen=True):
    """An event that is not in the log yet."""

    time: datetime
    kind: EventKind
    person_id: int | None
    reason: Reason | None
    detail: str
    by: str


class Backlog:
    """Events that the store could not take. They outlast a restart, as lines written over a file of zeros."""

    def __init__(self, store_path: Path) -> None:
        self.entries: list[Entry] = []
        self._path = store_path.with_suffix(".backlog")
        allocate(self._path, _BACKLOG_BYTES, disk_share=64)
        kept = b""
        with suppress(OSError):
            kept = self._path.read_bytes().rstrip(b"\0")
        for line in kept.split(b"\n"):
            with suppress(ValueError):  # a power cut can tear the last line
                self.entries.append(msgspec.json.decode(line.lstrip(b"\0"), type=Entry))
        self._end, self._saved = len(kept), len(self.entries)

    def add(self, entry: Entry) -> None:
        if len(self.entries) < _MOST_EVENTS:
            self.entries.append(entry)
            with suppress(OSError):  # the next one tries again
                lines = b"".join(b"\n" + msgspec.json.encode(each) for each in self.entries[self._saved :])
                self._write(self._end, lines)
                self._end, self._saved = self._end + len(lines), len(self.entries)

    def clear(self) -> None:
        self.entries, self._saved = [], 0
        with suppress(OSError):
            self._write(0, bytes(self._end))
            self._end = 0

    def _write(self, offset: int, data: bytes) -> None:
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.seek(offset)
            file.write(data)
            file.flush()
            os.fsync(file)
