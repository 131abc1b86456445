"""Guided enrolment. A face is held in memory, and shown, until the operator saves it."""

import tempfile
from pathlib import Path

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from appliance.access.identity import YES
from appliance.access.terms import Terms
from appliance.protocol.messages import CaptureScans, Enrol, EnrolMode
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Portrait
from appliance.scan.limits import ScanError
from appliance.web.context import daemon, kiosk, site, worded
from appliance.web.forms import terms_in_form

pages = Blueprint("enrol", __name__, url_prefix="/enrol")
_CAPTURE_S = 30.0


@pages.get("")
def page(*, ask_if_it_is_them: bool = False) -> str:
    known = request.args.get("id", type=int)
    return render_template(
        "enrol.html",
        person=daemon().people(known)[0] if known else None,
        groups=sorted(daemon().timetable().groups),
        cards=[_card(key, portrait) for key, portrait in _chosen().items()],
        ask_if_it_is_them=ask_if_it_is_them,
    )


@pages.post("/capture")
def capture() -> str:
    count = 0 if "stop" in request.form else 1
    order = CaptureScans(count, _CAPTURE_S, "lookalike" not in request.form, request.args.get("id", type=int))
    return "".join(map(_hold, daemon().capture_with(order).portraits))


@pages.get("/progress")
def progress() -> str:
    screen = kiosk().screen().screen
    if screen.sign == "turn":
        return f"They are asked to turn their head slowly: {screen.progress or 0:.0%}"
    return "Waiting for the scanner. Ask them to face it\N{HORIZONTAL ELLIPSIS}"


@pages.post("/file")
def from_file() -> str:
    from appliance.protocol.arrays import pack_scan
    from appliance.scan_files import scan_in

    upload = request.files["scan"]
    with tempfile.TemporaryDirectory() as folder:
        upload.save(path := Path(folder, f"scan{Path(secure_filename(f'x{upload.filename}')).suffix}"))
        try:
            scan = scan_in(None, path)
        except ScanError as error:
            abort(400, str(error).removeprefix(f"{path}: "))
    return _hold(daemon().appraise(pack_scan(scan)))


@pages.post("")
def save() -> ResponseReturnValue:
    form, known = request.form, request.args.get("id", type=int)
    chosen = _chosen()
    if len(chosen) < len(form.getlist("portrait")):
        flash("Some scans were held too long, and are forgotten. Take them again.", "bad")
        return page(), 400
    terms = Terms() if known else terms_in_form()
    if chosen and "consented" not in form:
        flash("No face is kept without consent. If they gave it, tick the box.", "bad")
        return page(), 400
    if not (known or terms.groups):  # left out, the daemon would give all hours
        flash("Tick at least one group, to say when they may enter.", "bad")
        return page(), 400
    order = Enrol(
        "" if known else form["name"],
        (),
        (form.get("consent", "").strip() or YES[0]) if chosen else None,
        terms,
        EnrolMode.NEW if not known else EnrolMode.ADD if "keep" in form else EnrolMode.REPLACE,
        "lookalike" in form,
        tuple(portrait.surface for portrait in chosen.values()),
        changed_face="changed_face" in form,
        id=known,
    )
    try:
        enrolled = daemon().enrol_with(order)
    except Refusal as refusal:
        flash(worded(refusal), "bad")
        return page(ask_if_it_is_them=refusal.reason is Reason.CHANGED_FACE), 400
    site().sessions.drop_portraits(session["token"], chosen)
    flash(f"{enrolled.person.name} is enrolled.", "good")
    if enrolled.resembles and not enrolled.person.needs_badge:
        flash(f"They closely resemble {', '.join(enrolled.resembles)}. Give them badges.", "bad")
    return redirect(url_for("console.people.person", id=enrolled.person.id))


def _chosen() -> dict[str, Portrait]:
    return site().sessions.portraits(session["token"], request.form.getlist("portrait"))


def _hold(portrait: Portrait) -> str:
    return _card(site().sessions.hold_portrait(session["token"], portrait), portrait)


def _card(key: str, portrait: Portrait) -> str:
    return render_template("portrait.html", key=key, portrait=portrait)
