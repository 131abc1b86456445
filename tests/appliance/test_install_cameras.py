"""The cameras' part of the bundle and the installer, on a board in a temporary folder."""

import ctypes.util

import pytest

from tests.appliance.pretend_board import Board
from tools import bundle
from tools.installer import command, paths, releases
from tools.installer.system import Refused

DRIVER = ("wheels/pyrealsense2-2-any.whl", "libusb/libusb-1.0-0.deb")
RULE = "firmware-config/72-facelatch-camera.rules"
ENABLE = ["systemctl", "enable", "facelatch-camera"]


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setattr(ctypes.util, "find_library", lambda _: None)
    board = Board(tmp_path, monkeypatch)
    board.add_row("Ada")
    return board


def test_a_door_with_a_camera_is_installed_upgraded_and_removed(board):
    board.settings = {"cameras.first": None, "cameras.second": {"kind": "d415"}}
    board.install("1", DRIVER)
    assert ["dpkg", "libusb-1.0-0.deb"] in board.commands
    assert ENABLE in board.commands

    board.commands.clear()
    board.install("2", DRIVER)
    order = [words[:2] for words in board.commands]
    assert order.index(["runuser", "facelatch-camera"]) < order.index(["systemctl", "stop"])
    assert any("try-restart" in words and "facelatch-camera.servic[e]" in words for words in board.commands)
    assert ENABLE not in board.commands

    paths.CAMERA_CACHE.mkdir(parents=True)
    command.uninstall(purge=False)
    assert not paths.CAMERA_CACHE.exists()
    assert not paths.BOARD_FILES[RULE].exists()


def test_a_door_with_no_camera_gets_no_camera_service(board):
    board.settings = {"cameras.first": None}
    board.install("1")
    assert [words for words in board.commands if "facelatch-camera" in words or "dpkg" in words] == []


def test_an_upgrade_without_the_driver_leaves_the_door_as_it_was(board):
    board.settings = {"cameras.first": {"kind": "d415"}}
    board.install("1", DRIVER)
    with pytest.raises(Refused, match="--realsense"):
        board.install("2")
    assert (board.running, list(paths.RELEASES.iterdir())) == ("1", [releases.current_release()])


def test_a_cameras_profile_without_the_driver_makes_no_site(board):
    board.install("1")
    paths.CONFIG.unlink()
    board.commands.clear()
    with pytest.raises(Refused, match="--realsense"):
        command.install("none", None, ["camera-d415"], wait_s=1)
    assert board.commands == []


def test_a_release_from_before_the_cameras_can_be_put_back(board):
    board.install("1", without=[RULE])
    with pytest.raises(Refused, match="did not become ready"):
        board.install("3")
    assert (board.running, paths.BOARD_FILES[RULE].exists()) == ("1", False)


def test_arm_needs_a_wheel_of_its_own_for_the_boards_python(tmp_path):
    with pytest.raises(ValueError, match=r"no pyrealsense2 wheel for aarch64 with Python 3\.13"):
        bundle.build(tmp_path / "out", "aarch64", "trixie", realsense=True)
    (wheel := tmp_path / "pyrealsense2-2.59.2-cp311-cp311-linux_aarch64.whl").touch()
    bundle.check_realsense(wheel, "aarch64", "bookworm")
    for arch, suite in (("aarch64", "trixie"), ("x86_64", "bookworm")):
        with pytest.raises(ValueError, match="a name like"):
            bundle.build(tmp_path / "out", arch, suite, wheel)
    assert not (tmp_path / "out").exists()
