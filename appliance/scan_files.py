"""Scans that an operator names: mesh files, whose unit may have to be worked out, and recordings."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

from appliance.reasons import Reason, Refusal
from appliance.scan.arrays import Scan, checked
from appliance.scan.files import Mesh, read_mesh
from appliance.scan.limits import MAX_VERTICES, ScanError
from appliance.scan.recordings import FRAMES_FOLDER, INTRINSICS_FILE, is_recording
from appliance.scan.units import Unit

if TYPE_CHECKING:
    from appliance.protocol.operator import Operator

_MOST_FOR_THE_DAEMON = 250_000  # vertices. Working out the unit of more would keep the door waiting


def load_scan(path: Path, unit: Unit | None, daemon: "Operator | None" = None) -> tuple[Scan, Unit]:
    """The scan in millimetres, and the unit that its file was taken to be in. Raises `ScanError`.

    A `daemon` works out a missing unit much sooner, since it has loaded the geometry already.
    """
    with _printable_errors():
        if is_recording(path):
            return _whole_recording(path), Unit.MM
        if os.path.lexists(path / FRAMES_FOLDER):
            raise ScanError(f"{path}: cannot be read: a recording needs {INTRINSICS_FILE} beside its frames")
        mesh = read_mesh(path)
    unit = unit or _unit_of(mesh, daemon)
    return checked(mesh.vertices, mesh.faces, unit), unit


def load_approaches(recording: Path) -> list[list[Scan]]:
    """What a camera would send the door, for each person who steps up. Raises `ScanError` or `Refusal`."""
    from appliance.camera.playback import approaches
    from appliance.camera.recording import Recording
    from appliance.recognition.recogniser import Recogniser

    with _printable_errors():
        return approaches(Recording.open(recording).frames(), Recogniser())


def scan_in(unit: Unit | None, path: Path) -> Scan:
    """`load_scan`, for those who read many files and need not say the unit of each."""
    return load_scan(path, unit)[0]


def _unit_of(mesh: Mesh, daemon: "Operator | None") -> Unit:
    if daemon and len(mesh.vertices) <= _MOST_FOR_THE_DAEMON:
        from appliance.protocol.arrays import pack

        return daemon.unit_of(pack(mesh.vertices, mesh.faces, Unit.MM))
    from appliance.recognition import learned
    from appliance.recognition.face.units import work_out_unit

    return work_out_unit(mesh.vertices, mesh.faces, learned.shipped().atlas)


def _whole_recording(path: Path) -> Scan:
    """If it shows no face, its middle frame, so that the refusal and its picture say what it does show."""
    from appliance.camera.playback import one_scan
    from appliance.camera.recording import Recording
    from appliance.recognition.recogniser import Recogniser

    recording = Recording.open(path)
    try:
        return one_scan(recording.frames(), Recogniser())
    except Refusal as refusal:
        if refusal.reason is Reason.TWO_FACES:
            raise ScanError(f"{path}: several people: keep only one person's frames") from refusal
    frame = recording.frame(len(recording.files) // 2)
    rows, columns = frame.depth.shape
    step = math.ceil(math.sqrt(rows * columns / MAX_VERTICES))
    points = frame.points((0, rows, 0, columns), step, 0, math.inf)
    if not len(points):
        raise ScanError(f"{path}: no valid vertex: no face, and all depth is missing in the middle frame")
    return Scan(points, np.empty((0, 3), np.int32))


@contextmanager
def _printable_errors() -> Iterator[None]:
    """An error holds a file's name, whose bytes need not be valid text."""
    try:
        yield
    except ScanError as error:
        raise ScanError(click.format_filename(str(error))) from error
