"""The two applications: one for this board, with the kiosk screen, and one for other computers, without."""

import base64
import secrets
from datetime import datetime

from flask import Blueprint, Flask, Response, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from werkzeug.exceptions import HTTPException, SecurityError

from appliance.errors import SetupError, Unreachable
from appliance.explanations import explained
from appliance.reasons import Reason, Refusal
from appliance.web import (
    door,
    doors,
    enrol,
    hours,
    inside,
    kiosk,
    log,
    logins,
    people,
    roster,
    sign_in,
    words,
)
from appliance.web.context import Site, is_from_a_script, may, site, site_doors

_MOST_UPLOAD_BYTES = 300 << 20
_STATUS = {Reason.SIGNED_OUT: 401, Reason.NOT_ALLOWED: 403, Reason.STALE: 409}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(shared: Site, *, local: bool) -> Flask:
    app = Flask(__name__)
    app.extensions["site"] = shared
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),  # so a restart signs everyone out
        SESSION_COOKIE_NAME="facelatch" if local else "__Host-facelatch",
        SESSION_COOKIE_SAMESITE="Strict",
        SESSION_COOKIE_SECURE=not local,
        WTF_CSRF_TIME_LIMIT=None,  # the session has its own
        MAX_CONTENT_LENGTH=_MOST_UPLOAD_BYTES,
        TRUSTED_HOSTS=["localhost", "127.0.0.1"] if local else None,  # against DNS rebinding
    )
    console = Blueprint("console", __name__, url_prefix="/console")
    console.before_request(sign_in.require_login)
    for part in (door, doors, inside, people, enrol, roster, hours, log, logins):
        console.register_blueprint(part.pages)
    app.register_blueprint(console)
    app.register_blueprint(sign_in.pages)
    if local:
        app.register_blueprint(kiosk.pages)
    else:
        app.add_url_rule("/", "home", lambda: redirect("/console/"))

    app.before_request(_refuse_other_sites)
    app.after_request(_add_headers)
    for kind in (Refusal, Unreachable, SetupError, HTTPException):
        app.register_error_handler(kind, _failed)
    app.jinja_env.filters |= {
        "local": _local,
        "picture": _picture,
        "words": words.of_code,
        "plain": words.plain,
        "with_commands": words.with_commands,
        "why": words.why,
        "details": words.details,
    }
    app.jinja_env.globals |= {
        "may": may,
        "site_doors": site_doors,
        "faces_a_way": lambda: site().config.door.direction,
    }
    app.jinja_env.globals["csrf"] = generate_csrf
    app.jinja_env.globals["site_learns"] = lambda: site().config.privacy.learn_from_entries
    return app


def _refuse_other_sites() -> None:
    if request.method == "POST" and request.origin not in (None, request.host_url.rstrip("/")):
        abort(403, "That request came from another site.")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _failed(error: Exception) -> ResponseReturnValue:
    reason = None
    match error:
        case HTTPException():
            status, message = error.code or 500, error.description or ""
        case Refusal():
            status, message, reason = _STATUS.get(error.reason, 400), explained(error), error.reason
        case Unreachable():
            status, message = 503, words.NO_DAEMON
        case _:
            status, message = 400, str(error)
    if is_from_a_script() or isinstance(error, SecurityError):
        return {"message": words.plain(message), "reason": reason}, status
    return render_template("failed.html", message=message), status


def _picture(packed_surface: bytes) -> str:
    from appliance.pictures.preview import preview_png

    return f"data:image/png;base64,{base64.b64encode(preview_png(packed_surface)).decode()}"


def _local(time: datetime | None, form: str = "%Y-%m-%d %H:%M") -> str:
    if "zone" not in g:  # once for a page of many
        g.zone = site().config.site.time_zone
    return time.astimezone(g.zone).strftime(form) if time else ""
