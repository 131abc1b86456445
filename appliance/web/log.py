"""The searchable log."""

from collections.abc import Sequence
from dataclasses import dataclass

from flask import Blueprint, flash, render_template, request
from msgspec.structs import replace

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
    count_is_exact: bool = True
    has_older: bool = False


@pages.get("/log")
def page() -> str:
    asked = {name: value for name in _FILTERS if (value := request.args.get(name, "").strip())}
    found, shown = None, _Page()
    try:
        if "person" in asked and may(Right.SEE_PEOPLE):
            found = daemon().find_people(FindPeople(asked["person"], count=_PEOPLE_OFFERED))
        shown = _read_events(_filter(asked, found))
    except Refusal as refusal:
        flash(explained(refusal), "bad")
    return render_template("log.html", page=shown, asked=asked, found=found, kinds=sorted(EventKind))


def _filter(asked: dict[str, str], found: FoundPeople | None) -> EventFilter:
    def moment(name: str) -> str | None:
        """A time of day with no date is today's."""
        time = asked.get(f"{name}_time")
        return f"{asked.get(name, 'today')} {time}" if time else asked.get(name)

    typed, outcomes = asked.get("person"), (asked["outcome"],) if "outcome" in asked else ()
    rest = EventFilter(None, moment("since"), moment("until"), outcomes, asked.get("door"))
    is_number = typed and (number_in(typed) or number_in(f"#{typed}"))
    if found and (found.count or not is_number):  # a number that fits nobody may be a removed person's
        return replace(rest, search=typed)
    return replace(rest, person=typed)


def _read_events(only: EventFilter) -> _Page:
    before, after = (request.args.get(name, None, int) for name in ("before", "after"))
    if after is None:
        events = list(daemon().newest(only, before, _PAGE + 1))
        events, has_older = events[:_PAGE], len(events) > _PAGE
    else:
        events, has_older = list(daemon().oldest(only, after, _PAGE))[::-1], True
    if not events:
        return _Page()
    newer = daemon().count_events(only, events[0].id) if (before, after) != (None, None) else 0
    if not has_older:
        return _Page(events, newer)
    # Counting millions would be slow, so only the daemon's next window of the log is counted.
    older = daemon().ask(ReadLog(only, events[-1].id, backwards=True, count_only=True), LogPage)
    return _Page(events, newer, older.count, not older.more, bool(older.count or older.more))
