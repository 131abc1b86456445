from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.access.back_off import LONG_PAUSE_S, LONGEST_S, PAUSE_S, BackOff
from appliance.config.schema import AttemptConfig

CONFIG = AttemptConfig(max_failures=3, back_off_s=30)


def after_failures(who, count):
    back_off = BackOff()
    for _ in range(count):
        back_off.failed(who, 0, CONFIG)
    return back_off


def test_each_further_failure_doubles_the_wait_up_to_a_limit():
    waits = [after_failures(1, count).wait_s(1, 0, CONFIG) for count in (0, 2, 3, 4, 5, 5000)]
    assert waits == [0, 0, 30, 60, 120, LONGEST_S]
    assert [after_failures(1, 3).wait_s(1, now_s, CONFIG) for now_s in (10, 31)] == [20, 0]


def test_failures_with_no_claim_slow_the_door_and_are_soon_forgotten():
    back_off = after_failures(None, 20)
    assert back_off.pause_s(0, CONFIG) == PAUSE_S
    back_off.failed(None, 61, CONFIG)
    assert back_off.pause_s(61, CONFIG) == 0


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from([None, 1, 2]), st.integers(0, 5), st.integers(0, 100)),
        min_size=20,
        max_size=50,
    ),
    st.floats(0.1, 10),
)
def test_only_their_own_failures_in_a_row_shut_someone_out(outcomes, max_age_s):
    back_off, now_s, in_a_row = BackOff(), 0, dict.fromkeys([None, 1, 2], 0)
    for who, fails, wait_s in outcomes:
        now_s += wait_s
        in_a_row[who] = in_a_row[who] + 1 if fails else 0
        if fails:
            back_off.failed(who, now_s, CONFIG)
        else:
            back_off.succeeded(who)
        for person in (1, 2):
            if in_a_row[person] < 3 or person == who:
                assert (back_off.wait_s(person, now_s, CONFIG) > 0) == (in_a_row[person] >= 3)
        assert back_off.pause_s(now_s, AttemptConfig(max_age_s, max_failures=3)) < max_age_s


def test_someone_who_keeps_trying_raises_the_alarm_and_is_slowed_to_a_crawl():
    back_off, now_s, tries, alarms = BackOff(), 0, 0, []
    while now_s < 3600:
        back_off.failed(None, now_s, CONFIG)
        alarms.append(back_off.is_alarming(now_s, CONFIG))
        tries, now_s = tries + 1, now_s + max(back_off.pause_s(now_s, CONFIG), 0.1)
    assert (alarms.index(True), all(alarms[11:])) == (11, True)
    assert tries < 62 + 3600 / LONG_PAUSE_S
    assert not back_off.is_alarming(now_s + 60, CONFIG)


def test_a_rush_of_people_who_each_need_a_second_try_raises_no_alarm():
    back_off = BackOff()
    for now_s in range(500):
        back_off.failed(None, now_s, CONFIG)
        assert not back_off.is_alarming(now_s, CONFIG)
        back_off.succeeded(None)


def test_a_saved_wait_is_never_longer_than_a_new_one():
    for offset_s, wait_s in ((1010, 20), (500, 30)):  # the second clock has stepped back
        (loaded := BackOff()).load(after_failures(1, 3).saved(1000), offset_s, now_s=0)
        assert loaded.wait_s(1, 0, CONFIG) == wait_s
