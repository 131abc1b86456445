"""The door, against a model that keeps no timers: it answers each question from the whole history."""

import math
from itertools import takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.access.door import AJAR_S, Door
from appliance.access.records import Alarm, Cause, DoorMode
from appliance.config.schema import DoorConfig

# Every time is a binary fraction, so that sums are exact and each edge is met.
UNLOCK_S, LONG_S, HELD_S, LEASE_S, DEBOUNCE_S = 3, 10, 6, 4, 1 / 32
NAMES = ("contact", "exit", "fire", "tamper")
LASTS_S = {"grant": UNLOCK_S, "long grant": LONG_S, "operator": UNLOCK_S, "press": UNLOCK_S}
ORDERS = ("grant", "long grant", "operator", "lease", "end lease", "cut off", *DoorMode)

waits = st.sampled_from([0, 1 / 64, DEBOUNCE_S, DEBOUNCE_S, 0.5, AJAR_S, UNLOCK_S, HELD_S, LONG_S, 1e6])
# An input's change is seen at once, so the wait after it decides whether it is a glitch.
steps = st.lists(
    st.tuples(st.sampled_from([*ORDERS, *NAMES * 2, *["contact", "nothing"] * 4]), waits),
    min_size=20,
    max_size=60,
)
many = settings(derandomize=True, deadline=None, max_examples=60)


def new_door(relock=True):
    config = DoorConfig(unlock_s=UNLOCK_S, long_unlock_s=LONG_S, held_open_s=HELD_S, relock_on_close=relock)
    return Door(config, DEBOUNCE_S)


def ordered(door, order, now_s):
    if order in list(DoorMode):
        return door.in_mode(order)
    return {
        "grant": door.granted(now_s, long=False),
        "long grant": door.granted(now_s, long=True),
        "operator": door.released(now_s),
        "lease": door.free_until(now_s + LEASE_S),
        "end lease": door.free_until(now_s),
        "cut off": door.cut_off(),
    }[order]


class Model:
    def __init__(self, relock):
        self.entry_enders = {"cut off", DoorMode.LOCKDOWN, *["closed"] * relock}
        self.history = []  # (time, what)
        self.looks = []  # (time, readings), since the board was last there
        self.steady = {}
        self.alarms = set()
        self.last_known_open = None

    def since(self, *enders):
        """What has happened since any of `enders`, newest first."""
        return list(takewhile(lambda entry: entry[1] not in enders, reversed(self.history)))

    def last_s(self, *whats):
        return max((time_s for time_s, what in self.history if what in whats), default=-math.inf)

    @property
    def mode(self):
        return next((what for _, what in reversed(self.history) if what in list(DoorMode)), DoorMode.NORMAL)

    def order(self, order, now_s):
        if not (self.mode is DoorMode.LOCKDOWN and order in ("grant", "long grant", "lease")):
            self.history.append((now_s, order))
        if order == "cut off":
            self.looks, self.steady = [], {}

    def cause(self, now_s):
        if self.steady.get("fire"):
            return Cause.FIRE
        if self.mode is DoorMode.HOLD_OPEN:
            return Cause.HOLD_OPEN
        leases = self.since("end lease", "cut off", DoorMode.LOCKDOWN)
        if any(what == "lease" and now_s - time_s < LEASE_S for time_s, what in leases):
            return Cause.FREE_PASSAGE
        exits = self.since(*self.entry_enders - {DoorMode.LOCKDOWN})
        if any(what == "press" and now_s - time_s < UNLOCK_S for time_s, what in exits):
            return Cause.EXIT_BUTTON
        entries = self.since(*self.entry_enders)
        if any(what != "press" and now_s - time_s < LASTS_S.get(what, 0) for time_s, what in entries):
            return Cause.ENTRY
        return None

    def look(self, now_s, readings):
        before, was_unlocked = dict(self.steady), self.cause(now_s)
        self.looks.append((now_s, dict(readings)))
        for name, reading in readings.items():
            changes = [n for n, (_, old) in enumerate(self.looks) if old[name] != reading]
            if now_s - self.looks[max(changes, default=-1) + 1][0] >= DEBOUNCE_S:
                self.steady[name] = reading
        edges = {name: (before.get(name), self.steady.get(name)) for name in NAMES}
        if edges["exit"] == (False, True):
            self.history.append((now_s, "press"))
        elif edges["contact"] == (True, False):
            self.history.append((now_s, "closed"))
        if was_unlocked or self.cause(now_s):
            self.history.append((now_s, "seen unlocked"))
        if not before.get("contact"):
            self.history.append((now_s, "seen shut"))
        self._raise_alarms(now_s, edges["contact"])
        self.last_known_open = self.steady.get("contact", self.last_known_open)

    def _raise_alarms(self, now_s, contact):
        for name in {"fire", "tamper"} & self.steady.keys():
            (self.alarms.add if self.steady[name] else self.alarms.discard)(Alarm(name))
        if contact[1] is False:
            self.alarms -= {Alarm.FORCED_OPEN, Alarm.HELD_OPEN}
        if contact[1] and self.last_known_open is False and now_s - self.last_s("seen unlocked") > AJAR_S:
            self.alarms.add(Alarm.FORCED_OPEN)
        if contact[1] and self.cause(now_s) in (Cause.FIRE, Cause.HOLD_OPEN, Cause.FREE_PASSAGE):
            self.alarms.discard(Alarm.HELD_OPEN)
        elif contact[1] and now_s - self.last_s("seen unlocked", "seen shut") > HELD_S:
            self.alarms.add(Alarm.HELD_OPEN)


def played(steps, relock=True):
    """The door, the model and the time, after each step and again after each wait."""
    door, model, now_s, readings = new_door(relock), Model(relock), 0.0, dict.fromkeys(NAMES, False)
    for step, wait_s in steps:
        if step in NAMES:
            readings[step] = not readings[step]
        elif step in ORDERS:
            door = ordered(door, step, now_s)
            model.order(step, now_s)
        for passed_s in (0, wait_s):
            now_s += passed_s
            yield door, model, now_s
            door = door.sensed(now_s, readings)
            model.look(now_s, readings)
            yield door, model, now_s


@many
@given(steps, st.booleans())
def test_it_is_unlocked_exactly_while_it_has_a_cause_and_raises_the_right_alarms(steps, relock):
    for door, model, now_s in played(steps, relock):
        assert (door.cause(now_s), door.alarms) == (model.cause(now_s), model.alarms)


@many
@given(steps)
def test_the_relay_is_never_told_more_time_than_is_allowed(steps):
    for door, model, now_s in played(steps):
        until_s, cause = door.unlocked_until_s(now_s), model.cause(now_s)
        if cause in (Cause.ENTRY, Cause.EXIT_BUTTON):
            assert door.next_change_s(now_s) <= until_s <= now_s + LONG_S
            assert (model.cause(until_s - 1 / 128) is not None, model.cause(until_s)) == (True, None)
        else:
            assert until_s == (math.inf if cause else -math.inf)
        if not (door.active("fire") or door.mode is DoorMode.HOLD_OPEN):
            assert door.cause(now_s + LONG_S) is None


@many
@given(steps, st.sampled_from(["exit", "fire"]))
def test_nothing_that_went_before_or_comes_after_blocks_the_way_out(steps, name):
    *_, (door, _, now_s) = played(steps)
    for active in (False, False, True, True):
        now_s += DEBOUNCE_S
        door = door.sensed(now_s, dict.fromkeys(NAMES, False) | {name: active})
    assert door.in_mode(DoorMode.LOCKDOWN).cause(now_s + UNLOCK_S - 1 / 64) in (Cause.EXIT_BUTTON, Cause.FIRE)


@pytest.mark.parametrize("name", ["exit", "fire"])
def test_a_glitch_unlocks_nothing(name):
    door = new_door()
    for now_s, active in [
        (0, False),
        (1, False),
        (2, True),
        (2 + DEBOUNCE_S / 2, True),
        (3, False),
        (4, True),
    ]:
        door = door.sensed(now_s, {name: active})
        assert door.cause(now_s) is None


def test_a_button_that_is_stuck_from_the_start_unlocks_nothing():
    assert new_door().sensed(0, {"exit": True}).sensed(1, {"exit": True}).cause(1) is None


def test_the_door_is_unlocked_only_for_its_time_after_a_grant():
    door = new_door().granted(10, long=False)
    assert [new_door().cause(10), door.cause(12.9), door.cause(13)] == [None, Cause.ENTRY, None]


def test_grants_do_not_add_up():
    assert new_door().granted(10, long=False).granted(11, long=False).unlocked_until_s(11) == 14


def test_a_usual_grant_does_not_cut_a_long_one_short():
    assert new_door().granted(10, long=True).granted(11, long=False).unlocked_until_s(11) == 20
