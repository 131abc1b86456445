import random
from itertools import permutations

import pytest

from appliance.site.fields import REMOVED, TIMETABLE, covers, merged, only_takes_away, stricter


@pytest.mark.parametrize("seed", range(20))
def test_versions_merge_alike_in_any_order_and_a_removal_is_final(seed):
    rng = random.Random(seed)
    versions = [
        {name: ((count := rng.randrange(9), door), (count, door)) for name in rng.sample("abc", 2)}
        for door in "wxyz"
    ]
    versions += [{REMOVED: ((0, "w"), None)}] * (seed % 2)
    results = [merged([merged(order[:2]), *order[2:]]) for order in permutations(versions)]
    assert all(each == results[0] for each in results)
    assert all(covers(results[0], each) for each in versions)
    assert (list(results[0]) == [REMOVED]) == bool(seed % 2)


@pytest.mark.parametrize(
    ("key", "name", "looser", "tighter"),
    [
        ("person a", "suspended", False, True),
        ("person a", "badge", "7", None),
        ("person a", "groups", ["a", "b"], ["a"]),
        ("person a", "valid_until", None, 5),
        ("person a", "valid_until", 6, 5),
        ("person a", "valid_from", 5, 6),
        (TIMETABLE, "group g", [["daily"], ["a"]], [["mon"], ["a"]]),
        (TIMETABLE, "group g", [["mon"], ["a", "b"]], [["mon"], ["a"]]),
        ("logins", "olga", "hash", None),
    ],
)
def test_what_takes_access_away_is_known_and_wins_a_race(key, name, looser, tighter):
    assert only_takes_away(key, {name: looser}, {name: tighter})
    assert not only_takes_away(key, {name: tighter}, {name: looser})
    assert stricter(key, name, tighter, looser) == stricter(key, name, looser, tighter) == tighter


def test_two_restrictions_of_one_group_leave_what_both_allow():
    ours, theirs = [["always"], ["a", "b"]], [["mon", "tue 08:00-09:00"], ["a", "c"]]
    assert stricter(TIMETABLE, "group g", ours, theirs) == [["mon", "tue 08:00-09:00"], ["a"]]
