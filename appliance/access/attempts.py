"""An attempt is one person's approach: several frames, a few tries, one outcome."""

from dataclasses import dataclass, replace
from typing import Self

from appliance.reasons import Reason
from appliance.verdict import Verdict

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
    """`outcome` is what the log will say: the last comparison if there was one, else the last refusal."""

    tries_left: int
    outcome: Verdict | None = None
    over: bool = False

    @property
    def compared(self) -> bool:
        return self.outcome is not None and self.outcome.score is not None

    def after(self, verdict: Verdict) -> Self:
        """The attempt once another of its frames has been judged."""
        if self.over or verdict.reason is Reason.PASSING_BY:
            return self
        if verdict.reason in _FREE and verdict.score is None:
            return self if self.compared else replace(self, outcome=verdict)
        tries_left = self.tries_left - 1
        may_go_on = tries_left > 0 and verdict.reason in _FREE | _TRIES
        return replace(self, tries_left=tries_left, outcome=verdict, over=not may_go_on)

    def less_one_try(self) -> Self:
        """After a comparison that is not for the log."""
        return replace(self, tries_left=self.tries_left - 1, over=self.over or self.tries_left <= 1)


def risk_per_frame(risk: float, max_scored: int) -> float:
    """Shares of `risk` that add up to it, however an attempt's frames are related."""
    return risk / max_scored
