"""What became of each row of a roster."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class RowOutcome(StrEnum):
    """What happened to a row, or to a person whom a sync found no row for."""

    ENROLLED = "enrolled"
    WAITING = "waiting"
    UPDATED = "updated"
    SUSPENDED = "suspended"
    READY = "ready"
    HELD = "held"
    SKIPPED = "skipped"
    REFUSED = "refused"


@dataclass(frozen=True)
class Result:
    """The result for one row, as it is printed and reported."""

    row: int | None
    name: str
    outcome: RowOutcome
    message: str
    id: str | None = None


def summary(results: Sequence[Result]) -> str:
    return ", ".join(f"{n} {outcome}" for outcome, n in Counter(each.outcome for each in results).items())
