"""The searchable log."""

from itertools import islice

from flask import Blueprint, flash, render_template, request

from appliance.access.records import Event, EventFilter, EventKind
from appliance.reasons import Refusal
from appliance.web.context import daemon, worded

pages = Blueprint("log", __name__)
_PAGE = 50


@pages.get("/log")
def page() -> str:
    asked = {
        name: request.args.get(name, "").strip() or None for name in ("person", "since", "until", "outcome")
    }
    outcomes = (asked["outcome"],) if asked["outcome"] else ()
    only = EventFilter(asked["person"], asked["since"], asked["until"], outcomes)
    events: list[Event] = []
    try:
        events = list(islice(daemon().newest(only, request.args.get("before", None, int)), _PAGE + 1))
    except Refusal as refusal:
        flash(worded(refusal), "bad")
    return render_template(
        "log.html", events=events[:_PAGE], more=len(events) > _PAGE, asked=asked, kinds=EventKind
    )
