"""The log's bound and its pages. `log --verify` is tested as a command."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from appliance.access.records import EventKind
from appliance.reasons import Reason
from appliance.store import event_search, events
from appliance.store.event_search import Search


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
    monkeypatch.setattr(event_search, "WINDOW", 7)
    assert ids(store, backwards) == []
    for count, person in [(1, 2), (30, 1), (6, 2)]:
        add(store, count, person=person)
    assert ids(store, backwards) == sorted(range(1, 38), reverse=backwards)
    assert ids(store, backwards, person_ids=[2]) == sorted([1, *range(32, 38)], reverse=backwards)


@pytest.mark.parametrize("seed", range(4))
def test_any_search_finds_what_a_look_at_every_event_finds(store, monkeypatch, seed):
    """With times out of order, since other doors' events come late, and with the oldest events trimmed."""
    monkeypatch.setattr(events, "PAGE", 40)
    monkeypatch.setattr(event_search, "WINDOW", 150)
    rng, start = random.Random(seed), datetime(2026, 1, 1, tzinfo=UTC)
    kinds = [(EventKind.GRANTED, Reason.GRANTED, "")] * 5 + [(EventKind.ALARM, None, "tamper")]
    kinds += [(EventKind.DENIED, Reason.NO_MATCH, ""), (EventKind.DENIED, Reason.WRONG_PIN, "tamper")]
    store.log.max_events = 2000
    with store.commit():
        for number in range(3200):
            (kind, reason, detail), door = rng.choice(kinds), rng.choice([None, "lab", "yard"])
            time = start + timedelta(minutes=number - rng.choice([0] * 50 + [1500]))
            store.log.add(kind, rng.choice([None, 1, 2, 3]), reason, None, detail, "", time, door)
    every, reached, more = [], None, True
    while more:
        page, reached, more = store.log.page(Search(), reached, False, lambda _: None)
        every += page

    for _ in range(25):
        since, until = (rng.choice([None, start + timedelta(minutes=rng.randrange(3300))]) for _ in range(2))
        people = rng.choice([None, [], [2], [1, 3], list(range(3, 400))])
        outcomes = rng.sample(["granted", "denied", "alarm", "no_match", "tamper"], rng.randrange(3))
        doors = rng.choice([None, ["lab"], ["lab", ""], [""]])
        expected = [
            each.id
            for each in every
            if (people is None or each.person_id in people)
            and (not since or each.time >= since)
            and (not until or each.time < until)
            and (not outcomes or {each.event, each.reason or each.detail} & set(outcomes))
            and (not doors or (each.door or "") in doors)
        ]
        search = {"person_ids": people, "since": since, "until": until, "outcomes": outcomes, "doors": doors}
        assert ids(store, **search) == expected == ids(store, backwards=True, **search)[::-1], search


@pytest.mark.parametrize("search", [{"person_ids": [2]}, {"outcomes": ["no_match"]}, {"doors": ["lab"]}])
def test_a_rare_event_is_found_in_one_step_however_long_the_log_is(store, monkeypatch, search):
    monkeypatch.setattr(event_search, "WINDOW", 7)
    with store.commit():
        store.log.add(EventKind.DENIED, 2, Reason.NO_MATCH, door="lab")
    add(store, 100)
    page, _, more = store.log.page(Search(**search), None, True, lambda _: None)
    assert ([event.id for event in page], more) == ([1], False)
