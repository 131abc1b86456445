import time

import pytest
from playwright.sync_api import expect

from appliance.access.records import DoorMode
from appliance.access.terms import Terms
from appliance.config.editing import change_config
from appliance.sim.frames import frame_of
from appliance.web.server import serving
from tests.site import ADA, BO, CY, STRANGER, junk, wait_until


def shows(page, title, look):
    expect(page.locator("#title")).to_have_text(title)
    expect(page.locator(f"path.{look}")).to_be_visible()


def test_welcome_refusal_instruction_and_lockdown(staffed, page, address):
    name = "<img src=x onerror=alert(1)> & Cy"
    staffed.enrol(name, CY)
    page.goto(address)
    shows(page, "Look at the scanner", "face")
    assert staffed.outcome(CY) == "granted"
    shows(page, "Welcome", "yes")
    expect(page.locator("#advice")).to_have_text(name)
    shows(page, "Look at the scanner", "face")
    assert "Cy" not in page.content()

    staffed.present(frame_of(STRANGER))
    shows(page, "You were not recognised", "no")
    with staffed.scanner.attempt() as attempt:
        attempt.send(junk(), time.monotonic())
        shows(page, "Stand in front of the scanner and look at it", "hint")
        attempt.send(junk(), time.monotonic(), last=True)
        assert [attempt.decision().over for _ in range(2)] == [False, True]
    staffed.operator.set_mode(DoorMode.LOCKDOWN)
    shows(page, "Lockdown", "lockdown")


def test_a_badge_and_a_pin_with_no_face_and_duress_does_not_show(staffed, page, address):
    staffed.enrol("Di", None, badge="0042", pin="2468", duress_pin="1357")
    page.goto(address)
    shows(page, "Look at the scanner", "face")
    page.keyboard.type("0042\n")
    shows(page, "Enter your PIN", "pin")
    for pin, title, look in (("9999", "That is not your PIN", "no"), ("1357", "Welcome", "yes")):
        for key in ("5", "Back", *pin):
            page.get_by_role("button", name=key, exact=True).click()
        expect(page.locator("#digits")).to_have_text("●●●●")
        page.get_by_role("button", name="OK").click()
        shows(page, title, look)
    staffed.expect_pulse()
    assert "duress" not in page.content().lower()


def test_a_badge_joins_the_next_face(staffed, page, address):
    staffed.configure(mode="badge_face")
    page.goto(address)
    shows(page, "Show your badge", "badge")
    page.keyboard.type("7\n")
    while (reason := staffed.outcome(BO)) in ("badge_needed", "before_claim"):
        page.wait_for_timeout(50)
    assert reason == "granted"
    expect(page.locator("#advice")).to_have_text("Bo")


def test_a_reader_is_told_from_a_hand_on_a_keypad(staffed, page, address):
    staffed.enrol("Di", None, badge="1004", pin="2468")
    page.goto(address)
    for keys, delay_ms, title, look in (
        ("9999\n", 0, "That badge is not known here", "no"),
        ("2468\n", 150, "Welcome", "yes"),
    ):
        page.keyboard.type("1004\n")
        shows(page, "Enter your PIN", "pin")
        page.keyboard.type(keys, delay=delay_ms)
        shows(page, title, look)
    staffed.expect_pulse()


def test_it_recovers_when_the_daemon_restarts(site, page):
    site.enrol("Ada", ADA)
    with serving(site.config_path, port=0) as (address,):
        page.goto(address)
        site.stop()
        shows(page, "Out of order", "fault")
        site.start()
        shows(page, "Look at the scanner", "face")
        assert site.present(frame_of(ADA)).granted
        shows(page, "Welcome", "yes")


def tap(page, *keys):
    for key in keys:
        page.get_by_role("button", name=key, exact=True).click()


def show_badge(page, badge):
    page.keyboard.type(f"{badge}\n")
    expect(page.locator("#advice")).to_contain_text("A badge has been read")


@pytest.mark.parametrize("how", ["cancel", "leave", "someone else steps up"])
def test_a_badge_is_shown_while_it_counts_and_ends_with_its_owners_visit(staffed, page, address, how):
    staffed.configure(mode="badge_face")
    page.goto(address)
    show_badge(page, "007")
    with staffed.scanner.attempt() as attempt:
        attempt.send(junk(), time.monotonic())
        assert attempt.decision().reason == "no_face"
        shows(page, "Stand in front of the scanner and look at it", "hint")
        expect(page.locator("#advice")).to_contain_text("A badge has been read")
        if how == "cancel":
            tap(page, "Cancel")
            shows(page, "Show your badge", "badge")
        elif how == "leave":
            attempt.end()
    assert staffed.outcome(BO) == "badge_needed"
    assert ("denied", "Ada", "no_match") not in staffed.new_events()
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()


def test_digits_are_soon_forgotten_and_the_next_persons_duress_pin_is_heard(staffed, page, address):
    staffed.configure(mode="face_pin")
    staffed.operator.change("Ada", Terms(pin="1111"))
    staffed.operator.change("Bo", Terms(pin="2222", duress_pin="3333"))
    page.goto(address)
    tap(page, *"1111")
    expect(page.locator("#digits")).to_have_text("●●●●")
    expect(page.locator("#digits")).to_have_text("", timeout=8000)
    tap(page, "OK")
    assert staffed.outcome(ADA) == "pin_needed"

    page.keyboard.type("007\n")  # Ada's, who then walks off
    expect(page.locator("#advice")).to_contain_text("If it is not yours, cancel")
    tap(page, *"3333", "OK")
    shows(page, "Look at the scanner", "face")
    assert staffed.outcome(BO) == "granted"
    assert staffed.new_events()[-2:] == [("duress", "Bo", None), ("granted", "Bo", "granted")]


@pytest.mark.parametrize("pin", ["", "1111"])
def test_a_badge_that_was_left_behind_bars_nobody_where_none_is_needed(staffed, page, address, pin):
    staffed.configure(max_failures=1, back_off_s=900)
    page.goto(address)
    show_badge(page, "007")
    if pin:
        tap(page, "PIN", *pin, "OK")
        expect(page.locator("#keypad")).to_be_hidden()
    assert staffed.outcome(BO) == "granted"
    expect(page.locator("#advice")).to_have_text("Bo")
    assert staffed.outcome(ADA, badge="007") == "granted"


@pytest.mark.parametrize("mode", ["face", "badge_face"])
def test_a_duress_pin_can_be_given_where_no_pin_is_asked_for(staffed, page, address, mode):
    staffed.configure(mode=mode)
    staffed.operator.change("Bo", Terms(pin="2222", duress_pin="3333"))
    page.goto(address)
    tap(page, "PIN", *"3333", "OK")
    if mode == "badge_face":
        shows(page, "Now show your badge", "badge")
        show_badge(page, "7")
    shows(page, "Look at the scanner", "face")
    assert staffed.outcome(BO) == "granted"
    assert ("duress", "Bo", None) in staffed.new_events()


def test_a_warning_is_never_hidden_by_a_badge_or_the_keypad(staffed, page, address):
    page.goto(address)
    show_badge(page, "007")
    staffed.operator.set_mode(DoorMode.LOCKDOWN)
    shows(page, "Lockdown", "lockdown")
    tap(page, "PIN", "1")
    expect(page.locator("#digits")).to_have_text("●")
    assert page.locator("#title").text_content() == "Lockdown"
    staffed.operator.set_mode(DoorMode.NORMAL)
    staffed.board.close()
    shows(page, "Out of order", "fault")
    staffed.board.take_commands()


def test_an_earlier_attempt_that_times_out_leaves_a_welcome_alone(staffed):
    staffed.configure(timeout_s=2)
    with staffed.scanner.attempt() as earlier:
        earlier.send(frame_of(STRANGER), time.monotonic())
        assert not earlier.decision().over
        assert staffed.outcome(ADA) == "granted"
        wait_until(lambda: ("denied", None, "no_match") in staffed.new_events())
    assert staffed.kiosk.screen().screen.sign != "no"


def test_the_screen_follows_the_daemon_and_not_the_config_file(staffed, page, address):
    change_config(staffed.config_path, {"door.mode": "badge_face"})
    page.goto(address)
    shows(page, "Look at the scanner", "face")
    staffed.operator.reload()
    shows(page, "Show your badge", "badge")


def test_a_refusal_says_the_next_step_and_a_verification_is_no_welcome(staffed, page, address):
    staffed.configure(mode="badge_face", max_failures=1, back_off_s=600)
    page.goto(address)
    show_badge(page, "007")
    assert staffed.outcome(STRANGER) == "no_match"
    expect(page.locator("#advice")).to_contain_text("Show your badge again")
    page.keyboard.type("007\n")
    expect(page.locator("#advice")).to_have_text("Wait 10 more minutes.")
    with staffed.claiming("Bo") as answer:
        staffed.present(frame_of(BO))
        assert answer().answer == "yes"
    shows(page, "Thank you", "face")
