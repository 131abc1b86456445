"""The door's rules, through the real daemon."""

import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from appliance.access.cards import card_of
from appliance.access.records import EventKind
from appliance.access.terms import Terms
from appliance.config.editing import settings_in
from appliance.keys.folder import Keys
from appliance.protocol.arrays import pack_scan
from appliance.protocol.connection import RequestRefused
from appliance.sim.frames import frame_of, fresh
from appliance.sim.heads import head
from appliance.sim.panel import SimulatedPanel
from appliance.sim.scanner import Visit, scan_head
from appliance.sim.shapes import joined
from appliance.store.database import open_store
from tests.scenes import with_vertices
from tests.site import ADA, BO, CY, STRANGER, junk, wait_until

PROFILES = Path(__file__).parents[2] / "firmware-config/profiles"


def test_hours_holidays_and_dates_are_in_the_sites_zone(staffed):
    staffed.configure(time_zone="America/New_York")
    staffed.operator.timetable({"Nights": ("mon-fri 22:00-06:00",)}, {"2027-03-16": True})
    staffed.enrol("Cy", CY, groups=("nights",), valid_from="2027-03-12", valid_until="2027-03-17")
    expected = {
        "2027-03-12 04:00Z": "not_yet_valid",
        "2027-03-13 02:30Z": "outside_hours",
        "2027-03-13 10:30Z": "granted",  # Friday's night, on Saturday
        "2027-03-16 02:30Z": "granted",  # in summer time by now
        "2027-03-17 02:30Z": "outside_hours",  # the holiday
        "2027-03-18 03:30Z": "granted",
        "2027-03-18 04:00Z": "expired",
    }
    for now, reason in expected.items():
        staffed.operator.set_clock(now)
        assert (now, staffed.outcome(CY)) == (now, reason)


def test_someone_suspended_or_in_no_group_is_denied_by_name(staffed):
    staffed.enrol("Cy", CY, suspended=True)
    assert staffed.outcome(CY) == "suspended"
    staffed.operator.change("Cy", Terms(suspended=False, groups=()))
    assert staffed.outcome(CY) == "no_group"
    assert staffed.new_events()[-1] == ("denied", "Cy", "no_group")


def test_an_untrusted_clock_stops_all_that_depends_on_it_until_it_is_set(make_site):
    site = make_site(free_passage=["always"])
    with open_store(site.config) as store:
        store.clock.set(datetime(2099, 1, 1, tzinfo=UTC))
        store.log.add(EventKind.STOPPED)
        store.clock.set(None)
    site.start_with_worker_stopped()
    site.enrol("Di", None, badge="1", pin="1234", valid_until="2999-01-01")
    site.enrol("Ed", None, badge="2", pin="1234")
    assert site.kiosk.enter("1", "1234").reason == "clock_untrusted"
    assert "clock: it is before the last event" in site.run("status").stdout
    assert site.board.next_command().on is False
    assert site.kiosk.enter("2", "1234").granted
    site.expect_pulse()

    assert site.run("clock", "set").exit_code == 0
    assert site.board.next_command().on
    assert site.operator.status().door.cause == "free_passage"
    assert site.kiosk.enter("1", "1234").granted
    assert "clock" not in site.operator.status().warnings


@pytest.mark.parametrize(
    ("mode", "bare", "badge", "pin"),
    [
        ("face", "granted", "granted", "granted"),
        ("badge_face", "badge_needed", "granted", "badge_needed"),
        ("face_pin", "pin_needed", "pin_needed", "granted"),
    ],
)
def test_each_mode_asks_for_its_own(staffed, mode, bare, badge, pin):
    staffed.configure(mode=mode)
    staffed.enrol("Cy", CY, badge="3", pin="1234")
    assert staffed.outcome(CY) == bare
    assert (next(staffed.operator.newest()).score is None) == (bare != "granted")
    assert [staffed.outcome(CY, badge="3"), staffed.outcome(CY, pin="1234")] == [badge, pin]
    assert staffed.outcome(CY, "3", "9999") == "wrong_pin"
    assert staffed.outcome(STRANGER, "3", "1234") == "no_match"
    assert staffed.outcome(ADA, "007", "1234") == "wrong_pin"
    assert staffed.kiosk.enter("3", "1234", timeout_s=0.1).reason == "timed_out"

    staffed.enrol("Di", None, badge="4", pin="4321")
    refused = [staffed.kiosk.enter(*shown).reason for shown in (["4"], ["4", "1234"], ["5", "4321"])]
    assert refused == ["pin_needed", "wrong_pin", "unknown_badge"]
    assert staffed.outcome(ADA, "4", "4321") == "no_face_enrolled"
    assert staffed.kiosk.enter("4", "4321").person == "Di"
    staffed.expect_pulse()


def test_twins_both_need_a_badge(staffed, file):
    def enrol_twin(*options):
        return staffed.run("enrol", "Twin", file(frame_of(CY, 2)), "--consent", "x", *options).exit_code

    staffed.enrol("Cy", CY, badge="3")
    assert [enrol_twin("--badge", "4"), enrol_twin("--lookalike")] == [1, 2]
    assert staffed.outcome(CY) == "granted"
    assert enrol_twin("--lookalike", "--badge", "4") == 0
    assert [staffed.outcome(CY, badge) for badge in (None, "3", "4")] == ["ambiguous", "granted", "granted"]
    assert [person for _, person, _ in staffed.new_events()[-2:]] == ["Cy", "Twin"]
    staffed.operator.remove("Twin")
    assert staffed.outcome(CY) == "badge_needed"


def test_a_duress_pin_raises_its_alarm_even_if_the_door_stays_locked(staffed):
    staffed.configure(mode="face_pin")
    staffed.enrol("Cy", CY, pin="1234", duress_pin="4321", suspended=True)
    assert staffed.outcome(CY, pin="4321") == "suspended"
    assert staffed.new_events()[-2:] == [("duress", "Cy", None), ("denied", "Cy", "suspended")]


def test_failures_shut_out_the_claimed_person_alone_and_unusable_scans_do_not_count(staffed):
    staffed.configure(max_failures=2, back_off_s=900)
    staffed.enrol("Cy", CY, badge="3")
    for _ in range(2):
        assert [staffed.present(junk(), "3").reason for _ in range(2)] == ["no_face"] * 2
        assert [staffed.outcome(seed, "3") for seed in (STRANGER, CY)] == ["no_match", "granted"]
    assert [staffed.outcome(seed, "3") for seed in (BO, BO, CY)] == ["no_match", "no_match", "backed_off"]
    assert staffed.outcome(ADA, "007") == "granted"


def test_failures_with_no_claim_shut_nobody_out(staffed):
    staffed.configure(max_failures=1, back_off_s=900)
    assert [staffed.outcome(seed) for seed in (STRANGER, STRANGER, ADA)] == [
        "no_match",
        "no_match",
        "granted",
    ]


def test_a_face_alone_buys_no_more_guesses_at_a_pin(staffed):
    staffed.configure(mode="face_pin", max_failures=2, back_off_s=900)
    staffed.enrol("Cy", CY, pin="1234")
    assert staffed.outcome(CY, pin="0000") == "wrong_pin"
    with staffed.claiming("Cy") as answer:
        staffed.present(frame_of(CY))
        assert answer().answer == "yes"
    assert [staffed.outcome(CY, pin=pin) for pin in ("0001", "1234")] == ["wrong_pin", "backed_off"]


def test_a_trial_logs_unlocks_nothing_and_counts_a_match_as_a_success(staffed):
    staffed.configure(trial=True, max_failures=2, back_off_s=900)
    staffed.enrol("Cy", CY, badge="3")
    assert [staffed.outcome(seed, "3") for seed in (BO, CY, BO, CY)] == ["no_match", "trial"] * 2
    assert staffed.new_events()[-1] == ("denied", "Cy", "trial")
    assert "trial" in staffed.operator.status().warnings


def test_passers_by_are_neither_matched_nor_counted(staffed):
    def at(seed, x_mm=0, z_mm=-500, yaw_deg=0):
        visit = Visit((yaw_deg, 0, 0), tip_mm=(0, 0, z_mm))
        scan = scan_head(head(seed), np.random.default_rng([seed, x_mm, yaw_deg]), visit=visit)
        return with_vertices(scan, np.add(scan.vertices, (x_mm, 0, 0)))

    staffed.configure(zone_min_mm=[-150, -300, -700], zone_max_mm=[150, 300, -300], max_turn_deg=18)
    staffed.new_events()
    for scan in (at(ADA, z_mm=-900), at(ADA, x_mm=155), at(ADA, yaw_deg=28)):
        assert staffed.present(pack_scan(scan)).reason == "passing_by"
    assert staffed.new_events() == []
    assert staffed.present(pack_scan(joined(at(STRANGER), at(ADA, x_mm=300)))).reason == "no_match"
    assert staffed.present(pack_scan(joined(at(BO), at(ADA, x_mm=300)))).person == "Bo"
    staffed.expect_pulse()


@pytest.mark.parametrize("profile", [None, "scanner-depth-camera", "scanner-stereo"])
@pytest.mark.parametrize("axes", [(1, 1, 1), (1, -1, -1)], ids=["along -z", "along +z"])
def test_a_far_face_is_passing_by_whichever_way_the_scanner_looks(staffed, profile, axes):
    def reason(z_mm, yaw_deg):
        scan = scan_head(
            head(ADA), np.random.default_rng(0), visit=Visit((yaw_deg, 0, 0), tip_mm=(0, 0, z_mm))
        )
        return staffed.present(fresh(with_vertices(scan, scan.vertices * axes))).reason

    if profile:
        staffed.configure(**settings_in([PROFILES / f"{profile}.toml"]) | {"attempt.max_age_s": 10})
        assert reason(-1300, 0) == "passing_by"
    assert [reason(-2000, 30), reason(-1550, 0), reason(-600, 0)] == ["passing_by", "passing_by", "granted"]
    staffed.expect_pulse()


def test_status_and_doctor_tell_when_every_face_is_passing_by(staffed):
    staffed.configure(zone_min_mm=[-300, -450, 200], zone_max_mm=[300, 450, 900])
    assert [staffed.outcome(ADA) for _ in range(3)] == ["passing_by"] * 3
    assert "scanner.zone_min_mm" in staffed.operator.status().warnings["passing_by"]
    checks = {each["check"]: each["state"] for each in staffed.run("doctor", "--json").records}
    assert checks["scanner"] == "failed"
    staffed.configure(zone_min_mm=None, zone_max_mm=None)
    assert "passing_by" not in staffed.operator.status().warnings


def test_waiting_outside_the_zone_uses_up_none_of_the_attempts_time(staffed):
    far = scan_head(head(ADA), np.random.default_rng(0), visit=Visit(tip_mm=(0, 0, -1500)))
    staffed.configure(zone_min_mm=[-500, -500, -1000], zone_max_mm=[500, 500, 0], timeout_s=2)
    near = frame_of(ADA)
    with staffed.scanner.attempt() as attempt:
        begun_s = time.monotonic()
        while (now_s := time.monotonic()) < begun_s + 2.2:
            attempt.send(pack_scan(with_vertices(far, far.vertices + now_s - begun_s)), now_s)
            assert attempt.decision().reason == "passing_by"
        attempt.send(near, time.monotonic())
        assert attempt.decision().granted
    staffed.expect_pulse()


def test_a_panel_gets_the_badge_of_whoever_is_granted_and_nothing_else(make_site, tmp_path):
    site = make_site(driver="none", **{"osdp.port": str(tmp_path / "osdp")})
    with closing(SimulatedPanel(tmp_path / "osdp", Keys(site.config.store.keys).read("osdp"))) as panel:
        site.start(until="started")
        site.enrol("Ada", ADA, badge="12:3456")
        with pytest.raises(RequestRefused, match="leading zeros"):
            site.enrol("Bo", BO, badge="007")
        site.enrol("Bo", BO)
        wait_until(lambda: site.operator.status().ready)
        reasons = [site.present(frame_of(seed)).reason for seed in (STRANGER, BO, ADA)]
        assert reasons == ["no_match", "no_badge", "granted"]
        assert panel.take_cards() == [(card_of("12:3456", 26), 26)]
        assert site.run("door", "unlock").exit_code == 2
    wait_until(lambda: "panel_fault" in site.operator.status().faults)
    assert site.present(frame_of(ADA)).reason == "panel_fault"
