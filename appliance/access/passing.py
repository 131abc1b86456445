"""Noticing a zone that is set wrongly, so that every face seems to be passing by."""

from dataclasses import dataclass

from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict, Zone

_UNPROVEN_FRAMES = 3  # frames before a warning, if no face has ever been in the zone
_PROVEN_ATTEMPTS = 10  # attempts before a warning otherwise: the scanner may have been moved


@dataclass
class PassersBy:
    """A count of the faces that were outside the zone since the last one that was inside it."""

    _zone: Zone | None = None
    _proven: bool = False
    _frames: int = 0
    _attempts: int = 0
    _last_attempt: object = None
    _cause: str = ""

    def saw(self, verdict: Verdict, zone: Zone, attempt: object) -> None:
        if zone != self._zone or verdict.score is not None:
            self._zone, self._proven = zone, verdict.score is not None
            self._frames = self._attempts = 0
        if verdict.reason is Reason.PASSING_BY:
            self._frames += 1
            self._attempts += attempt != self._last_attempt
            self._last_attempt, self._cause = attempt, verdict.detail

    def warning(self, zone: Zone) -> str | None:
        enough = self._attempts >= _PROVEN_ATTEMPTS if self._proven else self._frames >= _UNPROVEN_FRAMES
        if zone == self._zone and enough:
            return f"the last {self._frames} faces were all passing by. Of the latest, {self._cause}"
        return None
