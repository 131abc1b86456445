"""Recordings, played as live cameras would give their frames."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from appliance.camera.frames import DepthFrame
from appliance.camera.live import Report
from appliance.camera.recording import FRAMES_PER_S, Recording
from appliance.camera.view import REACH_MM

# Any faster, and people never seem to stand still. So only frames with nothing near are played faster.
FASTEST_CAMERA_FPS = 30
_MOST_LAG_S = 0.5  # a computer that falls further behind plays more slowly


def replayed(recordings: Mapping[str, Recording], fps: int) -> Iterator[Report]:
    """Play the recordings in real time, all starting together. Raises `ScanError`."""
    captured_s = time.monotonic()
    for number in range(max(len(recording.files) for recording in recordings.values())):
        frames = {name: each.frame(number) for name, each in recordings.items() if number < len(each.files)}
        is_slowed = fps > FASTEST_CAMERA_FPS and any(map(_shows_something_near, frames.values()))
        captured_s = max(
            captured_s + 1 / (FRAMES_PER_S if is_slowed else fps), time.monotonic() - _MOST_LAG_S
        )
        time.sleep(max(captured_s - time.monotonic(), 0))
        for name, frame in frames.items():
            yield Report(name, replace(frame, captured_s=captured_s))


def _shows_something_near(frame: DepthFrame) -> bool:
    return bool((frame.overview(8) < REACH_MM).mean() > 0.005)
