"""People in the store, as the daemon changes them."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from appliance.access.terms import Terms
from appliance.daemon.operator.people_changes import PeopleChanges, Prepared
from appliance.daemon.operator.retention import Retention
from appliance.protocol.messages import Change, Enrol, EnrolMode, Remove
from appliance.reasons import Refusal
from appliance.recognition.verdict import Capture, Enrolment
from appliance.store import clock
from appliance.store.database import open_store
from appliance.store.event_search import Search
from tests.site import has_trace

FACE = Capture(b"ada-surface" * 2000, b"ada-features" * 100)
OTHER = Capture(b"other-surface", b"other-features")
DAY_S = 86_400


@pytest.fixture
def changes(store, config):
    return PeopleChanges(store, config, "tester")


@pytest.fixture
def pass_days(monkeypatch):
    """Moves the board's uptime on, and with it the site's age and any time that was set."""

    def pass_days(days):
        uptime_s = clock._uptime_s() + days * DAY_S
        monkeypatch.setattr(clock, "_uptime_s", lambda: uptime_s)

    return pass_days


def enrol(changes, name, *captures, mode=EnrolMode.NEW, **terms):
    order = Enrol(name, (), "the signed form" if mode is EnrolMode.NEW else None, Terms(**terms), mode)
    with changes.store.commit():
        return changes.apply(order, Prepared(None, Enrolment(captures or (FACE,)), "v1")).person


def scans(store, person):
    return tuple(Capture(each.surface, each.features) for each in store.people.face(person.id).captures)


def logged(store):
    return store.log.page(Search(), None, False, store.people.name_of)[0]


def test_a_person_outlasts_a_restart_and_is_never_on_the_disk_in_the_clear(config, tmp_path):
    with open_store(config) as store:
        ada = enrol(PeopleChanges(store, config, ""), "Lovelace", FACE, OTHER, badge="00731415")
        for secret in (b"ada-surface", b"ada-features", b"ovelace", b"00731415", b"signed form"):
            assert not has_trace(tmp_path, secret)
    with open_store(config) as store:
        assert store.people.all() == [ada] == [store.people.get(" LOVELACE ").person]
        assert (store.people.with_badge("00731415").person, ada.scans) == (ada, 2)
        assert store.people.with_badge("731415") is None
        assert scans(store, ada) == (FACE, OTHER)


def test_a_change_that_fails_leaves_nothing(changes, store):
    with pytest.raises(TypeError):
        enrol(changes, "Ada", FACE, Capture(object(), b""))
    assert (store.people.count(), logged(store)) == (0, [])


def test_new_scans_keep_the_rest(changes, store):
    ada = enrol(changes, "Ada", badge="007")
    for mode, captures in [(EnrolMode.ADD, (FACE, OTHER)), (EnrolMode.REPLACE, (OTHER,))]:
        new = enrol(changes, "ada", OTHER, mode=mode)
        assert (new.id, new.name, new.badge, new.consented) == (ada.id, "Ada", "007", ada.consented)
        assert (new.scans, scans(store, ada)) == (len(captures), captures)


@pytest.mark.parametrize("how", ["remove", "withdraw", "replace"])
def test_erasure_leaves_no_trace_in_any_file_and_a_log_that_verifies(changes, store, sql, tmp_path, how):
    ada = enrol(changes, "Ada")
    ((record, face),) = sql("SELECT people.sealed, captures.sealed FROM people, captures")
    store.erase_deleted()
    bo = enrol(changes, "Bo", OTHER)
    assert has_trace(tmp_path, face)
    with store.commit():
        if how == "remove":
            changes.remove(ada.id)
        elif how == "withdraw":
            changes.erase_face(store.people.get("Ada"), "")
        else:
            enrol(changes, "Ada", OTHER, mode=EnrolMode.REPLACE)
    assert not store.erased
    store.erase_deleted()
    assert (store.erased, has_trace(tmp_path, face), has_trace(tmp_path, record)) == (True, False, False)
    assert store.log.verify() == (3, [])
    hers = [event.person for event in logged(store) if event.person_id == ada.id]
    assert hers == [None if how == "remove" else "Ada"] * 2
    assert scans(store, bo) == (OTHER,)


def test_an_id_is_never_reused(changes):
    first = enrol(changes, "Ada")
    changes.remove(first.id)
    assert enrol(changes, "Bo").id != first.id


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE people SET sealed = (SELECT sealed FROM people WHERE id = 2) WHERE id = 1",
        "UPDATE people SET sealed = substr(sealed, 1, length(sealed) - 1) WHERE id = 1",
        "UPDATE people SET sealed = x'' WHERE id = 1",
        "UPDATE captures SET sealed = (SELECT sealed FROM captures WHERE person_id = 2) WHERE person_id = 1",
        "DELETE FROM captures WHERE person_id = 1",
        "DELETE FROM use WHERE person_id = 1",
    ],
)
def test_a_swapped_or_altered_row_is_refused_and_reported_and_harms_no_other(changes, store, sql, damage):
    ada, bo = enrol(changes, "Ada"), enrol(changes, "Bo", OTHER)
    sql(damage)
    with pytest.raises(Refusal, match="damaged"):
        store.people.face(ada.id)
    assert "person 1" in str(store.people.damaged)
    assert (bo in store.people.all(), scans(store, bo)) == (True, (OTHER,))
    changes.remove(store.people.id_of("Ada"))
    assert store.people.damaged == {}


def test_a_badge_that_was_moved_to_another_row_is_refused(changes, store, sql):
    enrol(changes, "Ada", badge="7")
    enrol(changes, "Bo", OTHER)
    ((tag,),) = sql("SELECT hex(badge_tag) FROM people WHERE id = 1")
    sql("UPDATE people SET badge_tag = NULL")
    sql(f"UPDATE people SET badge_tag = x'{tag}' WHERE id = 2")
    with pytest.raises(Refusal, match="filed under another"):
        store.people.with_badge("7")


def test_the_sites_age_erases_the_expired_and_the_unused_and_no_clock_hastens_it(
    changes, store, sql, pass_days
):
    now = store.clock.now()
    ada = enrol(changes, "Ada")
    guest = enrol(changes, "Guest", OTHER, badge="7", valid_until=str(now + timedelta(days=2)))
    store.clock.set(now + timedelta(days=5000))
    assert Retention(store, changes.config).erase_due() == []

    store.clock.set(now)
    pass_days(2.9)
    assert Retention(store, changes.config).erase_due() == []
    pass_days(0.2)
    assert [Retention(store, changes.config).erase_due(), Retention(store, changes.config).erase_due()] == [
        [guest.id],
        [],
    ]
    assert (store.people.face(guest.id), store.people.with_badge("7").person.name) == (None, "Guest")

    sql("UPDATE use SET used_s = -1e9")
    pass_days(1091)
    assert Retention(store, changes.config).erase_due() == []
    pass_days(1)
    assert (sorted(Retention(store, changes.config).erase_due()), store.people.count()) == (
        [ada.id, guest.id],
        0,
    )


@pytest.mark.parametrize("slow_days", [59, -59, -1])
def test_setting_the_clock_moves_the_day_of_erasure(changes, store, pass_days, slow_days):
    now = store.clock.now()
    store.clock.set(now - timedelta(days=slow_days))
    guest = enrol(changes, "Guest", OTHER, valid_until=str(now + timedelta(days=2)))
    store.clock.set(now)
    Retention(store, changes.config).follow_new_time(timedelta(days=slow_days))
    pass_days(2.9)
    assert Retention(store, changes.config).erase_due() == []
    pass_days(0.2)
    assert Retention(store, changes.config).erase_due() == [guest.id]


@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_mistyped_year_erases_nobody_for_a_week(changes, store, pass_days, is_corrected):
    now, jump = store.clock.now(), timedelta(days=45 * 365)
    guest = enrol(changes, "Guest", OTHER, valid_until=str(now + timedelta(days=900)))
    store.clock.set(now + jump)
    Retention(store, changes.config).follow_new_time(jump)
    pass_days(7.9)
    assert Retention(store, changes.config).erase_due() == []
    if is_corrected:
        store.clock.set(now)
        Retention(store, changes.config).follow_new_time(-jump)
    pass_days(0.2)
    assert Retention(store, changes.config).erase_due() == ([] if is_corrected else [guest.id])


def test_a_clock_that_is_corrected_from_outside_erases_a_week_later(changes, store, pass_days):
    now = store.clock.now()
    guest = enrol(changes, "Guest", OTHER, valid_until=str(now + timedelta(days=59)))
    store.clock.set(now + timedelta(days=60))
    for days, erased in ((7.9, []), (0.2, [guest.id])):
        Retention(store, changes.config).follow_corrected_clock(store.people.ids_with_an_end())
        pass_days(days)
        assert Retention(store, changes.config).erase_due() == erased


def test_a_badge_that_was_stored_in_full_width_digits_is_found_by_plain_ones(changes, store):
    wide = str.maketrans({digit: chr(ord(digit) + 0xFEE0) for digit in "0123456789"})
    enrol(changes, "Holder", OTHER, badge="7")
    for name, badge in (("Ada", "5005"), ("Bo", "7")):
        record = store.people.with_id(enrol(changes, name, OTHER).id)
        store.people.put(replace(record, person=replace(record.person, badge=badge.translate(wide))))
    Retention(store, changes.config).refile_badges()
    assert [store.people.with_badge(badge).person.name for badge in ("5005", "7")] == ["Ada", "Holder"]
    assert (
        store.log.page(Search(outcomes=["badge_taken"]), None, False, store.people.name_of)[0][0].person
        == "Bo"
    )


def test_a_record_has_a_revision_that_use_does_not_raise_and_leaves_a_tombstone(changes, store, sql):
    ada = enrol(changes, "Ada", badge="007")
    store.people.put_use(store.people.get(ada.id).with_use(margins=(-1.0,) * 5))
    assert (store.people.get(ada.id).person.scans_due, store.people.get(ada.id).person.revision) == (
        "often_refused",
        1,
    )
    assert (
        changes.apply(Change("", Terms(suspended=True), id=ada.id, revision=0), Prepared()).people[0].revision
        == 2
    )
    with pytest.raises(Refusal, match="Someone else has changed"):
        changes.apply(Change("", Terms(suspended=False), id=ada.id, revision=1), Prepared())
    changes.apply(Remove("", id=ada.id, revision=1), Prepared())
    assert sql("SELECT * FROM tombstones") == [(ada.id, ada.uid)]
    assert enrol(changes, "Ada").uid != ada.uid


def test_a_dry_run_names_every_fault_and_leaves_nothing(changes, store):
    ada = enrol(changes, "Ada", badge="007")
    store.people.changes.clear()
    order = Enrol("ada", (), None, Terms(badge="007", groups=("none",)), dry_run=True, planned_scans=11)
    with pytest.raises(Refusal) as refused:
        changes.apply(order, Prepared())
    reasons = {each.reason for each in (refused.value, *refused.value.others)}
    assert reasons == {"no_consent", "too_many_scans", "name_taken", "unknown_group", "badge_taken"}
    with store.dry_run():
        changes.apply(Remove("Ada"), Prepared())
    assert (store.people.all(), store.people.changes, len(logged(store))) == ([ada], [], 1)


def test_expiry_goes_by_the_doors_clock(changes, store):
    enrol(changes, "Guest", valid_until="2100-01-01")
    assert not store.people.get("Guest").person.expired
    store.clock.set(store.clock.now().replace(year=2101, day=1))
    assert store.people.get("Guest").person.expired
