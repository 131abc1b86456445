"""Preallocated disk space, for what must still work when the disk is full."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RESERVE_BYTES = 5 << 20  # a checkpoint may add all of the write-ahead log, which is 4 MB, to the store
_STEP_BYTES = 64 << 10


class Reserve:
    """A file of zeros that is truncated on demand, so that a removal and its erasure have room."""

    def __init__(self, store_path: Path) -> None:
        self._path = store_path.with_suffix(".reserve")

    def fill(self) -> None:
        allocate(self._path, _RESERVE_BYTES, disk_share=8)

    def release(self) -> bool:
        """Free the space. Returns whether the file existed."""
        with suppress(OSError):
            os.truncate(self._path, 0)
            return True
        return False


@contextmanager
def using_reserve(store_path: Path) -> Iterator[None]:
    """For a command that takes access away by writing a file of its own."""
    reserve = Reserve(store_path)
    was_held = reserve.release()
    try:
        yield
    finally:
        if was_held:
            reserve.fill()


def allocate(path: Path, size: int, disk_share: int) -> None:
    """As much of `size` as there is room for, and no more than one part in `disk_share` of the disk."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        size = min(size, shutil.disk_usage(path).total // disk_share)
        for start in range(path.stat().st_size, size, _STEP_BYTES):
            os.posix_fallocate(file.fileno(), start, min(_STEP_BYTES, size - start))
