"""The bridge for a program that exports mesh files to a folder."""

import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from appliance.bridges.earlier import Earlier, is_mesh, modified_s
from appliance.bridges.outcome import Outcome, outcome_of
from appliance.bridges.watch import Watch, Writing
from appliance.protocol.arrays import pack
from appliance.protocol.messages import Decision
from appliance.protocol.scanner import Scanner
from appliance.scan.files import Mesh, read_mesh
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit

# How long a closed file must stay unchanged:
_WHOLE_S = 0.1  # one whose format shows that it is whole, as a copying program may yet set its time
_OBJ_S = 0.75  # an OBJ, which reads just as well when it is cut between two lines
_DAMAGED_S = 3.0  # one that cannot be read, as its writer may open it again
_FORGET_S = 30.0  # a companion, which waits this long for its mesh, and its mesh for it
_UNCLOSED_S = 30.0  # a mesh that is never seen to close, such as a hard link: too late, but it must not stay

_COMPANIONS = {".mtl", ".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}


@dataclass(frozen=True)
class _Reading:
    """A file that has been read, and how long it must stay unchanged before it is sent."""

    of: Writing
    content: Mesh | str  # or why it cannot be read: the error itself would keep the reader's arrays alive
    quiet_s: float


class FolderBridge:
    """A bridge that sends each new mesh file in a folder as a scan, and deletes it."""

    def __init__(self, watch: Watch, scanner: Scanner, unit: Unit, warn: Callable[[str], None]) -> None:
        self._watch, self._scanner, self._unit, self._warn = watch, scanner, unit, warn
        self._earlier = Earlier(watch.folder, watch.started_s)
        self._readings: dict[Path, _Reading] = {}
        self._taken_s: dict[
            str, float
        ] = {}  # when each scan was taken, by the name that its texture files have
        self._left = self._earlier.count  # not yet warned of
        self._warn_of_left()

    def outcomes(self) -> Iterator[Outcome]:
        """Yield an outcome for each file that is taken, for ever."""
        step = None
        while True:
            self._watch.look(wait=not step)
            self._forget()
            step = self._next_step()
            if isinstance(step, Outcome):
                yield step

    def _next_step(self) -> Outcome | Path | None:
        """Reads or takes at most one mesh, since the others may change meanwhile."""
        step = None
        # Only one mesh is in memory at a time, however many files wait.
        may_read = not any(isinstance(reading.content, Mesh) for reading in self._readings.values())
        for path, writing in list(self._watch.files.items()):
            try:
                if step := self._tend(path, writing, may_read):
                    break
            except OSError as error:
                self._watch.files.pop(path, None)
                self._warn(f"Warning: a file could not be taken, and was not sent: {error.strerror}.")
        self._warn_of_left()
        return step

    def _tend(self, path: Path, writing: Writing, may_read: bool) -> Outcome | Path | None:
        """The outcome of a mesh that it took, or the path of one that it read.

        A mesh is read after one look and taken after a later one, which shows that it did not change.
        """
        quiet_s = self._watch.looked_s - writing.changed_s
        if quiet_s < _WHOLE_S or not (writing.closed or (is_mesh(path) and quiet_s > _UNCLOSED_S)):
            return None
        if not is_mesh(path):
            self._tend_other(path, writing, quiet_s)
        elif path in self._readings:
            if quiet_s >= self._readings[path].quiet_s:
                return self._take(path)
        elif may_read:
            if self._is_new(path, writing):
                self._readings[path] = _read(path, writing)
                return path
            del self._watch.files[path]
            self._left += 1
        return None

    def _take(self, path: Path) -> Outcome:
        """Delete the file and then send its mesh, so that it cannot be sent twice."""
        reading = self._readings.pop(path)
        captured_s = min(reading.of.begun_s, modified_s(path))
        path.unlink()
        del self._watch.files[path]
        self._taken_s |= dict.fromkeys([path.stem, path.name], time.monotonic())
        return outcome_of(click.format_filename(path.name), partial(self._send, reading.content, captured_s))

    def _send(self, content: Mesh | str, captured_s: float) -> Decision:
        if isinstance(content, str):
            raise ScanError(click.format_filename(content))
        return self._scanner.present(pack(content.vertices, content.faces, self._unit), captured_s)

    def _tend_other(self, path: Path, writing: Writing, quiet_s: float) -> None:
        """Delete a sent mesh's textures and materials. They go by file name: a mesh could name any file."""
        if path.suffix.lower() in _COMPANIONS and path.stem in self._taken_s:
            if self._is_new(path, writing):
                path.unlink()
            del self._watch.files[path]
        elif quiet_s > _FORGET_S:
            del self._watch.files[path]

    def _is_new(self, path: Path, writing: Writing) -> bool:
        return stat.S_ISREG(path.lstat().st_mode) and not self._earlier.includes(path, writing)

    def _forget(self) -> None:
        files, since_s = self._watch.files, self._watch.looked_s - _FORGET_S
        self._readings = {path: each for path, each in self._readings.items() if each.of is files.get(path)}
        self._taken_s = {stem: at_s for stem, at_s in self._taken_s.items() if at_s > since_s}

    def _warn_of_left(self) -> None:
        count, self._left = self._left, 0
        if count:
            self._warn(
                f"Warning: files from earlier, neither sent nor deleted: {count}. They may hold faces."
            )


def _read(path: Path, writing: Writing) -> _Reading:
    try:
        return _Reading(writing, read_mesh(path), _OBJ_S if path.suffix.lower() == ".obj" else _WHOLE_S)
    except ScanError as error:
        return _Reading(writing, str(error), _DAMAGED_S)
