"""Counts of decisions and of their times since the daemon started, for monitoring."""

from collections import Counter
from dataclasses import dataclass, field

from appliance.reasons import Reason

BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)


@dataclass
class DecisionCounts:
    """How attempts ended, and how long frames took from their arrival to their answer."""

    by_reason: Counter[Reason] = field(default_factory=Counter)
    frames: int = 0
    frames_s: float = 0.0
    frames_within: dict[float, int] = field(default_factory=lambda: dict.fromkeys(BOUNDS_S, 0))

    def timed(self, took_s: float) -> None:
        self.frames += 1
        self.frames_s += took_s
        for bound_s in BOUNDS_S:
            self.frames_within[bound_s] += took_s <= bound_s
