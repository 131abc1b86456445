"""The page for all the doors of a site."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from appliance.access.records import DoorMode
from appliance.explanations import explained
from appliance.protocol.operator import DoorOrder, Operator
from appliance.reasons import Reason, Refusal
from appliance.web.context import daemon, done, site_doors

pages = Blueprint("doors", __name__, url_prefix="/doors")
_ORDERS: dict[str, tuple[DoorOrder, str]] = {
    "unlock": (Operator.unlock, "Unlocked once"),
    "lockdown": (lambda daemon, name: daemon.set_mode(DoorMode.LOCKDOWN, door=name), "A lockdown was begun"),
    "normal": (lambda daemon, name: daemon.set_mode(DoorMode.NORMAL, door=name), "Put back to normal"),
}


@pages.get("")
def page() -> str:
    return render_template("doors.html", doors=site_doors())


@pages.get("/live")
def live() -> str:
    return render_template("doors_state.html", doors=daemon().doors())


@pages.post("/<any(unlock, lockdown, normal):action>")
def act(action: str) -> ResponseReturnValue:
    order, said = _ORDERS[action]
    is_for_all = "all" in request.form
    names = daemon().door_names(for_lockdown=action == "lockdown") if is_for_all else [request.form["door"]]
    refusals = [each for each in daemon().at_doors(names, order).values() if isinstance(each, Refusal)]
    if signed_out := next((each for each in refusals if each.reason is Reason.SIGNED_OUT), None):
        raise signed_out
    if refusals:
        others = (
            f" It was done at the other {len(names) - len(refusals)}." if len(names) > len(refusals) else ""
        )
        abort(400, " ".join(dict.fromkeys(map(explained, refusals))) + others)
    return done(f"{said}: {', '.join(names)}.", ".page")
