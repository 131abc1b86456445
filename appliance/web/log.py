"""The searchable log."""

from itertools import islice

from flask import Blueprint, flash, render_template, request

from appliance.access.identity import number_in
from appliance.access.people_search import search
from appliance.access.records import Event, EventFilter, EventKind, Person
from appliance.access.roles import Right
from appliance.explanations import explained
from appliance.reasons import Refusal
from appliance.web.context import daemon, may

pages = Blueprint("log", __name__)
_PAGE = 50
_FILTERS = ("person", "outcome", "door", "since", "since_time", "until", "until_time")


@pages.get("/log")
def page() -> str:
    asked = {name: value for name in _FILTERS if (value := request.args.get(name, "").strip())}
    typed = asked.get("person")
    people = search(daemon().people(), typed) if typed and may(Right.SEE_PEOPLE) else []
    events, newer, count = list[Event](), 0, 0
    try:
        only = _filter(asked, people)
        events = _events(only)
        newer = daemon().count_events(only, events[0].id) if events else 0
        count = daemon().count_events(only)
    except Refusal as refusal:
        flash(explained(refusal), "bad")
    return render_template(
        "log.html",
        events=events,
        newer=newer,
        count=count,
        asked=asked,
        people=people,
        kinds=sorted(EventKind),
    )


def _filter(asked: dict[str, str], people: list[Person]) -> EventFilter:
    def moment(name: str) -> str | None:
        """A time of day with no date is today's."""
        time = asked.get(f"{name}_time")
        return f"{asked.get(name, 'today')} {time}" if time else asked.get(name)

    typed, outcomes = asked.get("person"), (asked["outcome"],) if "outcome" in asked else ()
    is_number = typed and (number_in(typed) or number_in(f"#{typed}"))
    has_searched = typed and may(Right.SEE_PEOPLE) and (people or not is_number)
    who = tuple(person.id for person in people) if has_searched else typed
    return EventFilter(who, moment("since"), moment("until"), outcomes, asked.get("door"))


def _events(only: EventFilter) -> list[Event]:
    """One page, newest first."""
    if (after := request.args.get("after", None, int)) is not None:
        return list(islice(daemon().oldest(only, after), _PAGE))[::-1]
    return list(islice(daemon().newest(only, request.args.get("before", None, int)), _PAGE))
