"""A RealSense camera, through pyrealsense2. Any call may hang or crash, so only `reader_main` makes them."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pyrealsense2 as rs

from appliance.camera.reader_messages import FrameInfo
from appliance.config.schema import CameraConfig

_FOREVER_MS = 3_600_000  # no real timeout: the parent process detects silence


class CameraError(RuntimeError):
    """A camera cannot be found or opened. It is a `RuntimeError`, as the SDK's own errors are."""


@dataclass(frozen=True)
class Stream:
    """A camera's open depth stream."""

    _queue: Any
    _pinhole: tuple[float, float, float, float]
    _unit_mm: float

    def newest(self) -> tuple[FrameInfo, memoryview]:
        """Waits for a frame that has not been given yet. Its pixels are the SDK's own, not a copy."""
        frame = self._queue.wait_for_frame(_FOREVER_MS)
        return FrameInfo(self._pinhole, self._unit_mm, _captured_s(frame)), memoryview(frame.get_data())


def find(camera: CameraConfig) -> Any:
    """The one device that the config describes."""
    devices, matches, seen = rs.context().query_devices(), [], []
    for index in range(len(devices)):
        try:
            device = devices[index]
            name, serial = map(device.get_info, (rs.camera_info.name, rs.camera_info.serial_number))
        except RuntimeError as error:
            seen.append(f"one that cannot be opened ({error})")
            continue
        seen.append(f"{name} with serial {serial}")
        if camera.kind.upper() in name and camera.serial in (None, serial):
            matches.append(device)
    if len(matches) == 1:
        return matches[0]
    wanted = camera.kind.upper() + (f" with serial {camera.serial}" if camera.serial else "")
    problem = (
        f"more than one {wanted} is plugged in, so set `serial`" if matches else f"no {wanted} is plugged in"
    )
    raise CameraError(problem + (f". Found: {', '.join(seen)}" if seen else ""))


@contextmanager
def streaming(device: Any, camera: CameraConfig) -> Iterator[Stream]:
    sensor, profile = _depth_profile(device, camera)
    with ExitStack() as stack:
        try:
            sensor.open(profile)  # before any setting, so that a camera in use elsewhere is left as it is
        except RuntimeError as error:
            raise CameraError(f"it cannot be opened. Is another program using it? {error}") from error
        stack.callback(_quietly, sensor.close)
        _set_options(sensor, camera)
        lens, unit_mm = profile.get_intrinsics(), round(1000 * sensor.get_option(rs.option.depth_units), 6)
        sensor.start(queue := rs.frame_queue(1))  # a new frame replaces the one that waits
        stack.callback(_quietly, sensor.stop)
        yield Stream(queue, (lens.fx, lens.fy, lens.ppx, lens.ppy), unit_mm)


def _depth_profile(device: Any, camera: CameraConfig) -> tuple[Any, Any]:
    offered = {}
    for sensor in device.sensors:
        for profile in sensor.profiles:
            if (profile.stream_type(), profile.format()) == (rs.stream.depth, rs.format.z16):
                video = profile.as_video_stream_profile()
                offered[video.width(), video.height(), video.fps()] = sensor, video
    if (wanted := (*camera.size, camera.fps)) in offered:
        return offered[wanted]
    usb = rs.camera_info.usb_type_descriptor
    if device.supports(usb) and device.get_info(usb).startswith("2"):
        advice = "It is on USB 2: use a USB 3 socket and cable"
    else:
        advice = "It offers " + ", ".join("{}x{} at {}".format(*mode) for mode in sorted(offered)[::-1])
    raise CameraError("it cannot give {}x{} at {} frames a second. {}".format(*wanted, advice))


def _set_options(sensor: Any, camera: CameraConfig) -> None:
    """Set every option, as a camera keeps old ones. The preset comes first, since it changes the rest."""
    options = {
        rs.option.visual_preset: int(getattr(rs.rs400_visual_preset, camera.preset)),
        rs.option.enable_auto_exposure: 1,
        rs.option.emitter_enabled: int(camera.laser_mw > 0),
        rs.option.laser_power: camera.laser_mw,
        rs.option.global_time_enabled: 1,
    }
    if not camera.laser_mw:
        del options[rs.option.laser_power]
    for option, value in options.items():
        if sensor.supports(option) and not sensor.is_option_read_only(option):
            sensor.set_option(option, value)


def _captured_s(frame: Any) -> float:
    """By `time.monotonic`. The SDK turns the camera's clock into the board's date, in milliseconds."""
    if frame.frame_timestamp_domain == rs.timestamp_domain.hardware_clock:  # it has not related the two yet
        date_ms = frame.get_frame_metadata(rs.frame_metadata_value.time_of_arrival)
    else:
        date_ms = frame.timestamp
    return time.monotonic() - (time.time() - float(date_ms) / 1000)


def _quietly(end: Any) -> None:
    with suppress(RuntimeError):  # the camera is gone, and the first error explains that better
        end()
