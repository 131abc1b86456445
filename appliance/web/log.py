"""The searchable log."""

from collections.abc import Sequence
from dataclasses import dataclass

from flask import Blueprint, flash, render_template, request

from appliance.access.identity import number_in
from appliance.access.records import Event, EventFilter, EventKind
from appliance.access.roles import Right
from appliance.explanations import explained
from appliance.protocol.messages import FindPeople, FoundPeople, LogPage, ReadLog
from appliance.reasons import Refusal
from appliance.web.context import daemon, may

pages = Blueprint("log", __name__)
_PAGE, _PEOPLE_OFFERED = 50, 12
_FILTERS = ("person", "outcome", "door", "since", "since_time", "until", "until_time")


@dataclass(frozen=True)
class _Page:
    """One page of events, newest first, and how many others match. `older` may stop short of the end."""

    events: Sequence[Event] = ()
    newer: int = 0
    older: int = 0
    is_counted: bool = True
    has_older: bool = False


@pages.get("/log")
def page() -> str:
    asked = {name: value for name in _FILTERS if (value := request.args.get(name, "").strip())}
    fitting, shown = None, _Page()
    try:
        if "person" in asked and may(Right.SEE_PEOPLE):
            fitting = daemon().find_people(FindPeople(asked["person"], count=_PEOPLE_OFFERED))
        shown = _page(_filter(asked, fitting))
    except Refusal as refusal:
        flash(explained(refusal), "bad")
    return render_template("log.html", page=shown, asked=asked, fitting=fitting, kinds=sorted(EventKind))


def _filter(asked: dict[str, str], fitting: FoundPeople | None) -> EventFilter:
    def moment(name: str) -> str | None:
        """A time of day with no date is today's."""
        time = asked.get(f"{name}_time")
        return f"{asked.get(name, 'today')} {time}" if time else asked.get(name)

    typed, outcomes = asked.get("person"), (asked["outcome"],) if "outcome" in asked else ()
    is_number = typed and (number_in(typed) or number_in(f"#{typed}"))
    who, search = (None, typed) if fitting and (fitting.count or not is_number) else (typed, None)
    return EventFilter(who, moment("since"), moment("until"), outcomes, asked.get("door"), search)


def _page(only: EventFilter) -> _Page:
    before, after = (request.args.get(name, None, int) for name in ("before", "after"))
    if after is None:
        events = list(daemon().newest(only, before, _PAGE + 1))
        events, has_older = events[:_PAGE], len(events) > _PAGE
    else:
        events, has_older = list(daemon().oldest(only, after, _PAGE))[::-1], True
    if not events:
        return _Page()
    newer = daemon().count_events(only, events[0].id) if before or after else 0
    if not has_older:
        return _Page(events, newer)
    # Counting millions would be slow, so only the daemon's next window of the log is counted.
    older = daemon().ask(ReadLog(only, events[-1].id, backwards=True, count_only=True), LogPage)
    return _Page(events, newer, older.count, not older.more, bool(older.count or older.more))
