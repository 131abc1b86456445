"""`facelatch camera`."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from appliance.camera.live import require_sdk
from appliance.camera.recording import FRAMES_PER_S, Recording
from appliance.camera.warm_up import warm_up
from appliance.cli import camera_door, camera_look
from appliance.cli.camera_source import Source
from appliance.cli.files import OutputFile
from appliance.cli.output import json_option, show
from appliance.cli.site import config_path_option, pairing_option, usable_config
from appliance.cli.stopping import until_stopped
from appliance.errors import SetupError
from appliance.protocol.connection import Pairing
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import ANYWHERE
from appliance.scan.limits import ScanError

_MOST_CAMERAS = 3
_LOOK_S, _MOST_RECORDED_S = 10, 20  # a recording waits in memory until it is whole


@click.command()
@click.option(
    "--replay",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="RECORDING",
    help="Play this recording as a live camera would, and then exit. Give one for each camera.",
)
@click.option("--fps", type=click.IntRange(1, 1000), metavar="N", help="A replay's rate. Default: 10.")
@click.option("--view", is_flag=True, help="Show what the cameras see, in this terminal. Opens no door.")
@click.option("--png", type=OutputFile(".png"), help="Draw what the cameras see. Opens no door.")
@click.option(
    "--record",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Save a recording in this new folder. Opens no door.",
)
@click.option(
    "--seconds",
    type=click.IntRange(1, 86_400),
    metavar="N",
    help=f"How long to view, to wait for a face, or to record. Default: {_LOOK_S}, and no end for --view.",
)
@click.option("--check", is_flag=True, help="Only check the config and the driver, and compile the geometry.")
@config_path_option
@pairing_option
@json_option
def camera(
    folders: tuple[Path, ...],
    fps: int | None,
    view: bool,
    png: Path | None,
    record: Path | None,
    seconds: int | None,
    check: bool,
    path: Path,
    pairing: Pairing | None,
    as_json: bool,
) -> None:
    """Be the door's scanner, with the config's depth cameras. A grant unlocks the door."""
    is_looking = bool(view or png or record)
    if len(folders) > _MOST_CAMERAS:
        raise click.UsageError(f"A door has at most {_MOST_CAMERAS} cameras.")
    if fps and not folders:
        raise click.UsageError("--fps goes with --replay. A live camera's `fps` is in the config.")
    if seconds and not is_looking:
        raise click.UsageError("--seconds goes with --view, --png or --record.")
    if record and (seconds or 0) > _MOST_RECORDED_S:
        raise click.UsageError(f"--record takes at most {_MOST_RECORDED_S} seconds.")
    if check and (is_looking or folders):
        raise click.UsageError("--check goes with none of --replay, --view, --png and --record.")

    needs_config = not folders or not (pairing or (is_looking and not os.access(path, os.R_OK)))
    config = usable_config(path) if needs_config else None
    zone = config.scanner.zone if config else ANYWHERE
    # The arrays are small, so more threads would only spin.
    with _naming_bad_files(), threadpool_limits(1):
        if config and not folders:
            source = Source.live(config)
            require_sdk()
        else:
            source = Source.replay(list(map(Recording.open, folders)), fps or FRAMES_PER_S)
        if check:
            warm_up(Recogniser())
            show({"cameras": source.names}, f"Ready to run: {', '.join(source.names)}.", as_json=as_json)
        elif is_looking:
            looking_s = seconds or (_LOOK_S if png or record else math.inf)
            camera_look.look(source, zone, looking_s, view, png, record, as_json)
        elif config and not folders:
            with until_stopped():
                camera_door.serve(config, path, pairing, as_json)
        else:
            place = config.sockets.scanner if config else pairing
            assert place
            with until_stopped():
                camera_door.replay(source, place, zone, as_json)


@contextmanager
def _naming_bad_files() -> Iterator[None]:
    try:
        yield
    except ScanError as error:
        raise SetupError(click.format_filename(str(error))) from error
