from datetime import UTC, datetime, timedelta

import pytest

from appliance.access.changing_faces import (
    MOST_KEPT,
    is_clear,
    may_keep,
    scans_due,
    whose_refusal,
    with_entry,
)
from appliance.access.records import Person
from appliance.access.stretched_scans import StretchedScans
from appliance.reasons import Reason
from appliance.recognition.verdict import Capture, Nearest, Verdict

NOW = datetime(2030, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("margins", "due"),
    [
        ([], None),
        ([2, 3, 1, 4], None),
        ([2, 3, 1, 4, 60], "barely_passes"),
        ([50, -5, -5, -5, 50, 50, 50], None),
        ([50, -5, -5, -5, 50, 50, -5, 50, 50], "often_refused"),
    ],
)
def test_who_is_due_for_new_scans(margins, due):
    assert scans_due(margins) == due


@pytest.mark.parametrize(
    ("margin", "earlier", "clear"),
    [
        (60, [60] * 5, True),
        (60, [60] * 4 + [-1], False),  # too little is known of them
        (45, [60] * 5, False),  # a close look-alike
        (15, [15] * 10, False),  # one who has often got in
        (float("nan"), [60] * 5, False),
    ],
)
def test_a_clear_grant(margin, earlier, clear):
    assert is_clear(margin, earlier) is clear


@pytest.mark.parametrize(
    ("terms", "may"),
    [
        ({}, False),
        ({"learn_from_entries": True}, True),
        ({"learn_from_entries": True, "needs_badge": True}, False),
        *(
            ({"learn_from_entries": True, "kept_entries": (NOW - timedelta(hours=hours),)}, may)
            for hours, may in ((23, False), (25, True), (-23, False))
        ),
    ],
)
def test_whose_entry_may_be_kept(terms, may):
    assert may_keep(Person(1, "Ada", NOW, NOW, **terms), NOW) is may


def test_the_enrolment_stays_and_the_oldest_entry_goes():
    captures = enrolment = [Capture(b"first", b""), Capture(b"second", b"")]
    for day in range(10):
        captures = with_entry(captures, Capture(bytes([day]), b""), NOW + timedelta(day))
    assert captures[:2] == enrolment
    assert [each.surface[0] for each in captures[2:]] == list(range(10 - MOST_KEPT, 10))


@pytest.mark.parametrize(("claimed", "score", "counts"), [(None, 5, True), (None, -5, False), (1, -50, True)])
def test_a_stranger_is_not_held_against_the_nearest_person(claimed, score, counts):
    assert bool(whose_refusal(Verdict(Reason.NO_MATCH, claimed, score, nearest=Nearest(1, -9, 0)))) is counts


@pytest.mark.parametrize(
    ("visits", "words"),
    [
        ([(person, 0.06) for person in (1, 2, 3) * 2], "6% wider and taller"),
        ([(person, -0.04) for person in range(6)], "4% narrower and shorter"),
        ([(person, 0.06) for person in (1, 2) * 20], None),
        ([(person, 0.06 * (-1) ** person) for person in range(20)], None),
        ([(person, 0.015) for person in range(20)], None),
        ([(person, 0.06 * (person < 20)) for person in range(24)], None),  # it has been mended
    ],
)
def test_a_scanner_is_blamed_only_when_several_people_agree(visits, words):
    scans = StretchedScans()
    for person, stretch in visits:
        scans.saw(Verdict(Reason.NO_MATCH, None, 0, nearest=Nearest(person, -9, stretch)))
        scans.saw(Verdict(Reason.NO_MATCH, None, -60, nearest=Nearest(99, -80, 0)))
    assert words in scans.warning if words else scans.warning is None
