"""The list of people, and each one's page."""

from datetime import datetime
from typing import Literal

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from appliance.access.records import EventFilter
from appliance.access.terms import Terms
from appliance.protocol.messages import Access, CheckAccess, FindPeople
from appliance.web.context import daemon, done
from appliance.web.forms import new_name_in_form, terms_in_form
from appliance.web.words import obstacle

pages = Blueprint("people", __name__)
_PAGE = 50
_LISTS: dict[str, Literal["due", "waiting"]] = {"due": "due", "waiting": "waiting"}


@pages.get("/people")
def page() -> str:
    start, only = max(request.args.get("start", 0, int), 0), _LISTS.get(request.args.get("only", ""))
    found = daemon().find_people(FindPeople(request.args.get("q", ""), only, start, _PAGE))
    return render_template(
        "people.html", found=found, people=found.people, count=found.count, start=start, size=_PAGE
    )


@pages.get("/people/<int:id>")
def person(id: int) -> str:
    (found,), groups = daemon().people(id), sorted(daemon().timetable().groups)
    events = list(daemon().newest(EventFilter(person=id), most=10))
    return render_template("person.html", person=found, groups=groups, events=events, **_access(id))


@pages.get("/people/<int:id>/live")
def live(id: int) -> str:
    is_stale = daemon().people(id)[0].revision != request.args.get("revision", type=int)
    return render_template("access.html", is_stale=is_stale, id=id, **_access(id))


@pages.post("/people/<int:id>")
def save(id: int) -> ResponseReturnValue:
    revision, is_namesake = request.form.get("revision", type=int), "namesake" in request.form
    daemon().change(id, terms_in_form(), new_name_in_form(), revision, namesake=is_namesake)
    return done("Saved.", ".person", id=id)


@pages.post("/people/<int:id>/<any(suspend, resume, withdraw, remove):action>")
def act(id: int, action: str) -> ResponseReturnValue:
    if action == "remove":
        return done(f"{daemon().remove(id).name} was removed.", ".page")
    if action == "withdraw":
        daemon().withdraw(id)
        return done("Done. No face is kept.", ".person", id=id)
    daemon().change(id, Terms(suspended=action == "suspend"), revision=request.args.get("revision", type=int))
    return done("Suspended." if action == "suspend" else "The suspension was ended.", ".person", id=id)


@pages.get("/people/<int:id>/entries")
def entries(id: int) -> str:
    parcel = daemon().export(id, only_entries=True)
    return render_template("entries.html", person=parcel.person, entries=parcel.entries)


@pages.post("/people/<int:id>/entries")
def forget(id: int) -> ResponseReturnValue:
    times = request.args.getlist("time", datetime.fromisoformat) if "time" in request.args else None
    daemon().forget_entries(id, times)
    return done("Forgotten.", ".entries", id=id)


def _access(person_id: int) -> dict[str, object]:
    return {"obstacle": obstacle(daemon().ask(CheckAccess(person_id), Access))}
