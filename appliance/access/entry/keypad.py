"""A PIN, as it is being typed at the door's own screen."""

from dataclasses import dataclass, field
from typing import Literal

Key = Literal["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "pin", "back", "ok", "cancel"]

LEAST_DIGITS, MOST_DIGITS = 4, 12
UNTOUCHED_S = 6.0  # after this long with no key, all that it holds is forgotten
_PAUSE_S = 1.5  # digits after a longer pause may be the next person's
_HEEDED_S = 15.0


@dataclass(frozen=True)
class TypedPins:
    """What was last typed, whether or not it was entered. It can raise a duress alarm, and nothing else."""

    pins: frozenset[str] = field(repr=False)
    until_s: float


@dataclass(frozen=True)
class Keypad:
    """The keypad while it is shown: its digits, and any badge shown first.

    With `waits_for_badge`, the digits are a complete PIN that still needs a badge.
    """

    touched_s: float
    badge: str | None = None
    digits: str = field(default="", repr=False)
    waits_for_badge: bool = False
    before_pause: int = 0  # how many of the digits came before the last pause

    @property
    def until_s(self) -> float:
        return self.touched_s + UNTOUCHED_S

    @property
    def pin(self) -> str | None:
        """What has been typed, if it is long enough."""
        return self.digits if len(self.digits) >= LEAST_DIGITS else None

    @property
    def typed(self) -> TypedPins:
        pins = (self.digits, self.digits[self.before_pause :])
        return TypedPins(
            frozenset(pin for pin in pins if len(pin) >= LEAST_DIGITS), self.touched_s + _HEEDED_S
        )

    def after(self, key: Key, now_s: float) -> "Keypad":
        digits = "" if self.waits_for_badge else self.digits
        before_pause = (
            len(digits) if now_s > self.touched_s + _PAUSE_S else min(self.before_pause, len(digits))
        )
        digits = digits[:-1] if key == "back" else digits + key if key.isdigit() else digits
        return Keypad(now_s, self.badge, digits[:MOST_DIGITS], before_pause=before_pause)
