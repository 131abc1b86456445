"""Detects a scanner that makes all faces too wide and tall, or the reverse, as a wrong focal length does."""

from collections import deque
from dataclasses import dataclass, field
from statistics import median

from appliance.recognition.verdict import Nearest, Verdict

_LEAST_SCORE = -25.0  # a known face that is stretched by a tenth still scores about this
_RECENT, _MOST_OF_ONE_PERSON = 12, 2  # so that one person who has changed is never taken for a fault
_LEAST_SCANS, _AGREEING_SHARE = 6, 0.75
_MOST_STRETCH = 0.025  # beyond this, people begin to be refused


@dataclass
class StretchedScans:
    """A record of how the latest scans of known faces differed in size from those faces."""

    _recent: deque[Nearest] = field(default_factory=lambda: deque(maxlen=_RECENT))

    def saw(self, verdict: Verdict) -> None:
        if (nearest := verdict.nearest) and verdict.score is not None and verdict.score > _LEAST_SCORE:
            theirs = [each for each in self._recent if each.person == nearest.person]
            if len(theirs) == _MOST_OF_ONE_PERSON:
                self._recent.remove(theirs[0])
            self._recent.append(nearest)

    @property
    def warning(self) -> str | None:
        stretches = [each.stretch for each in self._recent]
        agreeing = max(sum(sign * each > _MOST_STRETCH for each in stretches) for sign in (1, -1))
        if len(stretches) < _LEAST_SCANS or agreeing < _AGREEING_SHARE * len(stretches):
            return None
        stretch = median(stretches)
        how = "wider and taller" if stretch > 0 else "narrower and shorter"
        return f"known faces look about {abs(stretch):.0%} {how} than when they were enrolled"
