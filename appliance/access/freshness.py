"""A frame or a request that is late opens nothing."""

import math

from appliance.reasons import Reason, Refusal

# A sender's clock may gain this much on the daemon's in the course of one attempt.
_DRIFT_S = 0.05


def captured_s(begun_s: float, captured_after_s: float, received_s: float) -> float:
    """The time of a frame's capture on the daemon's clock, at the earliest.

    The daemon began the attempt at `begun_s`. The sender heard of it a little later, and counts
    `captured_after_s` from then on its own clock. Their sum is therefore never after the true
    capture, and every delay since, in whatever queue, counts against the frame.
    """
    return believed_s(begun_s + captured_after_s, received_s)


def believed_s(stated_s: float, received_s: float) -> float:
    """The stated time, or `-inf` if it is in the future: its age is unknown, so it counts as too old."""
    return stated_s if stated_s <= received_s + _DRIFT_S else -math.inf


def require_fresh(until_s: float, now_s: float) -> None:
    if until_s == -math.inf:
        raise Refusal(Reason.LATE, "its time is in the future: see `captured_after_s` and `sent_s`")
    if not now_s < until_s:
        raise Refusal(
            Reason.LATE, f"{now_s - until_s:.3g} s older than is allowed, for a scan by `attempt.max_age_s`"
        )
