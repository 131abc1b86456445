"""Guided enrolment. A face is held in memory, and shown, until the operator saves it."""

import tempfile
from pathlib import Path

from flask import Blueprint, abort, flash, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from appliance.access.identity import YES
from appliance.access.roles import Right
from appliance.access.terms import Terms
from appliance.explanations import explained
from appliance.protocol.messages import CaptureScans, Enrol, EnrolMode
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Portrait
from appliance.scan.limits import ScanError
from appliance.web.context import daemon, done, kiosk, require, site
from appliance.web.forms import terms_in_form

pages = Blueprint("enrol", __name__, url_prefix="/enrol")
_CAPTURE_S = 30.0


@pages.before_request
def require_right() -> None:
    require(Right.CHANGE_PEOPLE)


@pages.get("")
def page() -> str:
    known = request.args.get("id", type=int)
    person = daemon().people(known)[0] if known else None
    return render_template("enrol.html", person=person, groups=sorted(daemon().timetable().groups))


@pages.post("/capture")
def capture() -> str:
    count = 0 if "stop" in request.form else 1
    order = CaptureScans(count, _CAPTURE_S, "lookalike" not in request.form, request.args.get("id", type=int))
    try:
        return "".join(map(_hold, daemon().capture_with(order).portraits))
    except Refusal as refusal:
        if refusal.reason is not Reason.TIMED_OUT:
            raise
        abort(400, "No scan came. Have them step up to the scanner, and try again.")


@pages.get("/progress")
def progress() -> str:
    screen = kiosk().screen().screen
    if screen.sign == "turn":
        return f"They are asked to turn their head slowly: {screen.progress or 0:.0%}"
    return "Waiting for the scanner. Ask them to face it\N{HORIZONTAL ELLIPSIS}"


@pages.post("/file")
def from_file() -> str:
    from appliance.protocol.arrays import pack_scan
    from appliance.scan_files import load_scan

    upload = request.files["scan"]
    with tempfile.TemporaryDirectory() as folder:
        upload.save(path := Path(folder, f"scan{Path(secure_filename(f'x{upload.filename}')).suffix}"))
        try:
            scan, _ = load_scan(path, None, daemon())
        except ScanError as error:
            abort(400, str(error).removeprefix(f"{path}: "))
    try:
        return _hold(daemon().appraise(pack_scan(scan)))
    except Refusal as refusal:
        if refusal.reason is Reason.SIGNED_OUT:
            raise
        abort(400, explained(refusal, briefly=True))  # the rest is advice about the door's own scanner


@pages.post("")
def save() -> ResponseReturnValue:
    form, known = request.form, request.args.get("id", type=int)
    chosen = site().sessions.portraits(form.getlist("portrait"))
    if len(chosen) < len(form.getlist("portrait")):
        abort(400, "Some scans were held too long, and are forgotten. Discard them, and take them again.")
    terms = Terms() if known else terms_in_form()
    if known and not chosen:
        abort(400, "Take a scan first.")
    if chosen and "consented" not in form:
        abort(400, "No face is kept without consent. If they gave it, tick the box.")
    if not (known or terms.groups):  # left out, the daemon would give all hours
        abort(400, "Tick at least one group, to say when they may enter.")
    order = Enrol(
        "" if known else form["name"],
        (),
        (form.get("consent", "").strip() or YES[0]) if chosen else None,
        terms,
        EnrolMode.NEW if not known else EnrolMode.ADD if "keep" in form else EnrolMode.REPLACE,
        "lookalike" in form,
        tuple(portrait.surface for portrait in chosen.values()),
        changed_face="changed_face" in form,
        namesake="namesake" in form,
        id=known,
        revision=form.get("revision", type=int),
    )
    try:
        enrolled = daemon().enrol_with(order)
    except Refusal as refusal:
        if refusal.reason is not Reason.STALE:
            raise
        abort(
            400,
            "Someone else has changed this person meanwhile. Check their page before you scan them.",
        )
    site().sessions.drop_portraits(chosen)
    if enrolled.resembles and not enrolled.person.needs_badge:
        flash(f"They closely resemble {', '.join(enrolled.resembles)}. Give them badges.", "bad")
    return done(f"{enrolled.person.name} was enrolled.", "console.people.person", id=enrolled.person.id)


def _hold(portrait: Portrait) -> str:
    key = site().sessions.hold_portrait(session["token"], portrait)
    return render_template("portrait.html", key=key, portrait=portrait)
