"""The working state of one step of the state machine, and the operations that all steps share."""

from dataclasses import dataclass, field, replace
from typing import Any

from appliance.access.entry import events as e
from appliance.access.entry.attempt import Attempt
from appliance.access.entry.state import CLAIM, AttemptKey, Message, State, Waiting
from appliance.access.rules import Claim
from appliance.config.schema import Asks, AttemptConfig
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

MESSAGE_S = 3.0
OVER = e.Result(Reason.ATTEMPT_OVER, over=True)
PROMPTS = (Reason.BADGE_NEEDED, Reason.PIN_NEEDED)


@dataclass
class Transition:
    """One step in progress: its state and effects so far. Methods replace the state, never mutate it."""

    state: State
    now_s: float
    limits: AttemptConfig
    mode: Asks
    effects: list[e.Effect] = field(default_factory=list)

    def set(self, **parts: Any) -> None:
        self.state = replace(self.state, **parts)

    def queue(self, event: Waiting) -> None:
        self.set(waiting=(*self.state.waiting, event))

    def start(self, work: e.Work, key: AttemptKey) -> None:
        self.set(work=(work, key))
        self.effects.append(work)

    def new_attempt(self, claim: Claim, since_s: float, timeout_s: float) -> Attempt:
        return Attempt(self.limits.max_scored, claim=claim, since_s=since_s, until_s=since_s + timeout_s)

    def put(self, key: AttemptKey, attempt: Attempt) -> Attempt:
        self.set(attempts={**self.state.attempts, key: attempt})
        return attempt

    def update(self, key: AttemptKey, **parts: Any) -> Attempt:
        return self.put(key, replace(self.state.attempts[key], **parts))

    def admit(self, key: AttemptKey, work: e.Admit) -> None:
        """Start admission, which logs the outcome. The attempt is over, so a stop does not deny it too."""
        self.update(key, over=True)
        typed = self.state.typed.pins if self.state.typed else frozenset()
        self.start(replace(work, unasked_pins=(work.unasked_pins | typed) - {work.claim.pin}), key)

    def deny(self, key: AttemptKey, otherwise: Reason | None = None, *, show: bool = False) -> None:
        """End the attempt, if it is open. With no frame judged and no `otherwise`, nothing is logged."""
        if not (attempt := self.state.attempts.get(key)) or attempt.over:
            return
        outcome = attempt.outcome or (Verdict(otherwise, attempt.person) if otherwise else None)
        result = e.Result(outcome.reason, True, detail=outcome.detail) if outcome else OVER
        if outcome:
            self.effects.append(e.LogDenial(outcome))
        self.close(key, result)
        if outcome and show:
            self.show(result, attempt.claim)

    def give_way(self, approach: str) -> None:
        """End an approach's attempt because another takes over. It is logged only if a face was compared."""
        if (attempt := self.state.attempts.get(approach)) and not attempt.compared:
            self.update(approach, outcome=None)
        self.deny(approach)

    def close(self, key: AttemptKey, result: e.Result) -> None:
        attempt = self.update(key, over=True, outcome=None, claim=self.state.attempts[key].claim.without_pin)
        if result is not OVER:
            self.effects.append(e.Announce(result))
        if key is CLAIM:
            self.set(attempts={key: each for key, each in self.state.attempts.items() if key is not CLAIM})
            if attempt.request is not None:
                self.effects.append(e.Respond(attempt.request, result))
            if attempt.served_by and attempt.tries_left < self.limits.max_scored:
                self.give_way(attempt.served_by)

    def see_off(self, approach: str) -> None:
        """The person has left: drop their claim and typed PIN, so that the next person cannot use them."""
        claim, keypad, attempt = self.state.claim, self.state.keypad, self.state.attempts.get(approach)
        if claim and claim.served_by == approach:
            self.deny(CLAIM, Reason.CANCELLED)
        if keypad and attempt and keypad.touched_s < attempt.seen_s:
            self.set(keypad=None)

    def advise(self, reason: Reason) -> None:
        """Say what to do about a frame, in an attempt that goes on."""
        self.effects.append(e.Announce(result := e.Result(reason, over=False)))
        if not (reason in PROMPTS or self.state.keypad or self.state.is_welcoming):
            self.show(result, Claim())

    def show(self, result: e.Result, claim: Claim) -> None:
        self.set(message=Message(result, claim.without_pin, self.now_s + MESSAGE_S))

    def clear_refusal(self) -> None:
        if not self.state.is_welcoming:
            self.set(message=None)
