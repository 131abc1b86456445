"""The list of people, and each one's page."""

from datetime import datetime
from itertools import islice

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.access.identity import name_key
from appliance.access.records import EventFilter
from appliance.access.terms import Terms
from appliance.reasons import Refusal
from appliance.web.context import daemon, reporting, worded
from appliance.web.forms import new_name_in_form, terms_in_form

pages = Blueprint("people", __name__)
_PAGE = 50


@pages.get("/people")
def page() -> str:
    sought, start = name_key(request.args.get("q", "")), max(request.args.get("start", 0, int), 0)
    everyone = daemon().people()
    due = [person for person in everyone if person.scans_due]
    found = [
        person
        for person in (due if "due" in request.args else everyone)
        if any(sought in name_key(word) for word in (person.name, person.badge or "", *person.groups))
    ]
    shown = found[start : start + _PAGE]
    return render_template(
        "people.html", people=shown, count=len(found), start=start, size=_PAGE, due=len(due)
    )


@pages.get("/people/<int:id>")
def person(id: int) -> str:
    (found,) = daemon().people(id)
    events = list(islice(daemon().newest(EventFilter(person=id), searching=200_000), 10))
    return render_template(
        "person.html", person=found, groups=sorted(daemon().timetable().groups), events=events
    )


@pages.post("/people/<int:id>")
def save(id: int) -> ResponseReturnValue:
    try:
        daemon().change(id, terms_in_form(), new_name_in_form(), request.form.get("revision", type=int))
    except Refusal as refusal:
        flash(worded(refusal), "bad")
        return person(id), 400  # with what was typed
    flash("Saved.", "good")
    return redirect(url_for(".person", id=id))


@pages.post("/people/<int:id>/<any(suspend, resume, withdraw, remove):action>")
def act(id: int, action: str) -> ResponseReturnValue:
    if action == "remove":
        with reporting("They are removed, and their face is erased."):
            daemon().remove(id)
        return redirect(url_for(".page"))
    if action == "withdraw":
        with reporting("Their face is erased. With a badge and a PIN, they can still get in."):
            daemon().withdraw(id)
    else:
        with reporting("Suspended." if action == "suspend" else "They may enter again."):
            daemon().change(
                id, Terms(suspended=action == "suspend"), revision=request.args.get("revision", type=int)
            )
    return redirect(url_for(".person", id=id))


@pages.get("/people/<int:id>/entries")
def entries(id: int) -> str:
    parcel = daemon().export(id)
    return render_template("entries.html", person=parcel.person, entries=parcel.entries)


@pages.post("/people/<int:id>/entries")
def forget(id: int) -> ResponseReturnValue:
    times = request.args.getlist("time", datetime.fromisoformat) if "time" in request.args else None
    with reporting("Forgotten."):
        daemon().forget_entries(id, times)
    return redirect(url_for(".entries", id=id))
