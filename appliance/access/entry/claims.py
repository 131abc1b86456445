"""The state machine's steps for a badge, a PIN or a name, up to the moment when it waits for a face."""

from dataclasses import replace

from appliance.access.entry import events as e
from appliance.access.entry.change import PROMPTS, Change
from appliance.access.entry.keypad import Keypad
from appliance.access.entry.state import CLAIM, Cancelled
from appliance.access.rules import Claim
from appliance.reasons import Reason
from appliance.recognition.verdict import Verdict

SCREEN_CLAIM_S = 15.0  # how long a badge or a PIN from the door's own screen waits for a face


def take_badge(change: Change, event: e.BadgeShown) -> None:
    keypad = change.state.keypad
    pin = keypad.pin if keypad and keypad.waits_for_badge else None
    _claim_from_screen(change, Claim(event.badge, pin=pin), event.fresh_until_s)


def take_key(change: Change, event: e.KeyPressed) -> None:
    keypad, waiting = change.state.keypad or Keypad(change.now_s), change.state.claim
    is_from_screen = waiting is not None and waiting.request is None
    if event.key == "cancel" or is_from_screen:
        change.queue(Cancelled())
    if waiting and is_from_screen and waiting.claim.pin is None:  # they are adding a PIN to their badge
        keypad = replace(keypad, badge=waiting.claim.badge)
    if event.key == "ok" and keypad.pin:
        _claim_from_screen(change, Claim(keypad.badge, pin=keypad.pin), event.fresh_until_s)
    else:
        change.set(keypad=None if event.key == "cancel" else keypad.after(event.key, change.now_s))
        change.clear_refusal()


def take_claim(change: Change, made: e.ClaimMade) -> None:
    """Start checking a new claim. It supersedes any claim that is still waiting."""
    change.deny(CLAIM, Reason.SUPERSEDED)
    change.clear_refusal()
    attempt = change.new_attempt(made.claim, made.made_s, made.timeout_s)
    change.put(CLAIM, replace(attempt, request=made.request))
    change.start(e.CheckClaim(made.claim, made.fresh_until_s), CLAIM)


def claim_checked(change: Change, work: e.CheckClaim, checked: e.ClaimChecked) -> None:
    """Wait for a face, or end the claim now if no face could change its outcome."""
    is_from_screen = change.update(CLAIM, person=checked.person).request is None
    claim, refusal = work.claim, checked.refusal
    if refusal is None:
        if not checked.needs_face:
            change.admit(
                CLAIM, e.Admit(None, claim, Verdict(Reason.GRANTED, checked.person), work.fresh_until_s)
            )
    elif refusal.reason is Reason.PIN_NEEDED or (is_from_screen and refusal.reason in PROMPTS):
        # A prompt: not logged or counted as a failure.
        change.close(CLAIM, e.Result(refusal.reason, over=True))
        if is_from_screen:
            waits_for_badge = refusal.reason is Reason.BADGE_NEEDED
            change.set(keypad=Keypad(change.now_s, claim.badge, claim.pin or "", waits_for_badge))
    else:
        change.update(CLAIM, outcome=refusal)
        change.deny(CLAIM, show=True)


def _claim_from_screen(change: Change, claim: Claim, fresh_until_s: float) -> None:
    change.set(keypad=None)
    change.queue(e.ClaimMade(None, claim, change.now_s, SCREEN_CLAIM_S, fresh_until_s))
