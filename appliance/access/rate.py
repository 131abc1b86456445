"""A limit on how often something may happen."""

import math
from dataclasses import dataclass


@dataclass
class Rate:
    """A rate limiter: `per_s` on average, with bursts of up to `at_once`."""

    per_s: float
    at_once: int
    _paid_up_s: float = -math.inf

    def allows(self, now_s: float) -> bool:
        paid_up_s = max(self._paid_up_s, now_s) + 1 / self.per_s
        if paid_up_s > now_s + (self.at_once + 0.5) / self.per_s:
            return False
        self._paid_up_s = paid_up_s
        return True
