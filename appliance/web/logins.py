"""The page on which admins manage the console's logins."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from appliance.access.roles import Role
from appliance.keys.logins import LEAST_PASSWORD, login_name
from appliance.protocol.messages import ListLogins, LoginList, Names, RemoveLogin, SetLogin
from appliance.web.context import daemon, done

pages = Blueprint("logins", __name__, url_prefix="/logins")


@pages.get("")
def page() -> str:
    return render_template("logins.html", logins=_roles(), roles=Role, least=LEAST_PASSWORD)


@pages.post("")
def save() -> ResponseReturnValue:
    form, name = request.form, login_name(request.form["name"])
    if "remove" in form:
        daemon().ask(RemoveLogin(name), Names)
        return done(f"{name} was removed.", ".page")
    if ("new" in form) == (name in _roles()):
        abort(
            400, "There is a login of that name already." if "new" in form else "That login has been removed."
        )
    # Only a role that was changed on this page is sent, so that a page left open undoes nobody's change.
    role = None if form.get("role") == form.get("shown") else form.get("role", type=Role) or abort(400)
    if "new" in form and not role:
        abort(400, "Choose a role.")
    daemon().ask(SetLogin(name, form.get("password") or None, role), Names)
    return done(f"{name} was saved.", ".page")


def _roles() -> dict[str, Role]:
    return daemon().ask(ListLogins(), LoginList).roles
