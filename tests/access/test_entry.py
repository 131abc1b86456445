"""The entry's state machine on random runs of events, with this file in the daemon's part."""

import math
import random
from collections import Counter, defaultdict
from itertools import count

import pytest

from appliance.access.entry import events as e
from appliance.access.entry.hints import Hint
from appliance.access.entry.keypad import UNTOUCHED_S
from appliance.access.entry.machine import step
from appliance.access.entry.screen import Condition, screen_of
from appliance.access.entry.state import State
from appliance.access.rules import Claim
from appliance.config.schema import Asks, AttemptConfig
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

LIMITS = AttemptConfig()
KEYS = [*"1234", "ok", "back", "cancel", "pin"]


class Run:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), count()
        self.mode = self.rng.choice(list(Asks))
        self.state, self.now_s, self.work = State(), 0.0, None
        self.approaches, self.asked, self.answered = ["unknown"], [], []
        self.frames = defaultdict(list)
        self.searches, self.own_admissions, self.claim_tries = Counter(), Counter(), 0
        self.last_input_s = -math.inf

    def tell(self, event):
        before, copy = self.state, repr(self.state)
        self.state, effects = step(before, event, self.now_s, LIMITS, self.mode)
        assert repr(before) == copy
        for effect in effects:
            if isinstance(effect, e.Respond):
                self.answered.append(effect.request)
            elif isinstance(effect, e.Work):
                assert self.work is None
                self.work = effect
        self.check()

    def check(self):
        state, work = self.state, self.work
        assert state.next_change_s(self.now_s) > self.now_s
        if state.keypad and state.keypad.digits and not state.keypad.waits_for_badge:
            assert self.now_s < self.last_input_s + UNTOUCHED_S
        if isinstance(work, e.Judge) and state.claim:
            assert work.frame.captured_s >= state.claim.since_s
            assert work.fresh_until_s <= state.claim.until_s
        for condition in Condition:
            screen = screen_of(state, condition, self.mode, Hint.NOBODY, None)
            assert screen.can_cancel == bool(state.claim or state.keypad)
            assert (screen.title == "Lockdown") == (condition is Condition.LOCKDOWN)
            assert (screen.title == "Fire alarm") == (condition is Condition.FIRE)
            assert (screen.title == "Welcome") <= state.is_welcoming

    def request(self):
        self.asked.append(number := next(self.numbers))
        return number

    def wait(self, seconds):
        end_s = self.now_s + seconds
        while (due_s := self.state.next_change_s(self.now_s)) <= end_s:
            self.now_s = due_s
            self.tell(e.TimePassed())
        self.now_s = end_s

    def something_happens(self):
        rng, now_s = self.rng, self.now_s
        approach = rng.choice(self.approaches[-2:])
        match rng.choices(range(8), (2, 8, 1, 1, 1, 6, 3, 12))[0]:
            case 0:
                self.approaches.append(f"approach {next(self.numbers)}")
                self.tell(e.SteppedUp(self.approaches[-1], Claim("7" if rng.random() < 0.2 else None)))
            case 1:
                last, is_for_capture, is_held = (rng.random() < 0.15 for _ in range(3))
                self.frames[approach].append(request := self.request())
                captured_s = now_s - rng.random() / 4
                self.tell(
                    e.FrameCame(request, approach, captured_s, last, False, is_for_capture, now_s + is_held)
                )
            case 2:
                self.tell(e.Left(self.request(), approach))
            case 3:
                claim = Claim("7", None, rng.choice([None, "1234"]), opens=rng.random() < 0.5)
                self.tell(e.ClaimMade(self.request(), claim, now_s, rng.uniform(0.1, 10), now_s + 2))
            case 4:
                self.tell(e.BadgeShown("7", now_s + 2))
            case 5:
                self.last_input_s = now_s
                self.tell(e.KeyPressed(rng.choices(KEYS, (3, 3, 3, 3, 3, 1, 1, 1))[0], now_s + 2))
            case 6:
                self.wait(rng.choice([0.1, 0.1, 0.5, 2, 12]))
            case 7:
                self.finish_work()

    def finish_work(self):
        work, self.work, rng = self.work, None, self.rng
        match work:
            case e.CheckClaim(claim):
                self.claim_tries, person = 0, 1 if claim.badge else None
                reason = rng.choice(
                    [None, None, None, Reason.PIN_NEEDED, Reason.BADGE_NEEDED, Reason.BACKED_OFF]
                )
                if claim.pin and reason is Reason.PIN_NEEDED:
                    reason = None
                self.tell(e.ClaimChecked(person, rng.random() < 0.8, reason and Verdict(reason, person)))
            case e.OfferToCapture(_, was_theirs):
                reason = rng.choice([None, Reason.ENROLLING, Reason.PASSING_BY, Reason.NO_FACE])
                self.tell(e.CaptureAnswered(reason, was_theirs or reason is Reason.ENROLLING))
            case e.Judge():
                self.judge(work)
            case e.Admit(frame):
                if frame and not self.state.claim:
                    self.own_admissions[frame.approach] += 1
                reason = rng.choice([Reason.GRANTED, Reason.WRONG_PIN, Reason.SUSPENDED])
                self.tell(e.Decided(e.Result(reason, over=True)))

    def judge(self, work):
        reason = self.rng.choice([Reason.GRANTED, *[Reason.NO_MATCH] * 4, Reason.TURNED, Reason.PASSING_BY])
        is_compared, is_for_claim = reason in (Reason.GRANTED, Reason.NO_MATCH), bool(self.state.claim)
        self.claim_tries += is_compared and is_for_claim
        self.searches[work.frame.approach] += is_compared and (work.or_anyone or not is_for_claim)
        assert self.claim_tries <= LIMITS.max_scored
        assert not (work.or_anyone and (self.mode is Asks.BADGE_FACE or not work.claim.opens))
        person = 2 if work.or_anyone and self.rng.random() < 0.5 else 1
        self.tell(e.Judged(Verdict(reason, person, 1.0 if is_compared else None)))


@pytest.mark.parametrize("seed", range(40))
def test_the_rules_hold_whatever_happens(seed):
    run = Run(seed)
    for _ in range(400):
        run.something_happens()
    while run.work or run.state.next_change_s(run.now_s) < math.inf:
        run.finish_work()
        run.wait(1)

    assert sorted(run.answered) == run.asked
    for requests in run.frames.values():
        assert [each for each in run.answered if each in requests] == requests
    assert max(run.searches.values()) <= LIMITS.max_scored
    assert max(run.own_admissions.values(), default=0) <= 1
    assert (run.state.claim, run.state.keypad, run.state.message, run.state.waiting) == (None, None, None, ())


def test_a_flood_of_approaches_is_forgotten():
    run = Run(0)
    for number in range(500):
        run.tell(e.SteppedUp(str(number), Claim()))
        run.wait(1)
    assert len(run.state.attempts) < 100
