"""The console's first page, with the door as it is now, and the alerts that every page shows."""

from contextlib import suppress

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from appliance.access.records import DoorMode
from appliance.access.roles import Right
from appliance.errors import Unreachable
from appliance.protocol.messages import DoorStatus
from appliance.reasons import Refusal
from appliance.web.context import daemon, done, may, site_doors
from appliance.web.words import ALERTS, NO_DAEMON

pages = Blueprint("door", __name__)
_SAID = {
    DoorMode.NORMAL: "The door was put back to normal.",
    DoorMode.HOLD_OPEN: "The hold was begun.",
    DoorMode.LOCKDOWN: "The lockdown was begun.",
}


@pages.get("/")
def page() -> str:
    return render_template("door.html", **_state())


@pages.get("/live")
def live() -> str:
    return render_template("door_state.html", **_state())


@pages.get("/alerts/live")
def alerts() -> str:
    health, waiting = daemon().status(), []
    with suppress(Refusal):  # the store's fault is shown, and so are the alarms that are on
        waiting = daemon().alerts()
    waiting.sort(key=lambda alert: (alert.kind != "duress", -alert.event_id))
    states: dict[str | None, DoorStatus] = {each.name: each.door for each in site_doors() if each.door}
    return render_template(
        "alerts.html", states=states or {None: health.door}, health=health, alerts=waiting, wording=ALERTS
    )


@pages.app_template_global()
def first_alerts() -> Markup:
    """For a page as it is first shown. If they cannot be had, its script says so a moment later."""
    with suppress(Unreachable, Refusal):
        return Markup(alerts())
    return Markup()


@pages.post("/alerts")
def acknowledge() -> ResponseReturnValue:
    daemon().acknowledge(request.form.get("up_to", 0, int))
    return "", 204


@pages.post("/door/unlock")
def unlock() -> ResponseReturnValue:
    daemon().unlock()
    return done("The door was unlocked once.", ".page")


@pages.post("/door/<any(normal, hold_open, lockdown):mode>")
def set_mode(mode: str) -> ResponseReturnValue:
    daemon().set_mode(DoorMode(mode), 60 * request.form.get("minutes", 0, int) or None)
    return done(_SAID[DoorMode(mode)], ".page")


@pages.post("/clock")
def set_clock() -> ResponseReturnValue:
    daemon().set_clock(request.form["time"])
    return done("The clock was set.", ".page")


def _state() -> dict[str, object]:
    state: dict[str, object] = {"health": None, "events": [], "badges": [], "no_daemon": NO_DAEMON}
    with suppress(Unreachable, Refusal):
        state["health"] = daemon().status()
        state["badges"] = daemon().unknown_badges() if may(Right.UNLOCK) else []
        state["events"] = list(daemon().newest(most=8))
    return state
