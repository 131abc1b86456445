"""The console's first page: the door as it is now."""

from contextlib import suppress
from datetime import timedelta
from itertools import islice

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.access.records import DoorMode, EventFilter
from appliance.errors import Unreachable
from appliance.reasons import Refusal
from appliance.web.context import daemon, reporting

pages = Blueprint("door", __name__)
_DURESS_SHOWN = timedelta(hours=1)
_SAID = {
    DoorMode.NORMAL: "The door is back to normal.",
    DoorMode.HOLD_OPEN: "The door is held open.",
    DoorMode.LOCKDOWN: "The door is in lockdown.",
}


@pages.get("/")
def page() -> str:
    return render_template("door.html", **_state())


@pages.get("/live")
def live() -> str:
    return render_template("door_state.html", **_state())


@pages.post("/door/unlock")
def unlock() -> ResponseReturnValue:
    with reporting("Unlocked."):
        daemon().unlock()
    return redirect(url_for(".page"))


@pages.post("/door/<any(normal, hold_open, lockdown):mode>")
def set_mode(mode: str) -> ResponseReturnValue:
    with reporting(_SAID[DoorMode(mode)]):
        daemon().set_mode(DoorMode(mode))
    return redirect(url_for(".page"))


@pages.post("/clock")
def set_clock() -> ResponseReturnValue:
    with reporting("The clock is set."):
        daemon().set_clock(request.form["time"])
    return redirect(url_for(".page"))


def _state() -> dict[str, object]:
    state: dict[str, object] = {"health": None, "events": [], "duress": []}
    with suppress(Unreachable, Refusal):
        state["health"] = health = daemon().status()
        state["events"] = list(islice(daemon().newest(), 8))
        recent = EventFilter(
            since=(health.time - _DURESS_SHOWN).isoformat() if health.time else None, outcomes=("duress",)
        )
        state["duress"] = list(islice(daemon().newest(recent, searching=0), 5))
    return state
