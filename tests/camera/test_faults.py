"""Cameras that are unplugged, frozen or covered. The clock is the test's own, and no daemon runs."""

from itertools import cycle, islice

import numpy as np
import pytest

from appliance.camera.sender import DepthSender
from appliance.protocol.scanner import Scanner
from appliance.reasons import Reason
from tests.camera.scenes import CAMERA, frames_of, nobody

WALL = [frame.depth for frame in nobody(8)]
BLANK = np.zeros_like(WALL[0])


class Door:
    def __init__(self, folder, cameras=()):
        self.now_s = 0.0
        self.sender = DepthSender(Scanner(folder / "none.sock", lambda: self.now_s), cameras=cameras)

    def play(self, seconds, **pictures):
        """Each camera's pictures, round and round. Gives the reasons of the attempts that end."""
        outcomes = []
        for depths in islice(zip(*map(cycle, pictures.values()), strict=True), round(10 * seconds)):
            self.now_s += 0.1
            for name, depth in zip(pictures, depths, strict=True):
                outcomes += self.sender.see(depth, CAMERA.intrinsics, camera=name)
        return [outcome.reason for outcome in outcomes]

    @property
    def faults(self):
        return {name: fault.split(":")[0] for name, fault in self.sender.faults.items()}


@pytest.fixture
def door(tmp_path):
    door = Door(tmp_path)
    with door.sender:
        yield door


def person(camera=CAMERA):
    return [frame.depth for frame in frames_of(1, camera=camera)]


def specks(share, low_mm, high_mm):
    rng = np.random.default_rng(0)
    return [
        (rng.integers(low_mm, high_mm, BLANK.shape) * (rng.random(BLANK.shape) < share)).astype(np.uint16)
        for _ in range(6)
    ]


@pytest.mark.parametrize(
    ("pictures", "fault"),
    [
        (WALL[:1], "frozen"),
        (WALL[:3], "frozen"),
        ([BLANK], "covered"),
        (specks(0.02, 200, 9000), "covered"),
        (specks(0.9, 60, 150), "covered"),
        (specks(0.2, 4000, 20_000), None),
        ([np.where(each, each, 65_535).astype(np.uint16) for each in specks(0.01, 4000, 9000)], None),
    ],
)
def test_a_fault_names_its_camera_takes_seconds_and_clears_by_itself(door, pictures, fault):
    door.play(1, left=WALL, right=WALL)
    door.play(1, left=pictures, right=WALL)
    assert door.faults == {}
    door.play(5, left=pictures, right=WALL)
    assert door.faults == ({"left": fault} if fault else {})
    door.play(0.1, left=WALL[3:], right=WALL)
    assert door.faults == {}


def test_open_space_is_not_a_cover_once_someone_has_stood_in_it(door):
    door.play(6, only=[BLANK])
    assert door.faults == {"only": "covered"}
    door.play(0.8, only=[np.where(each < 1500, each, 0).astype(np.uint16) for each in person()])
    door.play(20, only=[BLANK])
    assert door.faults == {}
    door.play(6, only=specks(0.9, 60, 150))
    assert door.faults == {"only": "covered"}


def test_someone_who_steps_up_and_covers_it_causes_a_fault(door):
    door.play(0.8, only=person())
    door.play(6, only=[BLANK])
    assert door.faults == {"only": "covered"}


def test_a_frozen_face_is_never_sent(door):
    assert door.play(3, only=person()[-1:]) + door.sender.finish() == []


def test_a_camera_that_gives_no_frames_is_a_fault(tmp_path):
    door = Door(tmp_path, ["left", "right", "third"])
    with door.sender:
        door.play(1, left=WALL, right=WALL)
        door.play(4, left=WALL)
        assert list(door.faults) == ["right"]
        door.now_s += 10
        door.sender.idle()
        assert list(door.faults) == ["left", "right", "third"]
        door.sender.camera_failed("left", "unplugged")
        door.sender.idle()
        assert door.faults["left"] == "unplugged"
        door.play(0.1, left=WALL, right=WALL)
        assert list(door.faults) == ["third"]


def test_a_hold_up_of_the_process_is_not_blamed_on_a_camera(door):
    door.play(1, left=WALL, right=WALL, third=WALL)
    door.now_s += 5
    door.play(0.1, left=WALL[3:])
    door.play(0.1, right=WALL[3:])
    assert door.faults == {}


def test_an_attempt_ends_when_the_frames_stop(door):
    assert door.play(0.8, only=person()) == []
    assert door.sender.hint == "hold_still"
    door.now_s += 1
    assert [outcome.reason for outcome in door.sender.idle()] == [Reason.NOT_READY]
    assert door.sender.hint == "nobody"
