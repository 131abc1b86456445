"""Probes of simulated heads, and doors full of made-up people."""

from functools import cache

import numpy as np

from appliance.recognition.recogniser import Recogniser
from appliance.sim.frames import scan_of

RISK = 1e-4 / 3


@cache
def probe_of(seed, visit=0):
    return Recogniser().describe(scan_of(seed, visit))


def features_of(seed, visit=0, **template):
    features = probe_of(seed, visit).features.copy()
    for name, value in template.items():
        features["regions"][name] = value
    return features.tobytes()


def crowd(people, around=0.0, spread=1.0, rarity=0.8):
    """People from 100 up, whose faces scatter about `around` by `spread` times what is usual."""
    door, rng = Recogniser(), np.random.default_rng(0)
    prior = door.matcher.regions.prior.astype(float)
    for person, offset in enumerate(rng.multivariate_normal(np.zeros(len(prior)), prior, people), 100):
        door.put(person, [features_of(4, face=around + spread * offset, rarity=rarity)])
    return door
