"""The state of the entry state machine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from appliance.access.entry.attempt import Attempt
from appliance.access.entry.events import CheckClaim, ClaimMade, FrameCame, Left, Result, Work
from appliance.access.entry.keypad import Keypad, TypedPins
from appliance.access.rules import Claim
from appliance.reasons import Reason

# The key of the one claim that may wait for a face, among the attempts. An approach's key is its token.
CLAIM = None
AttemptKey = str | None


@dataclass(frozen=True)
class Cancelled:
    """The person has taken back their claim."""


Waiting = FrameCame | ClaimMade | Left | Cancelled


@dataclass(frozen=True)
class Message:
    """A result that is on the screen for a moment, and the claim that it was for."""

    result: Result
    claim: Claim
    until_s: float


@dataclass(frozen=True)
class State:
    """The open attempts, queued events, running work, keypad and message.

    An approach stays among the `attempts` after it is over, since its frames can still answer a claim.
    """

    attempts: Mapping[AttemptKey, Attempt] = field(default_factory=dict)
    waiting: tuple[Waiting, ...] = ()  # events queued until the running work ends
    work: tuple[Work, AttemptKey] | None = None
    keypad: Keypad | None = None
    message: Message | None = None
    typed: TypedPins | None = None

    @property
    def claim(self) -> Attempt | None:
        return self.attempts.get(CLAIM)

    @property
    def is_welcoming(self) -> bool:
        return self.message is not None and self.message.result.reason is Reason.GRANTED

    @property
    def approach_in_hand(self) -> str | None:
        frame = None if not self.work or isinstance(self.work[0], CheckClaim) else self.work[0].frame
        return frame.approach if frame else None

    def at(self, now_s: float) -> "State":
        """This state with any expired keypad or message removed."""
        keypad = self.keypad if self.keypad and now_s < self.keypad.until_s else None
        return replace(
            self,
            keypad=keypad,
            typed=self.typed if self.typed and now_s < self.typed.until_s else None,
            message=self.message if self.message and now_s < self.message.until_s else None,
        )

    def next_change_s(self, now_s: float) -> float:
        """When the machine must next be told that time has passed."""
        times_s = [each.until_s for each in (self.keypad, self.message, self.typed) if each]
        if not self.work:
            times_s += [each.until_s for each in self.attempts.values() if not each.over]
            frames = (each for each in self.waiting if isinstance(each, FrameCame))
            times_s += [each.held_until_s for each in frames if each.held_until_s > now_s]
        return min(times_s, default=math.inf)
