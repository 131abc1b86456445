"""A simulated person walks up to a simulated depth camera, as it happens, through the camera's own code."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from appliance.access.entry.hints import Hint
from appliance.camera.recording import FRAMES_PER_S
from appliance.camera.sender import DepthSender
from appliance.protocol.messages import Decision
from appliance.protocol.scanner import Scanner
from appliance.recognition.compiled import Floats
from appliance.sim import shapes
from appliance.sim.heads import Head
from appliance.sim.scanner import Visit
from appliance.sim.stereo import StereoCamera
from appliance.sim.walks import Walk, dressed, placed

CAMERA = StereoCamera(size=(400, 400), focal_px=640, baseline_mm=55, noise_px=0.08)
_AFAR = Walk(Visit(tip_mm=(0, 0, -1050)), moving_s=0, standing_s=2.5)
_UP = Walk(from_mm=(0, 0, -570), moving_s=1.5, standing_s=3)
_SWEEP_DEG, _SWEEP_S = 25.0, 3.0


def walk_up(
    scanner: Scanner, head: Head, rng: np.random.Generator, *, hesitates: bool = False
) -> tuple[list[Decision], int]:
    """The outcomes, and the number of frames. Someone who `hesitates` stands too far away at first."""
    scene = shapes.joined(dressed(head, _UP.stand, rng), shapes.body())
    outcomes, count = list[Decision](), 0
    with DepthSender(scanner, simulated=True) as sender:
        for pose in _poses(sender, rng, hesitates):
            captured_s, count = scanner.clock(), count + 1
            frame = CAMERA.frame(placed(scene, pose), rng, captured_s)
            if outcomes := sender.see(frame.depth, frame.intrinsics, captured_s=captured_s):
                break
            time.sleep(max(captured_s + 1 / FRAMES_PER_S - scanner.clock(), 0))
        return outcomes or sender.finish(), count


def _poses(sender: DepthSender, rng: np.random.Generator, hesitates: bool) -> Iterator[Floats]:
    """They turn their head for as long as they are asked to."""
    if hesitates:
        yield from _AFAR.poses(rng)
    turned_s = 0.0
    for pose in _UP.poses(rng):
        while sender.hint is Hint.TURN_HEAD or turned_s % (_SWEEP_S / 2) > 1.5 / FRAMES_PER_S:
            turned_s += 1 / FRAMES_PER_S
            yaw_deg = _SWEEP_DEG * np.sin(2 * np.pi * turned_s / _SWEEP_S)
            yield replace(_UP.stand, turn_deg=(yaw_deg, 0, 0), tip_mm=tuple(pose[:, 3])).pose
        yield pose
