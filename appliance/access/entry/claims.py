"""The state machine's steps for a badge, a PIN or a name, up to the moment when it waits for a face."""

from dataclasses import replace

from appliance.access.entry import events as e
from appliance.access.entry.keypad import Keypad
from appliance.access.entry.state import CLAIM, Cancelled
from appliance.access.entry.transition import PROMPTS, Transition
from appliance.access.rules import Claim
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

SCREEN_CLAIM_S = 15.0  # how long a badge or a PIN from the door's own screen waits for a face


def take_badge(transition: Transition, event: e.BadgeShown) -> None:
    keypad = transition.state.keypad
    pin = keypad.pin if keypad and keypad.waits_for_badge else None
    _claim_from_screen(transition, Claim(event.badge, pin=pin), event.fresh_until_s)


def take_key(transition: Transition, event: e.KeyPressed) -> None:
    keypad, waiting = transition.state.keypad or Keypad(transition.now_s), transition.state.claim
    is_from_screen = waiting is not None and waiting.request is None
    if event.key == "cancel" or is_from_screen:
        transition.queue(Cancelled())
    if waiting and is_from_screen and waiting.claim.pin is None:  # they are adding a PIN to their badge
        keypad = replace(keypad, badge=waiting.claim.badge)
    if event.key == "ok" and keypad.pin:
        _claim_from_screen(transition, Claim(keypad.badge, pin=keypad.pin), event.fresh_until_s)
    else:
        keypad = keypad.after(event.key, transition.now_s)
        if event.key == "cancel":
            transition.set(keypad=None, typed=None)
        else:
            transition.set(keypad=keypad, typed=keypad.typed if keypad.pin else transition.state.typed)
        transition.clear_refusal()


def take_claim(transition: Transition, made: e.ClaimMade) -> None:
    """Start checking a new claim. It supersedes any claim that is still waiting."""
    transition.deny(CLAIM, Reason.SUPERSEDED)
    transition.clear_refusal()
    attempt = transition.new_attempt(made.claim, made.made_s, made.timeout_s)
    transition.put(CLAIM, replace(attempt, request=made.request))
    transition.start(e.CheckClaim(made.claim, made.fresh_until_s), CLAIM)


def claim_checked(transition: Transition, work: e.CheckClaim, checked: e.ClaimChecked) -> None:
    """Wait for a face, or end the claim now if no face could change its outcome."""
    is_from_screen = transition.update(CLAIM, person=checked.person).request is None
    claim, refusal = work.claim, checked.refusal
    if refusal is None:
        if not checked.needs_face:
            transition.admit(
                CLAIM, e.Admit(None, claim, Verdict(Reason.GRANTED, checked.person), work.fresh_until_s)
            )
    elif refusal.reason is Reason.PIN_NEEDED or (is_from_screen and refusal.reason in PROMPTS):
        # A prompt: not logged or counted as a failure.
        transition.close(CLAIM, e.Result(refusal.reason, over=True))
        if is_from_screen:
            waits_for_badge = refusal.reason is Reason.BADGE_NEEDED
            transition.set(keypad=Keypad(transition.now_s, claim.badge, claim.pin or "", waits_for_badge))
    else:
        transition.update(CLAIM, outcome=refusal)
        transition.deny(CLAIM, show=True)


def _claim_from_screen(transition: Transition, claim: Claim, fresh_until_s: float) -> None:
    transition.set(keypad=None)
    transition.queue(e.ClaimMade(None, claim, transition.now_s, SCREEN_CLAIM_S, fresh_until_s))
