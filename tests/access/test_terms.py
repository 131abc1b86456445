from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from appliance.access.records import Person, Timetable
from appliance.access.terms import Terms, on_terms
from appliance.reasons import Refusal

THEN = datetime(2027, 1, 1, tzinfo=UTC)
ADA = Person(1, "Ada", THEN, THEN, badge="7", groups=("Staff",), valid_from=THEN, has_pin=True)
# Each term as it is typed, and as it is kept.
CHANGES = [
    ("badge", " 007 ", "badge", "007"),
    ("badge", None, "badge", None),
    ("groups", ("staff", "NIGHT", "Staff"), "groups", ("Night", "Staff")),
    ("groups", (), "groups", ()),
    ("valid_from", "2027-07-01", "valid_from", datetime(2027, 6, 30, 22, tzinfo=UTC)),
    ("valid_from", None, "valid_from", None),
    ("valid_until", "2027-07-01", "valid_until", datetime(2027, 7, 1, 22, tzinfo=UTC)),
    ("valid_until", "4712-12-31", "valid_until", datetime(4712, 12, 31, 23, tzinfo=UTC)),
    ("valid_from", "1998-05-01", "valid_from", datetime(1998, 4, 30, 22, tzinfo=UTC)),
    ("suspended", True, "suspended", True),
    ("long_unlock", True, "long_unlock", True),
]


def changed(**terms):
    return on_terms(ADA, Terms(**terms), Timetable({"Staff": (), "Night": ()}), ZoneInfo("Europe/Paris"))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(CHANGES)))
def test_terms_change_what_they_name_and_nothing_else(changes):
    person = changed(**{term: typed for term, typed, _, _ in changes})
    assert asdict(person) == asdict(ADA) | {field: kept for _, _, field, kept in changes}


@pytest.mark.parametrize(
    "typed", ["9999-12-31", "9999-12-31 23:59:59.999", "9999-12-29", "9999-12-31T23:00-12:00"]
)
def test_the_last_date_is_read_and_can_be_shown_in_every_zone(typed):
    zones = [None, *map(ZoneInfo, sorted(available_timezones()))]
    ends = {on_terms(ADA, Terms(valid_until=typed), Timetable({}), zone).valid_until for zone in zones}
    assert {end.astimezone(zone).year for end in (min(ends), max(ends)) for zone in zones} == {9999}


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ({"badge": " "}, "bad_badge"),
        ({"groups": ("Staff", "Guests")}, "unknown_group"),
        ({"valid_until": "2026-12-31"}, "bad_time"),
        ({"valid_from": "0027-03-01"}, "bad_time"),
        ({"valid_until": ""}, "bad_time"),
        ({"needs_badge": True, "badge": None}, "incomplete"),
    ],
)
def test_terms_that_make_no_sense_are_refused(terms, reason):
    with pytest.raises(Refusal) as refusal:
        changed(**terms)
    assert refusal.value.reason == reason
