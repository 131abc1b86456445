"""Simulated people come to be scanned, and the product's own pipeline finds their faces."""

from enum import IntEnum

import numpy as np

from appliance.reasons import Refusal
from appliance.recognition.face.atlas import Atlas
from appliance.recognition.face.find import Face, find_face
from appliance.sim.heads import Head
from appliance.sim.scanner import Rig, Visit, scan_head
from appliance.sim.stereo import StereoCamera
from tools.training import population
from tools.training.cameras import any_camera, fused_visit

Device = Rig | StereoCamera


class Scanner(IntEnum):
    PRECISE = 0
    NOISY = 1
    STEREO = 2  # a depth camera, whose frames are fused


def any_device(rng: np.random.Generator, kind: Scanner) -> Device:
    return any_camera(rng) if kind is Scanner.STEREO else population.any_rig(rng, kind is Scanner.NOISY)


def scanned(
    head: Head, visit: Visit, device: Device, atlas: Atlas, rng: np.random.Generator, enrolling: bool
) -> Face | None:
    """`None` if the scan was refused."""
    scan = (
        scan_head(head, rng, device, visit)
        if isinstance(device, Rig)
        else fused_visit(head, visit, device, atlas, rng, enrolling)
    )
    try:
        return find_face(scan, atlas) if scan else None
    except Refusal:
        return None
