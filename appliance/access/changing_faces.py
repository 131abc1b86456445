"""Faces change: who is due for new scans, and which entries the door may learn from.

A person's `margins` are those of their latest attempts, oldest first: each score less its threshold.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median

from appliance.reasons import Reason
from appliance.records import Person, ScansDue
from appliance.verdict import Capture, Nearest, Verdict

RECENT, LEAST_ATTEMPTS, OFTEN = 10, 5, 4
BARELY = 8.0  # one poor day costs more than this
# A clear grant is this far over the threshold, and at most so far under the person's usual score. A
# look-alike who only just gets in does neither.
CLEAR, UNDER_USUAL = 20.0, 8.0
MOST_KEPT, KEPT_APART = 4, timedelta(hours=24)


def whose_refusal(verdict: Verdict) -> Nearest | None:
    """The person who was claimed or, with no claim, one whom the face is likelier to be than a stranger."""
    if verdict.reason is Reason.NO_MATCH and (verdict.person is not None or (verdict.score or 0) > 0):
        return verdict.nearest
    return None


def with_margin(margins: Sequence[float], margin: float) -> tuple[float, ...]:
    return (*margins, margin)[-RECENT:]


def scans_due(margins: Sequence[float]) -> ScansDue | None:
    if sum(not margin >= 0 for margin in margins) >= OFTEN:
        return ScansDue.OFTEN_REFUSED
    if len(margins) >= LEAST_ATTEMPTS and median(margins) < BARELY:
        return ScansDue.BARELY_PASSES
    return None


def may_keep(person: Person, now: datetime) -> bool:
    """Whether their terms allow another scan to be kept. Someone with a known look-alike has none."""
    is_too_soon = any(abs(now - entered) < KEPT_APART for entered in person.kept_entries)
    return person.learn_from_entries and not (person.needs_badge or is_too_soon)


def is_clear(margin: float, earlier: Sequence[float]) -> bool:
    grants = [each for each in earlier if each >= 0]
    return len(grants) >= LEAST_ATTEMPTS and margin >= max(CLEAR, median(grants) - UNDER_USUAL)


def enrolment_in(captures: Sequence[Capture]) -> list[Capture]:
    return [each for each in captures if not each.entered]


def with_entry(captures: Sequence[Capture], new: Capture, now: datetime) -> list[Capture]:
    """The enrolment always stays. The oldest entry makes room."""
    entries = [*(each for each in captures if each.entered), replace(new, entered=now)]
    return [*enrolment_in(captures), *entries[-MOST_KEPT:]]
