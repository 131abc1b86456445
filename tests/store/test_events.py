"""The log's bound and its pages. `log --verify` is tested as a command."""

import pytest

from appliance.access.records import EventKind
from appliance.reasons import Reason
from appliance.store import events
from appliance.store.events import Search


def add(store, count, kind=EventKind.GRANTED, person=1, reason=None):
    with store.commit():
        for _ in range(count):
            store.log.add(kind, person, reason)


def ids(store, backwards=False, **search):
    found, start, more = [], None, True
    while more:
        page, start, more = store.log.page(Search(**search), start, backwards, lambda _: None)
        assert len(page) <= events.PAGE
        found += [event.id for event in page]
    return found


def test_the_log_is_bounded_and_junk_pushes_out_only_junk(store):
    store.log.max_events = 100
    add(store, 120)
    add(store, 1, EventKind.DENIED, 1, Reason.WRONG_PIN)
    add(store, 200, EventKind.DENIED, None, Reason.NO_MATCH)
    add(store, 200, EventKind.DENIED, 1, Reason.BACKED_OFF)
    assert ids(store) == [*range(32, 122), *range(512, 522)]
    assert store.log.verify() == (100, [])


def test_a_lowered_bound_is_reached_by_degrees(store):
    add(store, 400)
    store.log.max_events = 100
    add(store, 5)
    assert (ids(store), store.log.verify()) == (list(range(316, 406)), (90, []))


def test_a_cut_at_the_start_does_not_pass_for_the_bound(store, sql):
    store.log.max_events = 100
    add(store, 100)
    sql("DELETE FROM events WHERE id = 11")
    add(store, 20)
    assert "the log should hold" in store.log.verify()[1][-1]


def test_a_full_log_that_was_emptied_still_keeps_new_events(store, sql):
    store.log.max_events = 100
    add(store, 100)
    sql("DELETE FROM events")
    add(store, 3)
    assert ids(store) == [101, 102, 103]
    assert store.log.verify()[1]


@pytest.mark.parametrize("backwards", [False, True])
def test_pages_miss_nothing_and_repeat_nothing(store, monkeypatch, backwards):
    monkeypatch.setattr(events, "PAGE", 3)
    monkeypatch.setattr(events, "WINDOW", 7)
    assert ids(store, backwards) == []
    for count, person in [(1, 2), (30, 1), (6, 2)]:
        add(store, count, person=person)
    assert ids(store, backwards) == sorted(range(1, 38), reverse=backwards)
    assert ids(store, backwards, person_ids=[2]) == sorted([1, *range(32, 38)], reverse=backwards)
