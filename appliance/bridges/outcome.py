"""What became of a scan that a bridge took."""

from collections.abc import Callable
from dataclasses import dataclass

from appliance.errors import Unreachable
from appliance.protocol.messages import Decision
from appliance.reasons import Reason, Refusal
from appliance.scan.limits import ScanError


@dataclass(frozen=True)
class Outcome:
    """The result of one bridged scan. `detail` is set only if it got no decision, and says why."""

    scan: str
    reason: Reason
    message: str
    granted: bool = False
    person: str | None = None
    detail: str | None = None


def outcome_of(scan: str, send: Callable[[], Decision]) -> Outcome:
    """Sends once. Neither a bad scan nor an absent daemon ends a bridge."""
    try:
        decision = send()
    except ScanError as error:
        reason, detail = Reason.BAD_SCAN, str(error)
    except Unreachable as error:
        reason, detail = Reason.NOT_READY, str(error)
    except Refusal as refusal:
        reason, detail = refusal.reason, str(refusal)
    else:
        return Outcome(scan, decision.reason, decision.message, decision.granted, decision.person)
    return Outcome(scan, reason, reason.sentence, detail=detail)
