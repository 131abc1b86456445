import numpy as np
import pytest

from appliance.recognition.match.census import RARITY_COST
from tests.recognition.match.crowds import RISK, crowd, features_of, probe_of


def own_score(door, **template):
    door.put(1, [features_of(1, **template)])
    return door.verify(probe_of(1, 1), 1, RISK).score


@pytest.mark.parametrize("people", [1, 2, 3, 12, 200])
@pytest.mark.parametrize("spread", [0.1, 1, 3])
def test_no_gallery_gives_credit(people, spread):
    assert own_score(crowd(people, spread=spread)) <= own_score(crowd(0)) + 0.01


def test_a_site_of_look_alikes_marks_a_probe_down():
    alike = crowd(60, around=probe_of(1).features["regions"]["face"], spread=0.3)
    assert own_score(alike) < own_score(crowd(60)) - 30


def test_an_enrolled_twin_does_not_count_against_a_claim():
    door = crowd(0)
    door.put(2, [features_of(1, 2)])
    assert own_score(door) == pytest.approx(own_score(crowd(0)), abs=0.01)


def test_a_rare_face_is_marked_down_until_the_door_knows_many_like_it():
    def cost(door):
        return own_score(door, rarity=1) - own_score(door, rarity=np.e)

    assert cost(crowd(0)) == pytest.approx(RARITY_COST, abs=0.01)
    assert cost(crowd(100)) == pytest.approx(RARITY_COST, abs=0.01)
    assert 0 < cost(crowd(20, rarity=np.e)) < 0.6 * RARITY_COST
    assert cost(crowd(100, rarity=np.e)) == pytest.approx(0, abs=0.01)


def test_those_who_have_gone_leave_no_mark():
    face = probe_of(1).features["regions"]["face"]
    door = crowd(60, around=face, spread=0.3, rarity=2)
    for person in np.random.default_rng(0).permutation(range(110, 160)):
        door.drop(person)
    assert own_score(door) == pytest.approx(own_score(crowd(10, around=face, spread=0.3, rarity=2)), abs=0.05)
