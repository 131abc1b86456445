"""`facelatch camera` with live cameras, which are pyrealsense2's software devices."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from appliance.camera.live import LiveCameras
from appliance.camera.recording import Recording
from appliance.config.schema import CameraConfig, CameraKind
from appliance.sim.walks import Walk
from tests.camera.scenes import frames_of, nobody
from tests.site import ADA, BO, wait_until

pytest.importorskip("pyrealsense2")

from tests.camera.software_camera import Bus


@pytest.fixture
def bus(tmp_path, monkeypatch):
    return Bus(tmp_path / "bus", monkeypatch)


def camera(serial, **more):
    return {"kind": "d415", "serial": serial, "width": 400, "height": 400, **more}


def standing(seed):
    return frames_of(seed, walk=Walk(moving_s=0, standing_s=0.8))


def readers(parent):
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return [int(pid) for pid in children if b"reader_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@contextmanager
def one_camera():
    with LiveCameras({"door": CameraConfig(CameraKind.D415, width=400, height=400)}) as cameras:
        yield filter(None, cameras.reports())


def next_frame(reports):
    return next(report.frame for report in reports if report.frame)


def next_problem(reports):
    return next(report.problem for report in reports if report.problem)


@contextmanager
def running(site):
    command = [sys.executable, "-m", "appliance", "--config", site.config_path, "camera", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def hear(process, words):
    assert any(words in line for line in process.stderr)


def next_grant(process):
    return next(line["person"] for line in map(json.loads, process.stdout) if line["granted"])


def test_a_camera_that_is_absent_or_unplugged_is_opened_when_it_comes(bus):
    frames = nobody(8)
    with one_camera() as reports:
        assert next_problem(reports) == "no D415 is plugged in"
        bus.plug("1", frames)
        frame = next_frame(reports)
        assert any(np.array_equal(frame.depth, each.depth) for each in frames)
        assert (frame.intrinsics, frame.unit_mm) == (frames[0].intrinsics, 1)
        bus.unplug("1")
        assert next_problem(reports) == "it sends no frames"
        bus.plug("1", frames)
        assert next_frame(reports).captured_s > frame.captured_s
    assert readers(os.getpid()) == []


@pytest.mark.parametrize(("harm", "problem"), [(signal.SIGSTOP, "no frames"), (signal.SIGKILL, "crashed")])
def test_a_driver_that_hangs_or_crashes_is_replaced(bus, harm, problem):
    bus.plug("1", nobody(8))
    with one_camera() as reports:
        next_frame(reports)
        (reader,) = readers(os.getpid())
        os.kill(reader, harm)
        assert problem in next_problem(reports)
        next_frame(reports)
        assert not Path(f"/proc/{reader}").exists()


@pytest.mark.parametrize("late_s", [5, -5])
def test_frames_that_are_old_or_from_the_future_are_never_passed_on(bus, late_s):
    bus.plug("1", nobody(8))
    with one_camera() as reports:
        next_frame(reports)
        bus.plug("1", standing(ADA), late_s)
        while frame := (report := next(reports)).frame:
            assert frame.depth.min() > 1000
        assert report.problem == "its frames come late"


def test_the_door_goes_on_with_one_camera_of_two_and_through_the_daemons_absence(staffed, bus):
    staffed.configure(first=camera("1", name="left"), second=camera("2", name="right"))
    bus.plug("2", nobody(8))
    staffed.stop()
    with running(staffed) as process:
        hear(
            process,
            "Camera left: no D415 with serial 1 is plugged in. Found: Intel RealSense D415 with serial 2",
        )
        staffed.start(unless=None)  # the camera's fault may come before the worker is ready
        wait_until(lambda: "left: no D415" in staffed.operator.status().faults.get("camera_fault", ""))
        assert "simulated" not in staffed.operator.status().warnings
        bus.plug("2", standing(ADA))
        assert next_grant(process) == "Ada"
        bus.unplug("2")
        hear(process, "Camera right: ")
        bus.plug("1", standing(BO))
        assert next_grant(process) == "Bo"
        started = readers(process.pid)
        process.terminate()
        assert process.wait() == 0
        assert not any(Path(f"/proc/{pid}").exists() for pid in started)
    for _ in range(2):
        while not staffed.board.next_command().on:
            pass
        assert staffed.board.next_command().on is False


def test_a_frozen_camera_is_reopened_and_systemd_is_told(site, bus, tmp_path, monkeypatch):
    pytest.importorskip("systemd.daemon")
    site.configure(first=camera("1"))
    bus.plug("1", nobody(1))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        with running(site) as process:
            assert systemd.recv(200) == b"READY=1"
            first = wait_until(lambda: readers(process.pid))
            while systemd.recv(200) != b"WATCHDOG=1\nSTATUS=faulty: first":
                pass
            hear(process, "Camera first: frozen")
            bus.plug("1", nobody(8))
            while systemd.recv(200) != b"WATCHDOG=1\nSTATUS=ready":
                pass
            assert readers(process.pid) != first


def test_a_change_to_the_config_is_followed_and_no_reader_outlives_a_kill(site, bus):
    site.configure(first=camera("1"))
    with running(site) as process:
        hear(process, "Running the cameras: first.")
        site.configure(first=camera("1", name="porch"))
        hear(process, "Camera porch: no D415")
        (reader,) = map(os.pidfd_open, readers(process.pid))
    assert select.select([reader], [], [], 60)[0]
    os.close(reader)


def test_a_recording_of_a_fast_camera_is_private_and_usable_and_making_it_opens_no_door(
    staffed, bus, tmp_path
):
    staffed.configure(first=camera("1"))
    staffed.new_events()
    bus.plug("1", standing(ADA), fps=30)
    result = staffed.run("camera", "--record", folder := tmp_path / "Ada", "--seconds", 2)
    assert result.exit_code == 0
    assert 3 <= len(Recording.open(folder).files) <= 23
    assert [path for path in (folder, *folder.rglob("*.png")) if path.stat().st_mode & 0o077] == []
    assert staffed.new_events() == []
    assert staffed.run("present", folder, "--json").records[0]["person"] == "Ada"
    staffed.expect_pulse()
    assert "exists" in staffed.run("camera", "--record", folder).stderr


def test_the_sdk_leaves_nothing_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with LiveCameras({"door": CameraConfig(CameraKind.D415, serial="none")}) as cameras:
        reports = filter(None, cameras.reports())
        for _ in range(2):  # it writes as a search's context ends
            assert "is plugged in" in next_problem(reports)
    assert list(tmp_path.iterdir()) == []


def test_a_view_of_a_missing_camera_says_why(make_site, bus, tmp_path):
    result = make_site(first=camera("1")).run("camera", "--png", tmp_path / "a.png", "--seconds", 1, "--json")
    assert (result.exit_code, result.records[0]["problem"]) == (1, "no D415 with serial 1 is plugged in")


def test_a_missing_driver_or_camera_setting_is_explained(make_site, bus):
    assert "cameras.first" in make_site("bare").run("camera").stderr
    site = make_site(first=camera("1"))
    assert site.run("camera", "--check").stdout == "Ready to run: first.\n"
    (bus.folder / "pyrealsense2.py").write_text("raise ImportError('libusb-1.0.so.0: cannot open')")
    for options in ((), ("--check",)):
        result = site.run("camera", *options)
        assert result.exit_code == 2
        assert "libusb-1.0.so.0: cannot open). Install facelatch with its `realsense` extra" in result.stderr
