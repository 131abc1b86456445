"""The door, as one state machine. All times are of the monotonic clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from appliance.access.records import Alarm, Cause, DoorMode
from appliance.config.schema import DoorConfig

AJAR_S = 1.0  # a door pulled just as it relocks is reported open a moment later, and was not forced
_STANDING = (Cause.FIRE, Cause.HOLD_OPEN, Cause.FREE_PASSAGE)


@dataclass(frozen=True)
class _Input:
    """The debounce state of one input."""

    reading: bool
    since_s: float
    active: bool | None = None  # the debounced value; `None` until a reading has been stable


@dataclass(frozen=True)
class Door:
    """The door's immutable state: mode, unlock timers, inputs and alarms. A change returns a new one."""

    config: DoorConfig
    debounce_s: float
    mode: DoorMode = DoorMode.NORMAL
    alarms: frozenset[Alarm] = frozenset()
    entry_until_s: float = -math.inf
    exit_until_s: float = -math.inf
    free_until_s: float = -math.inf
    hold_until_s: float = math.inf  # counts only while the mode is hold-open
    _inputs: Mapping[str, _Input] = field(default_factory=dict)
    _unlocked_at_s: float = -math.inf  # when it was last seen unlocked
    _opened_at_s: float = -math.inf
    _was_shut: bool = False  # the contact's last known state, kept while the board is disconnected

    def cause(self, now_s: float) -> Cause | None:
        """Why the door is unlocked, if it is."""
        holds = {
            Cause.FIRE: self.active("fire"),
            Cause.HOLD_OPEN: self.mode is DoorMode.HOLD_OPEN and now_s < self.hold_until_s,
            Cause.FREE_PASSAGE: self.mode is DoorMode.NORMAL and now_s < self.free_until_s,
            Cause.EXIT_BUTTON: now_s < self.exit_until_s,
            Cause.ENTRY: now_s < self.entry_until_s,
        }
        return next((cause for cause in Cause if holds[cause]), None)

    def unlocked_until_s(self, now_s: float) -> float:
        """When the unlock ends: `inf` for fire, hold-open or free passage, and `-inf` if it is locked."""
        if (cause := self.cause(now_s)) is None:
            return -math.inf
        return math.inf if cause in _STANDING else max(self.entry_until_s, self.exit_until_s)

    def next_change_s(self, now_s: float) -> float:
        """When the next unlock timer or debounce period ends."""
        lasted = (i.since_s + self.debounce_s for i in self._inputs.values() if i.active != i.reading)
        timers = (self.entry_until_s, self.exit_until_s, self.free_until_s, self.hold_until_s)
        return min((*lasted, *(time_s for time_s in timers if time_s > now_s)), default=math.inf)

    def active(self, name: str) -> bool | None:
        """`None` for an input that is unconfigured or unreadable."""
        return self._inputs[name].active if name in self._inputs else None

    def granted(self, now_s: float, *, long: bool) -> Self:
        return self if self.mode is DoorMode.LOCKDOWN else self.released(now_s, long=long)

    def released(self, now_s: float, *, long: bool = False) -> Self:
        """The operator's timed unlock, which also works in lockdown. Unlocks overlap, and never add up."""
        unlock_s = max(self.config.long_unlock_s * long, self.config.unlock_s)
        return replace(self, entry_until_s=max(self.entry_until_s, now_s + unlock_s))

    def in_mode(self, mode: DoorMode) -> Self:
        """Lockdown cuts an entry or free passage short, but never an exit."""
        if mode is DoorMode.LOCKDOWN:
            return replace(self, mode=mode, entry_until_s=-math.inf, free_until_s=-math.inf)
        return replace(self, mode=mode)

    def held_until(self, until_s: float) -> Self:
        return replace(self, mode=DoorMode.HOLD_OPEN, hold_until_s=until_s)

    def hold_is_over(self, now_s: float) -> bool:
        return self.mode is DoorMode.HOLD_OPEN and now_s >= self.hold_until_s

    def free_until(self, until_s: float) -> Self:
        """Extend free passage. It must be renewed, so it ends if the task that checks the hours stalls."""
        return self if self.mode is DoorMode.LOCKDOWN else replace(self, free_until_s=until_s)

    def with_alarm(self, alarm: Alarm, *, on: bool) -> Self:
        """Set or clear an alarm that does not come from an input."""
        return replace(self, alarms=self.alarms | {alarm} if on else self.alarms - {alarm})

    def cut_off(self) -> Self:
        """The state once the board is disconnected: timed unlocks are cancelled, and inputs are unknown."""
        never = -math.inf
        return replace(self, entry_until_s=never, exit_until_s=never, free_until_s=never, _inputs={})

    def sensed(self, now_s: float, readings: Mapping[str, bool]) -> Self:
        """`readings` says which of "contact", "exit", "fire" and "tamper" are active just now."""
        inputs = {name: self._debounced(name, reading, now_s) for name, reading in readings.items()}
        door = replace(self, _inputs=inputs)

        def went(name: str, to: bool) -> bool:
            return self.active(name) is (not to) and door.active(name) is to

        if went("exit", True):  # only a new press unlocks, so a stuck button cannot hold the door open
            door = replace(door, exit_until_s=now_s + self.config.unlock_s)
        elif went("contact", False) and self.config.relock_on_close:
            door = replace(door, entry_until_s=-math.inf, exit_until_s=-math.inf)
        if self.cause(now_s) or door.cause(now_s):
            door = replace(door, _unlocked_at_s=now_s)
        if not self.active("contact"):
            door = replace(door, _opened_at_s=now_s)
        is_open = door.active("contact")
        alarms = door._alarms(now_s, just_opened=self._was_shut and bool(is_open))
        return replace(door, alarms=alarms, _was_shut=self._was_shut if is_open is None else not is_open)

    def _debounced(self, name: str, reading: bool, now_s: float) -> _Input:
        known = self._inputs.get(name)
        since_s = known.since_s if known and known.reading == reading else now_s
        return _Input(reading, since_s, reading if now_s >= since_s + self.debounce_s else self.active(name))

    def _alarms(self, now_s: float, *, just_opened: bool) -> frozenset[Alarm]:
        """An alarm whose input is unknown stays as it was."""
        is_open = self.active("contact")
        forced = just_opened and now_s > self._unlocked_at_s + AJAR_S
        held = now_s > max(self._opened_at_s, self._unlocked_at_s) + self.config.held_open_s
        still_held = Alarm.HELD_OPEN in self.alarms and self.cause(now_s) not in _STANDING
        raised = {
            Alarm.FIRE: self.active("fire"),
            Alarm.REPEATED_FAILURES: None,
            Alarm.TAMPER: self.active("tamper"),
            Alarm.FORCED_OPEN: is_open and (forced or Alarm.FORCED_OPEN in self.alarms),
            Alarm.HELD_OPEN: is_open and (held or still_held),
        }
        return frozenset(alarm for alarm, on in raised.items() if on or (on is None and alarm in self.alarms))
