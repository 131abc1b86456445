"""What the screen at the door shows. It is derived from the daemon's state, so a screen is stateless."""

from enum import StrEnum

from appliance.access.entry.hints import Hint
from appliance.access.entry.screen_content import Screen, Sign
from appliance.access.entry.state import Message, State
from appliance.config.schema import Asks
from appliance.reasons import Reason

Words = tuple[Sign, str, str]  # icon, title, advice


class Condition(StrEnum):
    """The overall state of the door, as the screen shows it."""

    READY = "ready"
    OPEN = "open"
    STARTING = "starting"
    FAULT = "fault"
    LOCKDOWN = "lockdown"
    FIRE = "fire"


OUT_OF_ORDER: Words = ("fault", "Out of order", "Use the key, or call a technician.")
_LOOK = "Look at the scanner"
_BADGE_READ = "A badge has been read. If it is not yours, cancel."
_ALARMS: dict[Condition, Words] = {
    Condition.FIRE: ("fault", "Fire alarm", "The door is unlocked."),
    Condition.LOCKDOWN: ("lockdown", "Lockdown", "Nobody may enter."),
}
_FAULTS: dict[Condition, Words] = {
    Condition.FAULT: OUT_OF_ORDER,
    Condition.STARTING: ("wait", "Starting", "One moment."),
}
_AT_REST: dict[Asks, Words] = {
    Asks.FACE: ("face", _LOOK, ""),
    Asks.BADGE_FACE: ("badge", "Show your badge", "Then look at the scanner."),
    Asks.BADGE: ("badge", "Show your badge", ""),
    Asks.BADGE_PIN: ("badge", "Show your badge", "Then enter your PIN."),
    Asks.FACE_PIN: (
        "pin",
        "Enter your PIN",
        "Then look at the scanner. With no face enrolled, show your badge first.",
    ),
}
_TO_ENTER = {Asks.BADGE_FACE: "To enter, show your badge.", Asks.FACE_PIN: "To enter, give your PIN."}
_HINTS = {
    Hint.CLOSER: "Come closer",
    Hint.STEP_BACK: "Step back a little",
    Hint.LOOK_HERE: "Look here",
    Hint.ONE_AT_A_TIME: "One at a time, please",
    Hint.HOLD_STILL: "Hold still",
}
# After these, another attempt may well succeed.
_WORTH_ANOTHER_TRY = {
    *(Reason.NO_MATCH, Reason.TIMED_OUT, Reason.LATE, Reason.REPEATED, Reason.NOT_READY, Reason.BAD_SCAN),
    *(Reason.NO_FACE, Reason.TURNED, Reason.COVERED, Reason.NOISY, Reason.TWO_FACES),
}


def screen_of(state: State, condition: Condition, mode: Asks, hint: Hint, captured: float | None) -> Screen:
    """Choose the screen. The priority is alarm, welcome, fault; the keypad works beside any of them."""
    keypad, progress = state.keypad, None
    has_badge = (state.claim and state.claim.claim.badge is not None) or (keypad and keypad.badge)
    about_claim = _BADGE_READ if has_badge else ""
    if condition in _ALARMS:
        words = _ALARMS[condition]
    elif state.message and (state.is_welcoming or condition not in _FAULTS):
        sign, title, advice = _said(state.message, mode)
        words = (sign, title, about_claim if keypad and keypad.badge else advice or about_claim)
    elif condition in _FAULTS:
        words = _FAULTS[condition]
    elif keypad:
        words = (
            ("badge", "Now show your badge", "")
            if keypad.waits_for_badge
            else ("pin", "Enter your PIN", about_claim)
        )
    elif state.claim:
        words = ("face", _HINTS.get(hint, _LOOK), about_claim)
    elif enrolling := _enrolling(mode, hint, captured):
        words, progress = enrolling, captured
    else:
        words = (
            ("yes", "The door is open", "Come in.") if condition is Condition.OPEN else _at_rest(mode, hint)
        )
    invites_a_pin = mode is Asks.FACE_PIN and not (state.claim or state.is_welcoming or progress is not None)
    digits = len(keypad.digits) if keypad else 0 if invites_a_pin else None
    return Screen(*words, digits, bool(keypad or state.claim), progress)


def _at_rest(mode: Asks, hint: Hint) -> Words:
    """The idle text. If the door asks for a badge or a PIN, the camera's hint goes below that request."""
    sign, title, advice = _AT_REST[mode]
    if hint not in _HINTS:
        return sign, title, advice
    return (sign, _HINTS[hint], "") if mode is Asks.FACE else (sign, title, f"{_HINTS[hint]}.")


def _enrolling(mode: Asks, hint: Hint, captured: float | None) -> Words | None:
    if captured == 1:
        return "face", "Your scan is done", _TO_ENTER.get(mode, "")
    if hint is Hint.TURN_HEAD:
        return (
            "turn",
            "Turn your head slowly",
            _TO_ENTER.get(mode, "Left, then right. If you cannot, just hold still."),
        )
    return None


def _said(message: Message, mode: Asks) -> Words:
    result = message.result
    title, _, advice = result.reason.sentence.partition(". ")
    if result.reason is Reason.GRANTED:
        return "yes", "Welcome", result.name or ""
    if result.reason is Reason.VERIFIED:  # for another program, and the door stays as it is
        return "face", "Thank you", "You have been verified."
    if not result.over:
        return "hint", (advice or title).rstrip("."), ""
    if result.reason is Reason.BACKED_OFF:
        advice = f"Wait {result.detail}."
    elif result.reason in _WORTH_ANOTHER_TRY and message.claim.opens:
        advice = _how_to_try_again(message, mode)
    return "no", title.rstrip("."), advice


def _how_to_try_again(message: Message, mode: Asks) -> str:
    """How to start again: a finished attempt forgets its badge and PIN, and judges no more frames."""
    if not mode.face:
        return "Show your badge again."
    if message.claim.badge is not None or mode is Asks.BADGE_FACE:
        return "Show your badge again, then look at the scanner."
    if message.claim.pin is not None or mode is Asks.FACE_PIN:
        return "Enter your PIN again. With no face enrolled, show your badge first."
    return "Step back, then step up again with a calm face."
