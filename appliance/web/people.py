"""The list of people, and each one's page."""

from datetime import datetime
from itertools import islice

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from appliance.access.identity import name_key
from appliance.access.terms import Terms
from appliance.reasons import Refusal
from appliance.records import EventFilter
from appliance.web.context import daemon, reporting, worded
from appliance.web.forms import terms_in_form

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


@pages.get("/person")
def person() -> str:
    (found,) = daemon().people(request.args["name"])
    events = list(islice(daemon().newest(EventFilter(person=found.name), searching=200_000), 10))
    return render_template(
        "person.html", person=found, groups=sorted(daemon().timetable().groups), events=events
    )


@pages.post("/person")
def save() -> ResponseReturnValue:
    name, typed = request.args["name"], request.form["name"]
    try:
        changed = daemon().change(name, terms_in_form(), None if typed == name else typed)
    except Refusal as refusal:
        flash(worded(refusal), "bad")
        return person(), 400  # with what was typed
    flash("Saved.", "good")
    return redirect(url_for(".person", name=changed.name))


@pages.post("/person/<any(suspend, resume, withdraw, remove):action>")
def act(action: str) -> ResponseReturnValue:
    name = request.args["name"]
    if action == "remove":
        with reporting(f"{name} is removed, and their face is erased."):
            daemon().remove(name)
        return redirect(url_for(".page"))
    if action == "withdraw":
        with reporting("Their face is erased. With a badge and a PIN, they can still get in."):
            daemon().withdraw(name)
    else:
        with reporting("Suspended." if action == "suspend" else "They may enter again."):
            daemon().change(name, Terms(suspended=action == "suspend"))
    return redirect(url_for(".person", name=name))


@pages.get("/person/entries")
def entries() -> str:
    parcel = daemon().export(request.args["name"])
    return render_template("entries.html", name=parcel.person.name, entries=parcel.entries)


@pages.post("/person/entries")
def forget() -> ResponseReturnValue:
    name = request.args["name"]
    times = request.args.getlist("time", datetime.fromisoformat) if "time" in request.args else None
    with reporting("Forgotten."):
        daemon().forget_entries(name, times)
    return redirect(url_for(".entries", name=name))
