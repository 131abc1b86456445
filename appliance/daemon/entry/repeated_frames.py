"""Detects a frozen scanner by frames that exactly repeat a recent one, even across a restart."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_digest

# Counted in frames and not in time, since a frozen scanner may send only when someone walks by.
REMEMBERED_FRAMES = 1024
_SIZE = 8


class RecentFrames:
    """A ring of recent frames' checksums, never the frames. If the disk fails, it works from memory."""

    def __init__(self, path: Path) -> None:
        self._fd: int | None = None
        kept = b""
        with suppress(OSError):
            self._fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            kept = os.pread(self._fd, _SIZE * (REMEMBERED_FRAMES + 1), 0)
        self._next = int.from_bytes(kept[:_SIZE]) % REMEMBERED_FRAMES
        self._ring = [kept[_SIZE * n : _SIZE * (n + 1)] for n in range(1, REMEMBERED_FRAMES + 1)]
        self._counts = Counter(self._ring)

    def repeats(self, vertices: memoryview) -> bool:
        """Note a frame, and say whether it was seen before."""
        checksum = xxh3_64_digest(vertices)
        repeated = checksum in self._counts
        if checksum != self._ring[self._next - 1]:  # or a frozen scanner would flush out all the rest
            self._remember(checksum)
        return repeated

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)

    def _remember(self, checksum: bytes) -> None:
        slot, self._next = self._next, (self._next + 1) % REMEMBERED_FRAMES
        oldest, self._ring[slot] = self._ring[slot], checksum
        self._counts[checksum] += 1
        self._counts[oldest] -= 1
        if not self._counts[oldest]:
            del self._counts[oldest]
        if self._fd is not None:
            with suppress(OSError):
                os.pwrite(self._fd, checksum, _SIZE * (slot + 1))
                os.pwrite(self._fd, self._next.to_bytes(_SIZE), 0)
