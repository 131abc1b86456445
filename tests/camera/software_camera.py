"""pyrealsense2's own software device, in the place of a camera on the USB bus."""

import itertools
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyrealsense2 as rs

FOCAL_PX = 640
SETTINGS = (
    rs.option.visual_preset,
    rs.option.enable_auto_exposure,
    rs.option.emitter_enabled,
    rs.option.laser_power,
    rs.option.global_time_enabled,
)


class SoftwareCamera:
    def __init__(self, model="D415", serial="1", size=(400, 400), unit_mm=1.0, usb="3.2"):
        self.device, self._numbers, self._unit_m = rs.software_device(), itertools.count(), unit_mm / 1000
        self.device.register_info(rs.camera_info.name, f"Intel RealSense {model}")
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.sensor, lens, stream = (
            self.device.add_sensor("Stereo Module"),
            rs.intrinsics(),
            rs.video_stream(),
        )
        stream.width, stream.height = lens.width, lens.height = size
        lens.fx, lens.fy, lens.ppx, lens.ppy = FOCAL_PX, FOCAL_PX, size[0] / 2, size[1] / 2
        stream.type, stream.fmt, stream.bpp = rs.stream.depth, rs.format.z16, 2
        stream.fps, stream.intrinsics = 30, lens
        self._profile = self.sensor.add_video_stream(stream).as_video_stream_profile()
        self.sensor.add_read_only_option(rs.option.depth_units, self._unit_m)
        for option in SETTINGS:
            limits = rs.option_range()
            limits.min, limits.max, limits.step, limits.default = 0, 360, 1, 0
            self.sensor.add_option(option, limits, True)

    def capture(self, depth, date_s=None, domain=rs.timestamp_domain.global_time):
        frame = rs.software_video_frame()
        frame.pixels, frame.stride, frame.bpp = depth, depth.strides[0], 2
        frame.timestamp, frame.domain = 1000 * (date_s or time.time()), domain
        frame.frame_number, frame.profile, frame.depth_units = (
            next(self._numbers),
            self._profile,
            self._unit_m,
        )
        self.sensor.on_video_frame(frame)


class Bus:
    """A folder in which each file is a camera that is plugged in. It holds the frames, which are looped."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(
            "import sys\n"
            "if 'appliance.camera.reader_main' in sys.orig_argv:\n"
            "    from tests.camera.software_camera import attach\n"
            f"    attach({str(folder)!r})\n"
        )
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(__file__).parents[2])]))

    def plug(self, serial, frames, late_s=0.0, fps=10):
        with (draft := self.folder / "draft").open("wb") as file:
            np.savez(file, frames=[frame.depth for frame in frames], late_s=late_s, fps=fps)
        draft.replace(self.folder / f"{serial}.npz")

    def unplug(self, serial):
        (self.folder / f"{serial}.npz").unlink()


def attach(folder):
    """In a reader's process."""
    cameras = {}

    def devices():
        paths = sorted(Path(folder).glob("*.npz"))
        for path in set(paths) - cameras.keys():
            cameras[path] = SoftwareCamera(serial=path.stem, size=np.load(path)["frames"].shape[:0:-1])
            threading.Thread(target=_film, args=(cameras[path], path), daemon=True).start()
        return [cameras[path].device for path in paths]

    rs.context = lambda: SimpleNamespace(query_devices=devices)


def _film(camera, path):
    written_ns, fps = None, 10
    for number in itertools.count():
        time.sleep(1 / fps - time.monotonic() % (1 / fps))
        with suppress(FileNotFoundError):
            if written_ns != (written_ns := path.stat().st_mtime_ns):
                frames, late_s, fps = np.load(path).values()
            if camera.sensor.get_active_streams():
                camera.capture(frames[number % len(frames)], time.time() - late_s)
