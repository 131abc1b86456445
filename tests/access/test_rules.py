from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.access.records import Person, Timetable
from appliance.access.rules import Claim, require_allowed, require_shown
from appliance.config.schema import Asks
from appliance.reasons import Refusal

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
GROUPS = {"all": ("always",), "day": ("daily 08:00-18:00",), "night": ("daily 22:00-06:00",), "never": ()}
times = st.none() | st.sampled_from([NOON + timedelta(seconds=n) for n in (-1, 0, 1)])


def reason_of(check, *args):
    try:
        return check(*args)
    except Refusal as refusal:
        return refusal.reason


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.sets(st.sampled_from([*GROUPS, "gone"])), times, times, st.booleans(), st.booleans(), st.booleans())
def test_someone_is_allowed_only_if_nothing_stands_against_it(groups, start, end, suspended, holiday, doubt):
    person = Person(
        1, "Ada", NOON, NOON, groups=(*groups,), valid_from=start, valid_until=end, suspended=suspended
    )
    against = {
        "suspended": suspended,
        "no_group": groups <= {"gone"},
        "clock_untrusted": doubt and (start or end or "all" not in groups),
        "not_yet_valid": start and start > NOON,
        "expired": end and end <= NOON,
        "outside_hours": "all" not in groups and ("day" not in groups or holiday),
    }
    timetable = Timetable(GROUPS, frozenset([NOON.date()] * holiday))
    reason = reason_of(require_allowed, person, timetable, NOON, "no battery" if doubt else None)
    assert reason == next((reason for reason, holds in against.items() if holds), None)


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize("asks", Asks)
@pytest.mark.parametrize(
    ("about", "own"),
    [({"scans": 1}, []), ({"scans": 1, "needs_badge": True}, ["badge"]), ({}, ["badge", "pin"])],
)
def test_all_that_the_door_and_the_person_need_must_be_shown(opens, asks, about, own):
    own = [] if opens and "face" not in asks else own  # a door with no scanner asks the same of everyone
    needed = {*own, *(asks.split("_") if opens else ())} - {"face"}
    for shown in ({}, {"badge": "7"}, {"pin": "1234"}, {"badge": "7", "pin": "1234"}):
        reason = reason_of(
            require_shown, Claim(**shown, opens=opens), asks, Person(1, "Ada", NOON, NOON, **about)
        )
        assert reason == min((f"{missing}_needed" for missing in needed - shown.keys()), default=None)
