"""Signing in and out, and the guard in front of the console."""

from contextlib import suppress

from flask import Blueprint, abort, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from appliance.errors import Unreachable
from appliance.explanations import explained
from appliance.protocol.messages import CheckLogin, Done, ListLogins, Login, Names, SignIn, SignOut
from appliance.reasons import Reason, Refusal
from appliance.web.context import daemon, is_from_a_script, site

pages = Blueprint("sign_in", __name__, url_prefix="/console")
_MOST_FORM_BYTES = 4096
_FOR_WATCHING = (
    "console.door.page",
    "console.door.live",
    "console.door.alerts",
    "console.doors.page",
    "console.doors.live",
)


def require_login() -> ResponseReturnValue | None:
    """The daemon checks the login again with every order."""
    token = session.get("token", "")
    found = site().sessions.find(token, is_at_work=not request.path.endswith("/live"))
    g.is_idle = bool(found and found.is_idle)
    if found and (not g.is_idle or request.endpoint in _FOR_WATCHING):
        g.login = found.login
        try:
            g.login = found.login = daemon().ask(CheckLogin(), Login)
        except Refusal as refusal:
            if refusal.reason is Reason.SIGNED_OUT:
                site().sessions.end(token)
                g.login = None
        except Unreachable:
            pass
    if not g.get("login"):
        if is_from_a_script():
            abort(401, "You are signed out.")
        if request.method == "POST":
            flash("You were signed out, so that was not done. Sign in, and do it again.", "bad")
        return redirect(url_for("console.door.page" if g.is_idle else "sign_in.form"))
    if request.method == "POST":
        _require_csrf()
    return None


@pages.get("/sign-in")
def form(problem: str = "") -> str:
    no_logins = False
    with suppress(Unreachable):
        no_logins = not daemon().ask(ListLogins(), Names).names
    return render_template("sign_in.html", problem=problem, no_logins=no_logins)


@pages.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    request.max_content_length = _MOST_FORM_BYTES
    _require_csrf()
    order = SignIn(request.form["name"], request.form["password"], request.remote_addr or "")
    try:
        token = site().sessions.begin(order.address, lambda: daemon().ask(order, Login))
    except Refusal as refusal:
        is_too_many = refusal.reason is Reason.BACKED_OFF
        status, problem = (
            (429, "Too many tries. Wait a few minutes.") if is_too_many else (401, explained(refusal))
        )
        if is_from_a_script():
            abort(status, problem)
        return form(problem), status
    session["token"] = token
    return redirect(url_for("console.door.page"))


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    request.max_content_length = _MOST_FORM_BYTES
    if found := site().sessions.find(token := session.get("token", ""), is_at_work=False):
        _require_csrf()
        site().sessions.end(token)
        g.login = found.login
        with suppress(Refusal, Unreachable):
            daemon().ask(SignOut(), Done)
    session.clear()
    return redirect(url_for("sign_in.form"))


def _require_csrf() -> None:
    try:
        validate_csrf(request.form.get("csrf"))
    except ValidationError:
        abort(403, "This page has expired, so that was not done. Reload it.")
