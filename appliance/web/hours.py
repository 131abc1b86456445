"""Groups, their hours, and holidays."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from appliance.access.identity import name_key
from appliance.web.context import daemon, done

pages = Blueprint("hours", __name__, url_prefix="/hours")


@pages.get("")
def page() -> str:
    return render_template("hours.html", timetable=daemon().timetable())


@pages.post("/group")
def set_group() -> ResponseReturnValue:
    form, groups = request.form, (timetable := daemon().timetable()).groups
    name, spans = form["name"], form["hours"].replace(";", "\n").splitlines()
    if "new" in form and name_key(name) in map(name_key, groups):
        abort(400, "There is a group of that name already.")
    if "shown" in form and (
        name not in groups or ";".join(groups[name] + timetable.doors.get(name, ())) != form["shown"]
    ):
        abort(409, "Someone else has changed this group meanwhile. Check it, and try again.")
    doors = {name: tuple(form.getlist("doors"))} if "in_site" in form and "remove" not in form else None
    daemon().timetable({name: None if "remove" in form else tuple(filter(str.strip, spans))}, doors=doors)
    return done(f"{name} was {'removed' if 'remove' in form else 'saved'}.", ".page")


@pages.post("/holiday")
def set_holiday() -> ResponseReturnValue:
    is_holiday = "remove" not in request.form
    daemon().timetable(holidays={request.form["date"]: is_holiday})
    return done(f"The holiday was {'added' if is_holiday else 'removed'}.", ".page")
