"""Changes to the groups and the holidays. Each runs on the store's thread, as one commit with its events."""

from appliance.access.identity import name_key, tidy_name
from appliance.access.records import EventKind, Timetable
from appliance.access.terms import group_named
from appliance.access.times import parse_date
from appliance.hours import tidy_span
from appliance.protocol.messages import SetTimetable, TimetableNow
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store


def set_timetable(order: SetTimetable, store: Store) -> TimetableNow:
    """Raises `Refusal`."""

    def log(detail: str) -> None:
        store.log.add(EventKind.TIMETABLE_SET, detail=detail, by=order.by)

    old = store.timetable.get()
    groups, holidays, doors = dict(old.groups), set(old.holidays), dict(old.doors)
    for typed, hours in order.groups.items():
        if hours is None:
            del groups[name := group_named(typed, groups)]
            if members := sum(name in person.groups for person in store.people.all()):
                raise Refusal(Reason.GROUP_IN_USE, f"{name} has {members}")
        else:
            name = next((n for n in groups if name_key(n) == name_key(typed)), tidy_name(typed))
            groups[name] = tuple(map(tidy_span, hours))
            if here := store.place.get().door:
                doors.setdefault(name, (here,))
        log(f"group {name}: {'removed' if hours is None else '; '.join(groups[name]) or 'never'}")
    for typed, opened in order.doors.items():
        doors[name := group_named(typed, groups)] = opened
        log(f"group {name} opens {', '.join(opened) or 'no door'}")
    doors = {name: opened for name, opened in doors.items() if name in groups}
    for typed, is_holiday in order.holidays.items():
        if is_holiday != ((day := parse_date(typed)) in holidays):
            holidays ^= {day}
            log(f"holiday {day} {'added' if is_holiday else 'removed'}")
    if (new := Timetable(groups, frozenset(holidays), doors)) != old:
        store.timetable.put(new)
    return TimetableNow(new)
