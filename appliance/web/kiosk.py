"""The screen at the door. It needs no login, is served to this board alone, and uses the kiosk's socket."""

import msgspec
from flask import Blueprint, Response, abort, render_template, request

from appliance.access.entry.keypad import Key
from appliance.web.context import kiosk

pages = Blueprint("kiosk", __name__)


class _Input(msgspec.Struct, forbid_unknown_fields=True):
    """A badge that was read, or a key that was pressed."""

    badge: str | None = None
    key: Key | None = None


@pages.get("/")
def page() -> str:
    return render_template("kiosk.html")


@pages.get("/screen")
def screen() -> Response:
    """Answers at the next change, or soon anyway."""
    return Response(
        msgspec.json.encode(kiosk().screen(request.args.get("seen", type=int))), mimetype="application/json"
    )


@pages.post("/input")
def take_input() -> tuple[str, int]:
    request.max_content_length = 1024
    try:
        given = msgspec.convert(request.get_json(), _Input)  # JSON alone, which no other site's form can send
    except msgspec.ValidationError:
        abort(400)
    if given.badge is not None:
        kiosk().show_badge(given.badge)
    elif given.key:
        kiosk().press(given.key)
    return "", 204
