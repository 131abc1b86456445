"""The roll-call, and attendance."""

from flask import Blueprint, Response, render_template, request

from appliance.access.roles import Right
from appliance.reports import attendance_csv, who_is_inside
from appliance.web.context import daemon, require, site

pages = Blueprint("inside", __name__, url_prefix="/inside")


@pages.get("")
def page() -> str:
    return render_template("inside.html", people=who_is_inside(daemon()), now=daemon().status().time)


@pages.get("/attendance.csv")
def attendance() -> Response:
    require(Right.SEE_PEOPLE)
    table = attendance_csv(
        daemon(), request.args["since"], request.args["until"], site().config.site.time_zone
    )
    return Response(table, mimetype="text/csv", headers={"Content-Disposition": "attachment"})
