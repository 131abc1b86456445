"""Which files have been written in a folder, since when, and whether their writer has closed them."""

import os
import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from inotify_simple import INotify, flags

from appliance.errors import SetupError, failing_to
from appliance.system.files import sole_use

_EVENTS = flags.CREATE | flags.MODIFY | flags.CLOSE_WRITE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE
_LOOK_S = 0.05  # events carry no time, so a file may be dated this much too early
TICK_S = 0.02  # file times come from a coarser clock


@dataclass(frozen=True)
class Writing:
    """The write state of one file, in monotonic times. Its first byte was not written before `begun_s`."""

    begun_s: float
    changed_s: float
    closed: bool
    from_earlier: bool = False  # found by listing the folder, and unchanged while events were lost


def monotonic_s(file_time_s: float) -> float:
    return file_time_s - time.time() + time.monotonic()


class Watch:
    """An inotify watch on the files that are written in a folder."""

    def __init__(self, folder: Path, events: INotify) -> None:
        self.folder = folder
        self.files: dict[Path, Writing] = {}
        self.started_s = self.looked_s = time.monotonic()
        self._events = events
        self._identity = folder.stat()

    def look(self, wait: bool) -> None:
        """Bring `files` up to date, after a short wait if asked. Raises `OSError` if the folder has gone."""
        select.select([self._events], [], [], _LOOK_S if wait else 0)
        # However long this process was busy or stopped, all that is new came after its last look.
        since_s, self.looked_s = self.looked_s, time.monotonic()
        renamed: dict[int, Writing | None] = {}
        overflowed = False
        for event in self._events.read(timeout=0):
            path, now_s = self.folder / event.name, time.monotonic()
            known = self.files.pop(path, None)
            if event.mask & flags.Q_OVERFLOW:
                overflowed = True
            elif event.mask & flags.MOVED_FROM:
                renamed[event.cookie] = known
            elif event.mask & flags.MOVED_TO:
                moved = renamed.get(event.cookie) or Writing(since_s, now_s, closed=True)
                self.files[path] = replace(moved, changed_s=now_s)
            elif event.mask & (flags.CREATE | flags.MODIFY):
                self.files[path] = Writing(known.begun_s if known else since_s, now_s, closed=False)
            elif event.mask & flags.CLOSE_WRITE and known:
                self.files[path] = Writing(known.begun_s, now_s, closed=True)
        if not os.path.samestat(self.folder.stat(), self._identity):
            raise OSError("another folder has taken its place")
        if overflowed:
            self._list_folder(since_s)

    def _list_folder(self, since_s: float) -> None:
        """Events were lost after `since_s`, so any file may have been changed, closed or renamed."""
        known, self.files, now_s = self.files, {}, time.monotonic()
        paths = list(self.folder.iterdir())
        # A new name may be that of a file which has lost its old one.
        begun_s = min([since_s, *(known[path].begun_s for path in known.keys() - paths)])
        for path in paths:
            with suppress(FileNotFoundError):
                unchanged = monotonic_s(path.lstat().st_ctime) < since_s - TICK_S
                writing = known.get(path) or Writing(begun_s, now_s, closed=True, from_earlier=unchanged)
                self.files[path] = replace(writing, changed_s=now_s, closed=True)


@contextmanager
def watching(folder: Path) -> Iterator[Watch]:
    """Raises `SetupError`."""
    with failing_to(f"watch {folder}"), ExitStack() as stack:
        try:
            stack.enter_context(sole_use(folder))
        except BlockingIOError:
            raise SetupError(f"another bridge is watching {folder}") from None
        events = stack.enter_context(INotify())
        events.add_watch(folder, _EVENTS | flags.ONLYDIR | flags.EXCL_UNLINK)
        yield Watch(folder, events)
