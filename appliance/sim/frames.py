"""Scans of simulated heads, for the tests and the trials."""

from functools import cache

import numpy as np

from appliance.protocol.arrays import pack
from appliance.protocol.wire import RawScan
from appliance.scan.arrays import Scan
from appliance.scan.units import Unit

shifts = np.random.default_rng(0)


@cache
def scan_of(seed: int, visit: int = 0) -> Scan:
    from appliance.sim.heads import head
    from appliance.sim.scanner import scan_head

    return scan_head(head(seed), np.random.default_rng([seed, visit]))


def frame_of(seed: int, visit: int = 1) -> RawScan:
    return fresh(scan_of(seed, visit))


def fresh(scan: Scan) -> RawScan:
    """The scan, ready to send, and shifted slightly so that it is no exact repeat."""
    seen = scan.vertices.any(axis=1, keepdims=True)
    return pack(scan.vertices + seen * shifts.normal(0, 0.01, 3), scan.faces, Unit.MM)
