"""Writing files on a board that may lose power at any moment."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on the disk. A new one is private."""
    fd, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(fd, "wb") as file:
            if path.exists():
                os.fchmod(fd, path.stat().st_mode)
            hand_over(fd, like=path if path.exists() else path.parent)
            yield file
            file.flush()
            os.fsync(fd)
        Path(name).replace(path)
        sync_folder(path.parent)
    finally:
        Path(name).unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as file:
        file.write(content)


def set_mark(path: Path, *, present: bool) -> None:
    """Durably make or delete an empty marker file. That needs no free disk space."""
    if not present:
        path.unlink(missing_ok=True)
    elif not path.exists():
        path.touch(mode=0o600)
        hand_over(path, like=path.parent)
    sync_folder(path.parent)


def hand_over(made: int | Path, like: Path) -> None:
    """Give a file the owner of `like`, so the service owns what root makes. Only root can do this."""
    with suppress(PermissionError):
        os.chown(made, like.stat().st_uid, like.stat().st_gid)


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Lock a file or folder, or raise `BlockingIOError`. The kernel frees the lock, even after a kill."""
    fd = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(fd)


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Lock a file or folder for a read-modify-write, waiting for any other editor."""
    while True:
        fd = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(fd), path.stat()):  # or the last editor has replaced it
                yield
                return
        finally:
            os.close(fd)


def sync_folder(folder: Path) -> None:
    """Sync a folder, so that a file's creation or deletion survives a power cut."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)
