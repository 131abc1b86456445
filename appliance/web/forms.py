"""The fields that enrolling and changing a person share."""

import msgspec
from flask import abort, request

from appliance.access.terms import Terms


def terms_in_form() -> Terms:
    """Only what differs from what the page first showed, so that a page left open undoes nobody's change."""
    form = request.form
    typed: dict[str, object] = {
        name: form.get(name, "").strip() for name in ("badge", "valid_from", "valid_until")
    }
    typed["groups"] = sorted(form.getlist("groups"))
    typed |= {name: name in form for name in ("long_unlock", "needs_badge", "learn_from_entries")}
    shown = _shown()
    changes = {
        name: None if value == "" else value for name, value in typed.items() if value != shown.get(name)
    }
    for name in ("pin", "duress_pin"):
        if form.get(name) or "clear_pin" in form:
            changes[name] = form.get(name) or None
    return msgspec.convert(changes, Terms)


def new_name_in_form() -> str | None:
    return None if request.form["name"] == _shown().get("name") else request.form["name"]


def _shown() -> dict[str, object]:
    try:
        return msgspec.json.decode(request.form["shown"], type=dict[str, object])
    except msgspec.DecodeError:
        abort(400)
