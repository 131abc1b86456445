"""The calls to pyrealsense2, against its software device, its recorder and its playback."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.config.schema import CameraConfig, CameraKind, Preset

rs = pytest.importorskip("pyrealsense2")

from appliance.camera import realsense  # noqa: E402
from tests.camera.software_camera import FOCAL_PX, SETTINGS, SoftwareCamera  # noqa: E402

SIZE = (320, 240)


def config(kind=CameraKind.D415, **more):
    return CameraConfig(kind, width=SIZE[0], height=SIZE[1], **more)


def picture(seed):
    return np.random.default_rng(seed).integers(0, 65_536, SIZE[::-1], np.uint16)


def test_a_played_back_file_gives_its_pixels_lens_unit_and_time_of_capture(tmp_path):
    camera, file = SoftwareCamera("D405", size=SIZE, unit_mm=0.1), str(tmp_path / "film.db3")
    recorder = rs.recorder(file, camera.device)
    with realsense.streaming(recorder, config()) as stream:
        camera.capture(picture(1), time.time() - 600)
        stream.newest()
    del recorder, stream
    with realsense.streaming(rs.context().load_device(file), config()) as stream:
        info, pixels = stream.newest()
    assert np.array_equal(pixels, picture(1))
    assert (info.pinhole, info.unit_mm) == ((FOCAL_PX, FOCAL_PX, 160, 120), 0.1)
    assert 600 <= time.monotonic() - info.captured_s < 900


def test_only_the_newest_frame_waits():
    camera = SoftwareCamera(size=SIZE)
    with realsense.streaming(camera.device, config()) as stream:
        for seed in range(40):
            camera.capture(picture(seed))
        assert np.array_equal(stream.newest()[1], picture(39))


def test_a_frame_by_the_cameras_own_clock_is_dated_to_its_arrival():
    camera = SoftwareCamera(size=SIZE)
    with realsense.streaming(camera.device, config()) as stream:
        camera.sensor.set_metadata(rs.frame_metadata_value.time_of_arrival, round(1000 * (time.time() - 600)))
        camera.capture(picture(0), 12.5, rs.timestamp_domain.hardware_clock)
        assert 599 < time.monotonic() - stream.newest()[0].captured_s < 900


@pytest.mark.parametrize(
    ("asked", "values"),
    [({}, [1, 1, 1, 150, 1]), ({"preset": Preset.HIGH_ACCURACY, "laser_mw": 0}, [3, 1, 0, 0, 1])],
)
def test_the_settings_reach_the_camera(asked, values):
    camera = SoftwareCamera(size=SIZE)
    with realsense.streaming(camera.device, config(**asked)):
        assert list(map(camera.sensor.get_option, SETTINGS)) == values


def test_each_preset_is_one_of_the_makers():
    assert set(Preset) <= set(rs.rs400_visual_preset.__members__)


def test_a_camera_in_use_is_left_as_it_is():
    camera = SoftwareCamera(size=SIZE)
    with realsense.streaming(camera.device, config()) as stream:
        with pytest.raises(RuntimeError, match="another program"):
            realsense.streaming(camera.device, config(laser_mw=30)).__enter__()
        camera.capture(picture(0))
        assert np.array_equal(stream.newest()[1], picture(0))
        assert camera.sensor.get_option(rs.option.laser_power) == 150


@pytest.mark.parametrize(("usb", "advice"), [("3.2", "offers 320x240 at 30"), ("2.1", "USB 3 socket")])
def test_a_size_that_is_not_offered_is_explained(usb, advice):
    camera = SoftwareCamera(size=SIZE, usb=usb)
    with pytest.raises(RuntimeError, match=f"1280x720 at 30.*{advice}"):
        realsense.streaming(camera.device, CameraConfig(CameraKind.D415)).__enter__()


def test_a_camera_is_found_by_its_kind_and_serial_and_never_guessed(monkeypatch):
    devices = [SoftwareCamera(*each).device for each in (("D435", "01"), ("D435I", "02"), ("D415", "03"))]
    monkeypatch.setattr(rs, "context", lambda: SimpleNamespace(query_devices=lambda: devices))
    assert realsense.find(config()) is devices[2]
    assert realsense.find(config(CameraKind.D435, serial="02")) is devices[1]
    with pytest.raises(RuntimeError, match=r"more than one D435.*set `serial`.*serial 01.*serial 02"):
        realsense.find(config(CameraKind.D435))
    with pytest.raises(RuntimeError, match="no D415 with serial 01 is plugged in"):
        realsense.find(config(serial="01"))


def test_the_real_bus_is_searched():
    with pytest.raises(RuntimeError, match="no D415 with serial none is plugged in"):
        realsense.find(config(serial="none"))
