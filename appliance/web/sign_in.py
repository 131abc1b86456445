"""Signing in and out, and the guard in front of the console."""

from contextlib import suppress

from flask import Blueprint, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from appliance.errors import Unreachable
from appliance.protocol.messages import CheckLogin, Done, ListLogins, Login, Names, SignIn
from appliance.reasons import Reason, Refusal
from appliance.web.context import daemon, site, worded

pages = Blueprint("sign_in", __name__, url_prefix="/console")
_MOST_FORM_BYTES = 4096


def require_login() -> ResponseReturnValue | None:
    """The daemon checks the login again with every order."""
    sessions, token = site().sessions, session.get("token", "")
    g.login = sessions.find(token, is_at_work=not request.path.endswith("/live"))
    if g.login and _has_ended():
        sessions.end(token)
        g.login = None
    if not g.login:
        if request.headers.get("Sec-Fetch-Dest") == "empty":
            abort(401, "You are signed out. Reload the page.")
        return redirect(url_for("sign_in.form"))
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
        if refusal.reason is Reason.BACKED_OFF:
            return form("Too many tries. Wait a few minutes."), 429
        return form(worded(refusal)), 401
    session.clear()
    session["token"] = token
    return redirect(url_for("console.door.page"))


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    request.max_content_length = _MOST_FORM_BYTES
    _require_csrf()
    site().sessions.end(session.get("token", ""))
    session.clear()
    return redirect(url_for("sign_in.form"))


def _has_ended() -> bool:
    try:
        daemon().ask(CheckLogin(), Done)
    except Refusal as refusal:
        return refusal.reason is Reason.SIGNED_OUT
    except Unreachable:
        pass
    return False


def _require_csrf() -> None:
    try:
        validate_csrf(request.form.get("csrf"))
    except ValidationError:
        abort(403, "That form has expired. Go back, reload the page, and try again.")
