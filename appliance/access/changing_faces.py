"""Faces change: who is due for new scans, and which entries the door may learn from.

A person's `margins` are those of their latest attempts, oldest first: each score less its threshold.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median

from appliance.access.records import Person, ScansDue
from appliance.reasons import Reason
from appliance.recognition.verdict import Capture, Nearest, Origin, Verdict

RECENT, LEAST_ATTEMPTS, OFTEN = 10, 5, 4
BARELY = 8.0  # a smaller margin is a narrow pass: one poor day lowers a score by more than this
# A clear grant is this far over the threshold, and at most so far under the person's usual score. A
# look-alike who only just gets in does neither.
CLEAR, UNDER_USUAL = 20.0, 8.0
MOST_KEPT, KEPT_APART = 4, timedelta(hours=24)


def whose_refusal(verdict: Verdict) -> Nearest | None:
    """Whose `no_match` this is: the claimed person or, with no claim, one likelier than a stranger."""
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
    return [each for each in captures if each.origin is not Origin.ENTRY]


def entries_in(captures: Sequence[Capture]) -> list[Capture]:
    return [each for each in captures if each.origin is Origin.ENTRY]


def with_entry(captures: Sequence[Capture], new: Capture, now: datetime) -> list[Capture]:
    """Add a scan from an entry. Enrolment scans always stay; the oldest entry scan is dropped if need be."""
    entries = [*entries_in(captures), replace(new, origin=Origin.ENTRY, taken=now)]
    return [*enrolment_in(captures), *entries[-MOST_KEPT:]]
