"""Simulated frames, played to a real daemon as they would come from a live camera."""

import time
from itertools import cycle

from appliance.sim.walks import Walk
from tests.camera.scenes import CAMERA, frames_of, nobody


def standing(seed, visit=1):
    return cycle(frames_of(seed, visit, Walk(moving_s=0, standing_s=0.8)))


def turning(seed):
    return cycle(frames_of(seed, 2, Walk(moving_s=0, standing_s=3, sweep_deg=25)))


def empty():
    return cycle(nobody(8))


def play(sender, most, until=None, **cameras):
    """`most` frames of each camera, or `until(outcomes)`. Gives the reason and the person of each outcome."""
    outcomes = []
    for _, *frames in zip(range(most), *cameras.values(), strict=False):
        captured_s = time.monotonic()
        for name, frame in zip(cameras, frames, strict=True):
            decisions = sender.see(frame.depth, CAMERA.intrinsics, captured_s=captured_s, camera=name)
            outcomes += [(decision.reason, decision.person) for decision in decisions]
        if until and until(outcomes):
            return outcomes
        time.sleep(max(captured_s + 0.1 - time.monotonic(), 0))
    assert not until, f"it never came to that: {outcomes}"
    return outcomes
