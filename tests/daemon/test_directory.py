"""The daemon's copy of the people, from which lists and searches are answered."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from appliance.access.records import EventFilter
from appliance.access.terms import Terms
from appliance.protocol import messages as m
from appliance.reasons import Refusal
from tests.site import ADA, wait_until


def names(site, **request):
    return [person.name for person in site.operator.find_people(m.FindPeople(**request)).people]


def test_a_list_shows_each_change_at_once_and_after_a_restart(make_site):
    site, rng, waits = make_site().start_with_worker_stopped(), random.Random(0), {}
    for number in range(60):
        name, action = f"{rng.choice(['Al', 'bo', 'Cy'])} {number}", rng.choice("eeerms") if waits else "e"
        if action == "e":
            site.operator.enrol_with(m.Enrol(name, (), awaits_face=True), [])
            waits[name] = True
        elif action == "r":
            site.operator.remove(old := rng.choice(sorted(waits)))
            del waits[old]
        elif action == "m":
            site.operator.change(old := rng.choice(sorted(waits)), Terms(), rename=name)
            waits[name] = waits.pop(old)
        else:
            site.operator.change(old := rng.choice(sorted(waits)), Terms(suspended=True))
            waits[old] = False
        in_order = sorted(waits, key=str.casefold)
        assert names(site, search="bo") == [each for each in in_order if each.startswith("bo")]
        assert names(site, only="waiting") == [each for each in in_order if waits[each]]
    site.kill()
    site.start_with_worker_stopped()
    assert names(site, start=2, count=3) == in_order[2:5]
    assert [person.name for person in site.operator.people()] == in_order


def test_a_listed_person_shows_their_last_entry_and_an_end_date_that_has_passed_since(staffed):
    assert staffed.operator.people()[0].last_entry is None
    assert staffed.outcome(ADA) == "granted"
    staffed.operator.change("Ada", Terms(valid_until=(datetime.now(UTC) + timedelta(seconds=1)).isoformat()))
    assert staffed.operator.people()[0].last_entry
    wait_until(lambda: staffed.operator.people()[0].expired)


def test_the_log_is_searched_by_what_finds_a_person(staffed):
    for search, people in [("007", {"Ada"}), ("all-hours", {"Ada", "Bo"}), ("nobody", set())]:
        assert {event.person for event in staffed.operator.oldest(EventFilter(search=search))} == people


def test_digits_that_may_be_a_badge_are_not_taken_for_a_persons_number(staffed):
    def whose(typed):
        return {event.person for event in staffed.operator.oldest(EventFilter(typed))}

    assert whose("2") == {"Bo"}
    staffed.operator.change("Ada", Terms(badge="2"))
    for typed in ("2", "01"):
        with pytest.raises(Refusal, match="may be a badge"):
            whose(typed)
    assert whose("#2") == {"Bo"}
