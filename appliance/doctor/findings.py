"""What a check finds. Findings go into the support bundle, so they count people and never name them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    """How a check turned out."""

    OK = "ok"
    NOTE = "note"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    """One finding, with its check's name and any fix."""

    check: str
    state: State
    message: str
    fix: str | None


Finding = tuple[State, str, str | None]
Findings = Iterator[Finding]


def passed(message: str) -> Finding:
    return State.OK, message, None


def note(message: str, fix: str | None = None) -> Finding:
    return State.NOTE, message, fix


def failed(message: str, fix: str) -> Finding:
    return State.FAILED, message, fix
