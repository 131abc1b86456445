"""`facelatch camera --replay`, and the technician's views of a replay."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from appliance.camera.frames import DepthFrame
from appliance.camera.recording import Recording, write_recording
from appliance.camera.sighting import Sighting
from appliance.pictures.camera_view import picture, screen
from appliance.sim.scanner import Visit
from appliance.sim.walks import Walk
from tests.camera.scenes import CAMERA, frames_of, in_a_row, nobody
from tests.site import ADA, BO, facelatch, wait_until

STAND = Walk(Visit(tip_mm=(0, 0, -480), turn_deg=(20, 0, 0)), moving_s=0, standing_s=0.8)


@pytest.fixture
def saved(tmp_path):
    def save(name, *parts):
        write_recording(tmp_path / name, in_a_row(*parts))
        return tmp_path / name

    return save


@pytest.mark.parametrize("fps", [100, 1000])
def test_a_hurried_replay_still_opens(staffed, saved, fps):
    result = staffed.run("camera", "--replay", saved("a", nobody(20), frames_of(BO)), "--fps", fps, "--json")
    assert [line["person"] for line in result.records] == ["Bo"]
    staffed.expect_pulse()


def test_three_replays_are_one_door_which_goes_on_when_one_ends(staffed, saved):
    folders = saved("a", frames_of(ADA)), saved("b", frames_of(ADA, visit=2)), saved("c", nobody(2))
    result = staffed.run("camera", *(f"--replay={folder}" for folder in folders), "--json")
    assert [line["person"] for line in result.records] == ["Ada"]
    staffed.expect_pulse()


def test_status_says_that_a_replay_is_no_real_camera(site, saved):
    with site.running("camera", "--replay", saved("a", nobody(300))):
        wait_until(lambda: "replay 1" in site.operator.status().warnings.get("simulated", ""))


def test_a_replay_with_no_attempt_says_so_but_prints_no_outcome(site, saved):
    result = site.run("camera", "--replay", saved("a", nobody(3)), "--fps", 30, "--json")
    assert (result.exit_code, result.records) == (0, [])
    assert re.search(r"No attempt: nobody .* lower --fps", result.stderr)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--replay=."] * 4, "at most 3"),
        (["--fps=30"], "goes with --replay"),
        (["--seconds=3"], "goes with --view"),
        (["--record=a", "--seconds=21"], "at most 20"),
        (["--check", "--view"], "none of"),
    ],
)
def test_options_that_do_not_go_together(options, said):
    result = facelatch("camera", *options)
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_a_picture_measures_the_face_is_private_and_opens_no_door(staffed, saved, tmp_path):
    (png := tmp_path / "door.png").touch(0o644)
    folder = saved("a", frames_of(ADA, walk=STAND))
    (seen,) = staffed.run("camera", "--replay", folder, "--png", png, "--json").records
    assert (seen["camera"], seen["hint"]) == ("replay 1", "hold_still")
    assert (seen["distance_mm"], seen["turn_deg"]) == (pytest.approx(480, abs=10), pytest.approx(20, abs=8))
    assert 0.1 < seen["noise_mm"] < 1.5
    assert (Image.open(png).format, png.stat().st_mode & 0o777) == ("PNG", 0o600)
    assert staffed.new_events() == []


def test_each_of_several_cameras_is_recorded_in_its_own_folder_with_no_config(saved, tmp_path):
    replays = [f"--replay={saved(name, nobody(count))}" for name, count in (("a", 2), ("b", 3))]
    assert facelatch("camera", *replays, "--record", tmp_path / "both").exit_code == 0
    assert [len(Recording.open(tmp_path / f"both/replay {n}").files) for n in (1, 2)] == [2, 3]


def test_a_terminal_gets_pictures_and_is_put_back(saved):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "appliance", "camera", "--view", "--replay", saved("a", frames_of(ADA))]
    shown = b""
    with subprocess.Popen(command, stdout=theirs) as process, suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 65_536):
            shown += chunk
    os.close(ours)
    during, after = shown.decode().split("\x1b[?1049l")
    assert (process.returncode, "\N{UPPER HALF BLOCK}" in during) == (0, True)
    assert re.fullmatch(r"replay 1: a face at 4\d cm, .*\r\n", after)


def flat(*depths_mm):
    frame = DepthFrame(np.tile(np.repeat(depths_mm, 40), (60, 1)).astype(np.uint16), CAMERA.intrinsics, 0)
    return Sighting("door", "", frame, (500, 700))


def test_only_where_people_should_stand_is_green():
    sighting = flat(400, 600, 1000, 3000, 0, 65_535)
    near, right, far, room, nothing, saturated = np.asarray(picture(sighting, sighting.frame, 240))[
        30, 20::40
    ]
    assert (near.argmax(), right.argmax(), far.argmax()) == (0, 1, 2)
    assert (np.ptp(room) < 10 < room.min(), nothing.max(), saturated.max()) == (True, 0, 0)


@pytest.mark.parametrize(("columns", "rows"), [(79, 24), (40, 12), (200, 60), (200, 9)])
def test_the_view_fits_the_terminal(columns, rows):
    lines = screen([flat(600), Sighting("absent"), flat(600, 700, 800)], columns, rows)
    assert len(lines) <= rows
    assert max(len(re.sub(r"\x1b.*?m", "", line)) for line in lines) <= columns
