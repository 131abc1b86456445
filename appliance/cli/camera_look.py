"""`facelatch camera --view`, `--png` and `--record`. None of them speaks to the daemon."""

import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from appliance.camera.frames import DepthFrame
from appliance.camera.live import OPENING_S, Report
from appliance.camera.recording import FRAMES_PER_S, write_recording
from appliance.camera.sighting import BEST_WORTH, Sighting, Sightings
from appliance.cli.camera_source import Source
from appliance.cli.output import Exit, show, warn
from appliance.cli.stopping import until_stopped
from appliance.errors import SetupError, failing_to
from appliance.pictures.camera_view import screen
from appliance.recognition.verdict import Zone
from appliance.system.files import whole_file

_REDRAW_S = 0.25
_HOME, _CLEAR_LINE, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_ENTER_SCREEN, _LEAVE_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"


def look(
    source: Source,
    zone: Zone,
    seconds: float,
    view: bool,
    png: Path | None,
    record: Path | None,
    as_json: bool,
) -> None:
    """Watch the cameras. Ctrl-C ends it early, and what it has by then is saved."""
    for path in filter(None, (png, record)):
        if not path.parent.is_dir():
            raise SetupError(f"there is no folder {click.format_filename(path.parent)}")
    if record and record.exists():
        raise SetupError(f"{click.format_filename(record)} exists. Name a new folder for the recording.")
    sightings, recorded = Sightings(source.kinds, zone), {name: list[DepthFrame]() for name in source.names}
    if not view:
        warn(f"Watching for up to {seconds:g} s. Stand at the door and face the camera.")
    with until_stopped(), source.reports() as reports, _display(view, as_json) as redraw:
        for report in _for_a_time(reports, seconds, source.names):
            if report:
                sightings.add(report)
                if record and report.frame:
                    _keep_at_recording_rate(report.frame, recorded[report.camera])
            redraw(list(sightings.latest.values()))
            if not (view or record) and all(each.worth == BEST_WORTH for each in sightings.best.values()):
                break
    best = list(sightings.best.values())
    _print(best, as_json)
    if png:
        _save_sheet(best, png)
    if record:
        _save_recordings(recorded, record)
    raise SystemExit(Exit.DONE if all(each.frame for each in best) else Exit.REFUSED)


def _for_a_time(
    reports: Iterator[Report | None], seconds: float, names: list[str]
) -> Iterator[Report | None]:
    """The time starts once each camera has given a frame or a problem."""
    unheard, end_s = set(names), time.monotonic() + OPENING_S + seconds
    for report in reports:
        if report and report.camera in unheard:
            unheard.remove(report.camera)
            end_s = end_s if unheard else time.monotonic() + seconds
        yield report
        if time.monotonic() > end_s:
            return


def _keep_at_recording_rate(frame: DepthFrame, kept: list[DepthFrame]) -> None:
    """The first in each tenth of a second. The margin allows for jitter in the camera's times."""

    def tenth(each: DepthFrame) -> int:
        return math.floor((each.captured_s - kept[0].captured_s) * FRAMES_PER_S + 0.15)

    if not kept or tenth(frame) > tenth(kept[-1]):
        kept.append(replace(frame, depth=frame.depth.copy()))


@contextmanager
def _display(view: bool, as_json: bool) -> Iterator[Callable[[Sequence[Sighting]], None]]:
    """A terminal gets pictures, on a screen that leaves no face in its history. A pipe gets lines."""
    is_drawn, due_s = view and not as_json and sys.stdout.isatty(), 0.0

    def redraw(sightings: Sequence[Sighting]) -> None:
        nonlocal due_s
        if not view or time.monotonic() < due_s:
            return
        if is_drawn:
            columns, rows = shutil.get_terminal_size()
            lines = screen(sightings, max(columns - 1, 1), rows)
            click.echo(_HOME + f"{_CLEAR_LINE}\n".join(lines) + _CLEAR_BELOW, nl=False)
        else:
            _print(sightings, as_json)
        due_s = time.monotonic() + _REDRAW_S

    click.echo(_ENTER_SCREEN * is_drawn, nl=False)
    try:
        yield redraw
    finally:
        click.echo(_LEAVE_SCREEN * is_drawn, nl=False)


def _print(sightings: Sequence[Sighting], as_json: bool) -> None:
    for sighting in sightings:
        show(sighting.record, str(sighting), as_json=as_json)


def _save_sheet(sightings: Sequence[Sighting], png: Path) -> None:
    from appliance.pictures import camera_sheet

    with failing_to(f"write {click.format_filename(png)}"), whole_file(png) as file:
        os.fchmod(file.fileno(), 0o600)  # even if the picture that it replaces was not private
        camera_sheet.draw(sightings).savefig(file, format="png")


def _save_recordings(recorded: dict[str, list[DepthFrame]], folder: Path) -> None:
    """With several cameras, each has a folder within it."""
    with failing_to(f"write {click.format_filename(folder)}"):
        for name, frames in recorded.items():
            if frames:
                folder.mkdir(0o700, exist_ok=True)
                write_recording(own := folder / name if len(recorded) > 1 else folder, frames)
                warn(f"Saved {len(frames)} frames in {click.format_filename(own)}.")
