"""An attempt is one person's approach or one claim: several frames, a few tries, and one outcome."""

import math
from dataclasses import dataclass, replace
from typing import Self

from appliance.access.rules import Claim
from appliance.config.schema import AttemptConfig, DoorConfig
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

# After these, a better frame may follow, and no face was compared: they cost no try.
_FREE = {
    Reason.BAD_SCAN,
    Reason.NO_FACE,
    Reason.FLAT_OBJECT,
    Reason.TURNED,
    Reason.COVERED,
    Reason.NOISY,
    Reason.WRONG_SIZE,
    Reason.TWO_FACES,
    Reason.LATE,
    Reason.REPEATED,
    Reason.NOT_READY,
    Reason.BADGE_NEEDED,
    Reason.PIN_NEEDED,
}
# These cost a try. Every other reason ends the attempt.
_TRIES = {Reason.NO_MATCH, Reason.AMBIGUOUS}


@dataclass(frozen=True)
class Attempt:
    """The state of one approach or claim.

    `outcome` is what the log will say: the last comparison if there was one, else the last refusal.
    """

    tries_left: int
    outcome: Verdict | None = None
    over: bool = False
    claim: Claim = Claim()  # noqa: RUF009
    since_s: float = 0.0
    until_s: float = math.inf

    # Only for an approach to the scanner.
    seen_s: float = -math.inf  # when the last of its frames was dealt with
    is_passing_by: bool = False  # a frame was outside the zone since the timeout last started
    is_being_enrolled: bool = False  # a live capture is enrolling this person

    # Only for a claim that did not come through the scanner.
    request: object = None  # the request that waits for the outcome; `None` for the door's own screen
    person: int | None = None  # whom it names, once that is known
    served_by: str | None = None  # the approach whose frames were judged against this claim

    @property
    def compared(self) -> bool:
        return self.outcome is not None and self.outcome.score is not None

    def after(self, verdict: Verdict) -> Self:
        """The attempt once another of its frames has been judged."""
        if self.over:
            return self
        if verdict.reason is Reason.PASSING_BY:
            return replace(self, is_passing_by=True)
        if verdict.reason in _FREE and verdict.score is None:
            return self if self.compared else replace(self, outcome=verdict)
        tries_left = self.tries_left - 1
        may_go_on = tries_left > 0 and verdict.reason in _FREE | _TRIES
        return replace(self, tries_left=tries_left, outcome=verdict, over=not may_go_on)


def risk_per_frame(door: DoorConfig, attempt: AttemptConfig) -> float:
    """The door's risk, split evenly among the tries. The total holds however the frames are correlated."""
    return door.risk / attempt.max_scored


DEFAULT_RISK = risk_per_frame(DoorConfig(), AttemptConfig())
