import re
import socket
import ssl
import subprocess
import sys
import urllib.request

from playwright.sync_api import expect

from appliance.scan.files import write_ply
from appliance.sim.frames import frame_of, scan_of
from appliance.web.server import serving
from appliance.web.sessions import WRONG_PASSWORDS
from tests.site import ADA, CY, STRANGER, facelatch, wait_until
from tests.web.pages import go, press, says, sign_in

NAME = '<b>Cy</b> "O\'Neil" & ?#/'


def test_the_door_is_worked_and_watched_and_a_denial_is_explained(staffed, page, address):
    sign_in(page, address)
    press(page, "Unlock once")
    staffed.expect_pulse()
    press(page, "Lockdown")
    expect(page.locator(".tile.bad")).to_contain_text("Lockdown")
    assert staffed.outcome(ADA) == "lockdown"
    page.get_by_text("Why?").first.click()
    expect(page.get_by_text("The door knew Ada, but it was in lockdown.")).to_be_visible()
    press(page, "Back to normal")
    says(page, "back to normal")
    assert staffed.outcome(ADA) == "granted"

    go(page, "Log")
    page.get_by_label("Event").select_option("mode_set")
    press(page, "Search")
    expect(page.locator("tbody tr").first).to_contain_text("normal by olga (console)", use_inner_text=True)
    expect(page.locator("tbody")).not_to_contain_text("granted")


def test_a_person_from_guided_enrolment_to_removal(staffed, page, address, tmp_path):
    sign_in(page, address)
    go(page, "Hours")
    page.get_by_label("New group").fill("Nights")
    page.get_by_label("Its hours").fill("weekdays")
    press(page, "Add group")
    says(page, "Those are not hours")
    page.get_by_label("Its hours").fill("daily\nholiday")
    press(page, "Add group")
    says(page, "Nights was saved")
    page.get_by_label("Holiday", exact=True).fill("2031-12-25")
    press(page, "Add holiday")
    says(page, "Thu 2031-12-25")

    go(page, "Enrol")
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Badge").fill("007")
    expect(page.locator("input:checked")).to_have_count(0)  # neither consent nor all hours
    press(page, "Take a scan")
    says(page, "Record their consent first")
    page.get_by_label("Reference").fill("form 3")
    page.get_by_label("They consent").check()
    press(page, "Take a scan")
    while not page.locator("figure").count():  # a frame from just before the capture began is not taken
        staffed.present(frame_of(CY, visit=0))
        page.wait_for_timeout(200)
    expect(page.locator("figure")).to_have_count(1)
    (tmp_path / "bad.ply").write_text("no mesh")
    for name, seed in (("cy.ply", CY), ("other.ply", STRANGER)):
        write_ply(tmp_path / name, scan_of(seed).vertices, scan_of(seed).faces)
    page.locator("#files").set_input_files([tmp_path / name for name in ("bad.ply", "cy.ply", "other.ply")])
    expect(page.locator("figure")).to_have_count(3)
    says(page, "bad.ply: ")
    assert len(staffed.operator.people()) == 2

    page.get_by_label("They consent").uncheck()
    press(page, "Confirm and save")
    says(page, "No face is kept without consent")
    page.get_by_label("They consent").check()
    press(page, "Confirm and save")
    says(page, "Tick at least one group")
    page.get_by_label("Nights").check()
    press(page, "Confirm and save")
    says(page, "That badge belongs to someone else")
    page.get_by_label("Badge").fill("0099")
    press(page, "Confirm and save")
    says(page, "do not show the same face")
    page.get_by_role("button", name="Discard").last.click()
    press(page, "Confirm and save")
    expect(page.locator("h1")).to_have_text(NAME)
    (person,) = staffed.operator.people(NAME)
    assert (person.scans, person.badge, person.groups, person.consent) == (
        2,
        "0099",
        ("Nights",),
        "form 3",
    )
    assert staffed.outcome(CY) == "granted"

    press(page, "Suspend")
    says(page, "Suspended.")
    assert staffed.outcome(CY) == "suspended"
    page.get_by_label("PIN", exact=True).fill("2468")
    press(page, "Save")
    says(page, "Saved.")
    press(page, "Withdraw consent")
    says(page, "They use their badge and PIN")
    go(page, "People")
    page.get_by_label("Search").fill("o'neil")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    go(page, NAME)
    press(page, "Remove")
    says(page, "was removed")
    assert len(staffed.operator.people()) == 2


def test_a_face_that_changes_is_followed_shown_and_replaced_only_when_confirmed(
    staffed, page, address, tmp_path
):
    staffed.configure(learn_from_entries=True)
    sign_in(page, address)
    go(page, "People")
    go(page, "Ada")
    page.get_by_label("Agrees that a few scans").check()
    press(page, "Save")
    says(page, "Saved.")
    wait_until(lambda: staffed.outcome(ADA) and staffed.operator.people("Ada")[0].kept_entries)
    while not staffed.operator.people("Ada")[0].scans_due:
        staffed.outcome(STRANGER, badge="007")
    go(page, "People")
    go(page, "Due for new scans: 1")
    expect(page.locator("tbody tr")).to_have_count(1)
    go(page, "Ada")
    says(page, "They are often refused")
    go(page, "Scans kept from their entries: 1")
    assert page.locator("figure img").evaluate("img => img.decode().then(() => img.naturalWidth)") > 100
    press(page, "Forget")
    says(page, "None is kept.")

    go(page, "Ada")
    go(page, "Take new scans")
    page.get_by_label("They consent").check()
    write_ply(tmp_path / "new.ply", scan_of(CY).vertices, scan_of(CY).faces)
    page.locator("#files").set_input_files(tmp_path / "new.ply")
    expect(page.locator("figure")).to_have_count(1)
    press(page, "Confirm and save")
    says(page, "The new scans did not match")
    assert staffed.outcome(CY) == "no_match"
    page.get_by_label("I have checked that this is Ada").check()
    press(page, "Confirm and save")
    says(page, "Ada was enrolled.")
    assert staffed.outcome(CY) == "granted"


def test_a_site_with_one_group_needs_no_choice_and_far_dates_are_shown(staffed, page, address):
    staffed.configure(time_zone="Pacific/Kiritimati")
    sign_in(page, address)
    go(page, "Enrol")
    page.get_by_label("Name").fill("Di")
    page.get_by_label("Badge").fill("\uff15\uff10")
    page.get_by_label("PIN", exact=True).fill("\uff11\uff12\uff13\uff14")
    page.get_by_label("Access ends").fill("9999-12-31T23:59")
    press(page, "Confirm and save")
    expect(page.get_by_label("Access ends")).to_have_value("9999-12-31T23:00")
    go(page, "People")
    says(page, "9999-12-31")
    assert staffed.kiosk.enter("50", "1234").granted
    staffed.expect_pulse()


def test_a_form_changes_only_what_was_changed_in_it_and_loses_nothing(staffed, page, address):
    staffed.enrol("Di", None, badge="4", pin="1234", duress_pin="4321", valid_until="2227-01-01")
    assert staffed.kiosk.enter("4", "4321").granted
    staffed.expect_pulse()
    for _ in range(10):
        staffed.kiosk.enter("nobody's")
    sign_in(page, address)
    says(page, "Duress PIN: Di")
    page.goto(f"{address}/console/people/3")
    staffed.run("change", "Di", "--clear", "groups", "--until", "2020-01-01")
    page.get_by_label("PIN", exact=True).fill("5555")
    page.get_by_label("Badge").fill("007")
    press(page, "Save")
    says(page, "Someone else has changed this person")
    press(page, "Save")
    says(page, "belongs to someone else")
    page.get_by_label("Badge").fill("5")
    press(page, "Save")
    says(page, "Saved.")
    expect(page.locator("h1")).to_contain_text("expired")
    assert [staffed.kiosk.enter("5", pin).reason for pin in ("1234", "5555")] == ["wrong_pin", "no_group"]

    go(page, "Hours")
    page.get_by_label("New group").fill("All-Hours")
    page.get_by_label("Its hours").fill("mon")
    press(page, "Add group")
    says(page, "a group of that name already")
    assert staffed.operator.timetable().groups["all-hours"] == ("always",)


def test_a_stale_page_takes_access_away_but_gives_none_and_never_acts_on_a_namesake(staffed, page, address):
    staffed.enrol("Di", None, badge="4", pin="1234", suspended=True)
    sign_in(page, address)
    page.goto(f"{address}/console/people/3")
    staffed.run("change", "Di", "--suspend")
    press(page, "End suspension")
    says(page, "Someone else has changed this person")
    staffed.operator.remove("Di")
    staffed.enrol("Di", None, badge="4", pin="1234")
    press(page, "Remove")
    says(page, "That person has been removed")
    go(page, "People")
    go(page, "Di")
    staffed.run("change", "Di", "--long-unlock")
    press(page, "Suspend")
    expect(page.locator("h1")).to_contain_text("suspended")


def test_nothing_is_done_without_a_login_a_token_and_our_own_origin(staffed, page, address):
    unlock = f"{address}/console/door/unlock"
    for path in ("/", "/people", "/log", "/live", "/enrol", "/hours"):
        assert page.request.get(f"{address}/console{path}").url.endswith("/sign-in")
    assert page.request.post(unlock).url.endswith("/sign-in")
    sign_in(page, address)
    token = {"csrf": page.locator("[name=csrf]").first.input_value()}
    assert page.request.post(unlock, form={"csrf": "é"}).status == 403
    assert page.request.post(unlock, form=token, headers={"Origin": "http://127.0.0.1:1"}).status == 403
    assert page.request.get(address, headers={"Host": "rebound.invalid"}).status == 400
    assert page.request.post(f"{address}/input", form={"badge": "7"}).status == 415
    staffed.expect_no_command()

    assert facelatch("--config", staffed.config_path, "login", "set", "olga", input="short\n").exit_code == 2
    assert (
        facelatch(
            "--config", staffed.config_path, "login", "set", "olga", input="another password\n"
        ).exit_code
        == 0
    )
    assert page.request.post(unlock, form=token).url.endswith("/sign-in")
    assert [staffed.run("login", "list").stdout, staffed.run("login", "remove", "Olga").exit_code] == [
        "olga  admin\n",
        0,
    ]
    page.goto(f"{address}/console/")
    says(page, "There is no login yet")


def test_guessing_is_stopped(page, address):
    for _ in range(WRONG_PASSWORDS.amount):
        sign_in(page, address, password="a wrong password")
        says(page, "do not match")
    sign_in(page, address)
    says(page, "Too many tries")


def test_other_computers_get_the_console_over_tls_and_no_kiosk(make_site, page):
    with socket.create_server(("127.0.0.1", 0)) as free:
        site = make_site(tls_listen=f"127.0.0.1:{free.getsockname()[1]}")
    (made,) = site.run("certificate", "127.0.0.1", "door.example", "--json").records
    facelatch("--config", site.config_path, "login", "set", "olga", input="a long password\n")
    with serving(site.config_path, port=0) as (local, secure):
        assert local.startswith("http://127.0.0.1:")
        trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=made["certificate"]))
        with urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting).open(
            made["address"]
        ) as reply:
            assert reply.url.endswith("/console/sign-in")
        sign_in(page, secure)
        says(page, "The door's daemon is not answering")
        assert page.request.get(f"{secure}/screen").status == 404


def test_the_demo_can_be_clicked_through(page):
    with subprocess.Popen(
        [sys.executable, "-m", "appliance", "demo", "--web"], stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            said = next(
                filter(None, (re.search(r"Open (\S+)/demo .* with (\S+)\.", line) for line in demo.stderr))
            )
            page.goto(f"{said[1]}/demo")
            screen = page.frame_locator("iframe").locator("main")
            expect(screen).to_contain_text("Look at the scanner")
            for visitor, words in (
                ("Bashir", "Bashir"),
                ("A photograph", "flat"),
                ("Ada, looking away", "turned"),
            ):
                press(page, visitor)
                expect(screen).to_contain_text(words)
            expect(screen).to_contain_text("Look at the scanner")
            press(page, "Chloé walks up")
            for words in ("Come closer", "Chloé"):
                expect(screen).to_contain_text(words)
            sign_in(page, said[1], "demo", said[2])
            says(page, "4 enrolled")
        finally:
            demo.terminate()
    assert demo.returncode == 0
