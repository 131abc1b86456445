"""What a depth camera tells the person who stands in front of it."""

import math
from dataclasses import dataclass
from enum import StrEnum

_SETTLE_S = 0.4  # a hint is replaced once it has not applied for this long
_LEAST_SHOWN_S = 1.0  # long enough to read


class Hint(StrEnum):
    """An instruction for the person in front of a camera."""

    NOBODY = "nobody"  # or only someone who is walking
    CLOSER = "closer"
    STEP_BACK = "step_back"
    LOOK_HERE = "look_here"
    ONE_AT_A_TIME = "one_at_a_time"
    HOLD_STILL = "hold_still"
    TURN_HEAD = "turn_head"  # for an enrolment


@dataclass
class SteadyHint:
    """A debounced hint, so that the screen does not flicker from frame to frame."""

    shown: Hint = Hint.NOBODY
    _kept_until_s: float = -math.inf

    def update(self, hint: Hint, now_s: float) -> None:
        if hint is self.shown:
            self._kept_until_s = max(self._kept_until_s, now_s + _SETTLE_S)
        elif now_s > self._kept_until_s:
            self.shown, self._kept_until_s = hint, now_s + _LEAST_SHOWN_S
