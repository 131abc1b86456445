"""Telling a new export from a file that is left from earlier."""

import time
from contextlib import suppress
from pathlib import Path

import xxhash

from appliance.bridges.watch import TICK_S, Writing, monotonic_s
from appliance.scan.files import SUFFIXES
from appliance.scan.limits import MAX_FILE_BYTES

_OLD_S = 10.0  # the highest `attempt.max_age_s`: no door would take a file that came in older
_BLOCK_BYTES = 1 << 20


def is_mesh(path: Path) -> bool:
    """Whether it is a mesh file. Hidden names are skipped: copying programs use them as temporary files."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def modified_s(path: Path) -> float:
    """The file's own time, on the monotonic clock."""
    return monotonic_s(path.stat().st_mtime)


class Earlier:
    """The meshes that a folder held at `started_s`, by their sizes and checksums."""

    def __init__(self, folder: Path, started_s: float) -> None:
        self._started_s = started_s
        self._contents: dict[Path, tuple[int, bytes]] = {}
        meshes = [path for path in folder.iterdir() if is_mesh(path) and path.is_file()]
        self.count = len(meshes)
        for path in meshes:
            with suppress(OSError):  # what cannot be read cannot be sent either
                if size := min(path.stat().st_size, MAX_FILE_BYTES):
                    self._contents[path] = size, _checksum(path, size)

    def includes(self, path: Path, writing: Writing) -> bool:
        """Whether a file is older than its writing or moving in, or of unknown age."""
        oldest_s = max(self._started_s, writing.begun_s - _OLD_S)
        if writing.from_earlier or not oldest_s - TICK_S <= modified_s(path) <= time.monotonic() + TICK_S:
            return True
        # Touching a file or adding to it renews its time, but only a new export changes what it held.
        size, checksum = self._contents.get(path, (0, None))
        return _checksum(path, size) == checksum


def _checksum(path: Path, size: int) -> bytes:
    checksum = xxhash.xxh3_128()
    with path.open("rb") as file:
        for done in range(0, size, _BLOCK_BYTES):
            checksum.update(file.read(min(_BLOCK_BYTES, size - done)))
    return checksum.digest()
