"""Back-off: repeated failures lock out the claimed identity. Failures with no claim only slow the door."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from appliance.config.schema import AttemptConfig

LONGEST_S = 900.0
PAUSE_S, LONG_PAUSE_S = 1.0, 10.0
_QUIET_S = 60.0  # this long with no failure resets the count of unclaimed failures and ends the alarm
_FADE_S = 120.0  # the count of all failures drops by one in this time, and with each success
# Multiples of `attempt.max_failures` at which the total count raises the alarm, brings the long pause, and is
# capped.
_ALARM, _SLOW, _MOST = 4, 20, 24
_ALL = -1  # the key of the total count


class Failures(msgspec.Struct, frozen=True):
    """A stored count of failures. `who` is a person's id, `None` for no claim, or -1 for the total."""

    who: int | None
    count: float
    last_s: float


@dataclass
class BackOff:
    """The counts of consecutive failures: one for each person, and under `None` those with no claim."""

    _failures: dict[int | None, tuple[float, float]] = field(default_factory=dict)

    def failed(self, who: int | None, now_s: float, config: AttemptConfig) -> None:
        self._failures[who] = (self._count(who, now_s)[0] + 1, now_s)
        self.guessed(now_s, config)

    def guessed(self, now_s: float, config: AttemptConfig) -> None:
        """A failure that counts only towards the alarm, such as an unknown badge."""
        self._failures[_ALL] = (min(self._count(_ALL, now_s)[0] + 1, _MOST * config.max_failures), now_s)

    def succeeded(self, who: int | None) -> None:
        if self._failures.pop(who, None) and _ALL in self._failures:
            count, last_s = self._failures[_ALL]
            self._failures[_ALL] = (count - 1, last_s)

    def wait_s(self, person: int, now_s: float, config: AttemptConfig) -> float:
        """How much longer that person is shut out. Each further failure doubles the wait."""
        count, last_s = self._count(person, now_s)
        if count < config.max_failures:
            return 0
        doublings = min(count - config.max_failures, 10)
        return max(last_s + min(config.back_off_s * math.exp2(doublings), LONGEST_S) - now_s, 0)

    def pause_s(self, now_s: float, config: AttemptConfig) -> float:
        """How long until another attempt that claims nobody may be compared."""
        count, last_s = self._count(None, now_s)
        if self._count(_ALL, now_s)[0] > _SLOW * config.max_failures:
            return max(last_s + LONG_PAUSE_S - now_s, 0)
        if count < config.max_failures:
            return 0
        return max(last_s + min(PAUSE_S, config.max_age_s / 2) - now_s, 0)

    def is_alarming(self, now_s: float, config: AttemptConfig) -> bool:
        count, last_s = self._failures.get(_ALL, (0, -math.inf))
        return round(count) >= _ALARM * config.max_failures and now_s < last_s + _QUIET_S

    def saved(self, offset_s: float) -> list[Failures]:
        """The counts to store. `offset_s` converts this clock's times to a clock that survives a restart."""
        return [Failures(who, count, last_s + offset_s) for who, (count, last_s) in self._failures.items()]

    def load(self, saved: Iterable[Failures], offset_s: float, now_s: float) -> None:
        self._failures = {each.who: (each.count, min(each.last_s - offset_s, now_s)) for each in saved}

    def _count(self, who: int | None, now_s: float) -> tuple[float, float]:
        count, last_s = self._failures.get(who, (0, -math.inf))
        if who == _ALL:
            return max(count - (now_s - last_s) / _FADE_S, 0), last_s
        return 0 if who is None and now_s > last_s + _QUIET_S else count, last_s
