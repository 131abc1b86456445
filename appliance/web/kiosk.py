"""The screen at the door. It needs no login, and is served to this board alone."""

from contextlib import suppress

import msgspec
from flask import Blueprint, abort, render_template, request

from appliance.errors import Unreachable
from appliance.guidance import Hint
from appliance.protocol.kiosk import Kiosk
from appliance.protocol.messages import Decision, Guidance
from appliance.protocol.operator import Operator
from appliance.reasons import Reason, Refusal
from appliance.records import Cause, DoorMode
from appliance.web.context import site

pages = Blueprint("kiosk", __name__)
_WAIT_S = 2.0
_CLAIM_S = 15.0
_HINTS = {
    Hint.CLOSER: "Come closer",
    Hint.STEP_BACK: "Step back a little",
    Hint.LOOK_HERE: "Look here",
    Hint.ONE_AT_A_TIME: "One at a time, please",
    Hint.HOLD_STILL: "Hold still",
}
# For each state of the door that is no warning: what someone who is not being enrolled must still be told.
_TO_ENTER = {
    "face": "",
    "open": "",
    "badge_face": "To enter, show your badge.",
    "face_pin": "To enter, give your PIN.",
}


class _Shown(msgspec.Struct, forbid_unknown_fields=True):
    badge: str | None = None
    pin: str | None = None


@pages.get("/")
def screen() -> str:
    return render_template("kiosk.html")


@pages.get("/next")
def next_state() -> dict[str, object]:
    """Answers at the next change, or soon anyway."""
    version, decision = site().feed.wait(request.args.get("seen", -1, int), _WAIT_S)
    door = _door()
    return {
        "seen": version,
        "door": door,
        "decision": _words(decision) if decision else None,
        "guidance": _guidance(site().feed.guidance, door),
    }


@pages.post("/enter")
def enter() -> dict[str, object]:
    request.max_content_length = 1024
    try:
        shown = msgspec.convert(request.get_json(), _Shown)  # JSON alone, which no other site's form can send
    except msgspec.ValidationError:
        abort(400)
    return _words(Kiosk(site().config.sockets.kiosk).enter(shown.badge, shown.pin, _CLAIM_S))


def _door() -> str:
    config = site().config
    with suppress(Unreachable, Refusal):
        health = Operator(config.sockets.operator, timeout_s=4).status()
        if health.door.cause is Cause.FIRE:
            return "fire"
        if health.door.mode is DoorMode.LOCKDOWN:
            return "lockdown"
        if health.door.cause in (Cause.HOLD_OPEN, Cause.FREE_PASSAGE):
            return "open"
        faults = health.faults.keys() - {Reason.DAMAGED_RECORD}  # which shuts out only its owner
        if not site().feed.guidance.no_camera_works:
            faults -= {Reason.CAMERA_FAULT}
        return "starting" if faults == {Reason.NOT_READY} else "fault" if faults else config.door.mode
    return "fault"


def _guidance(guidance: Guidance, door: str) -> dict[str, object] | None:
    """A `hint` may be joined to what the screen asks for. An enrolment has a whole screen of its own."""
    if door not in _TO_ENTER:
        return None
    if guidance.captured == 1:
        return {"screen": ["face", "Your scan is done", _TO_ENTER[door]], "progress": 1}
    if guidance.hint is Hint.TURN_HEAD:
        advice = _TO_ENTER[door] or "Left, then right. If you cannot, just hold still."
        return {"screen": ["turn", "Turn your head slowly", advice], "progress": guidance.captured}
    return {"hint": _HINTS[guidance.hint]} if guidance.hint in _HINTS and door != "open" else None


def _words(decision: Decision) -> dict[str, object]:
    """A heading, and one instruction."""
    title, _, advice = decision.message.partition(". ")
    return {
        "reason": decision.reason,
        "over": decision.over,
        "person": decision.person,
        "title": title.rstrip("."),
        "advice": advice,
    }
