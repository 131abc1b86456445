"""The console tells the truth, shows alarms everywhere, and loses no typed work."""

import select
import signal
import socket
import ssl
import urllib.request

from playwright.sync_api import expect

from appliance.access.records import DoorMode
from appliance.access.roles import Role
from appliance.protocol.messages import Names, SetLogin
from appliance.scan.files import write_ply
from appliance.sim.frames import scan_of
from appliance.web import sessions
from appliance.web.server import serving
from tests.site import CY
from tests.web.pages import go, press, says, sign_in

PASSWORD = "a long password"
PAGES = ("", "people", "people/3", "enrol", "roster", "hours", "log", "logins")


def raise_duress(site, name="Di"):
    site.enrol(name, None, badge="4", pin="1234", duress_pin="4321")
    site.kiosk.enter("4", "4321")
    site.expect_pulse()


def test_what_cannot_be_seen_is_not_shown(staffed, page, address):
    sign_in(page, address)
    press(page, "Lockdown")
    says(page, "The door is in lockdown.")
    staffed.operator.set_mode(DoorMode.NORMAL)
    expect(page.locator("body")).not_to_contain_text("in lockdown")
    expect(page.locator("main")).to_contain_text("Locked")
    page.route("**/live", lambda _: None)  # requests hang, as on a cut cable
    says(page, "This page cannot see the door")
    expect(page.locator("main")).not_to_contain_text("Locked")


def test_on_a_phone_an_alarm_is_on_every_page_and_nothing_moves_or_is_cut_off(staffed, page, address):
    page.set_viewport_size({"width": 390, "height": 760})
    sign_in(page, address)
    places = [each.bounding_box() for each in page.locator(".controls button").all()]
    raise_duress(staffed, "Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh")
    press(page, "Lockdown")
    says(page, "The door is in lockdown.")
    says(page, "Call security")
    assert [each.bounding_box() for each in page.locator(".controls button").all()] == places
    for path in PAGES:
        page.goto(f"{address}/console/{path}")
        expect(page.get_by_text("Duress PIN: Wolfe")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not set("`_") & set(page.locator("body").inner_text())
    press(page, "Acknowledge")
    expect(page.locator("footer")).not_to_contain_text("Duress")


def test_an_idle_screen_watches_and_acts_only_after_a_new_sign_in(staffed, page, address, monkeypatch):
    sign_in(page, address)
    says(page, "Latest events")
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "IDLE_S", 0)
        says(page, "only watches")
        raise_duress(staffed)
        says(page, "Duress PIN: Di")
        assert page.request.get(f"{address}/console/people").url.endswith("/console/")
        press(page, "Lockdown")
        says(page, "\u201cLockdown\u201d was not done")
    assert staffed.operator.status().door.mode == "normal"
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Password").press("Enter")
    says(page, "The door is in lockdown.")


def test_an_enrolment_outlasts_a_stopped_daemon_and_is_saved_once_and_whole(staffed, page, address, tmp_path):
    sign_in(page, address)
    go(page, "Enrol")
    page.get_by_label("Name").fill("Cy")
    page.get_by_label("They consent").check()
    write_ply(tmp_path / "cy.ply", scan_of(CY).vertices, scan_of(CY).faces)
    staffed.signal_worker(signal.SIGSTOP)
    page.locator("#files").set_input_files(tmp_path / "cy.ply")
    press(page, "Confirm and save")
    says(page, "scans are still arriving")
    staffed.signal_worker(signal.SIGCONT)
    expect(page.locator("figure")).to_have_count(1)
    staffed.stop()
    press(page, "Confirm and save")
    says(page, "is still here")
    staffed.start()
    page.get_by_role("button", name="Confirm and save").dblclick()
    says(page, "They can get in now.")
    says(page, "No entry is recorded")
    expect(page.locator("#messages .bad")).to_have_count(0)
    assert staffed.operator.people("Cy")[0].scans == 1
    page.go_back()
    expect(page.get_by_label("They consent")).not_to_be_checked()
    expect(page.get_by_label("Name")).to_have_value("")
    staffed.board.take_commands()


def test_edits_outlast_a_refusal_and_a_save_of_another_form(staffed, page, address):
    staffed.operator.timetable({"days": ("mon",), "nights": ("tue",)})
    staffed.enrol("Di", None, badge="4", pin="1234", needs_badge=True, suspended=True, groups=())
    sign_in(page, address)
    go(page, "Hours")
    page.get_by_label("Hours of days").fill("")
    page.get_by_label("Hours of nights").fill("wed")
    with page.expect_event("dialog"):
        page.locator("form", has_text="days").get_by_role("button", name="Save").click()
    says(page, "days was saved")
    expect(page.get_by_label("Hours of nights")).to_have_value("wed")

    page.goto(f"{address}/console/people/3")
    page.get_by_label("Remove their PINs").check()
    page.get_by_label("Has a look-alike").uncheck()
    page.get_by_label("Badge").fill("7")
    press(page, "Save")
    says(page, "belongs to someone else")
    press(page, "End suspension")
    says(page, "The suspension was ended.")
    says(page, "They cannot get in now. They are in no group")
    page.get_by_label("Badge").fill("5")
    press(page, "Save")
    says(page, "Saved.")
    (di,) = staffed.operator.people("Di")
    assert (di.badge, di.has_pin, di.needs_badge) == ("5", False, False)


def test_an_admin_makes_a_login_which_is_offered_only_what_it_may_do(staffed, page, address):
    sign_in(page, address)
    go(page, "Logins")
    page.get_by_label("New login").fill("Rita")
    page.locator("#new-login select").select_option("reception")
    page.get_by_label("Its password").fill(PASSWORD)
    press(page, "Add login")
    says(page, "rita was saved")
    press(page, "Sign out")
    sign_in(page, address, "rita")
    expect(page.locator(".controls button")).to_have_text(["Unlock once", "Lockdown"])
    staffed.operator.ask(SetLogin("rita", role=Role.AUDITOR), Names)
    press(page, "Unlock once")
    says(page, "This login may not do that")
    assert page.goto(f"{address}/console/logins").status == 403


def test_a_roster_is_uploaded_mapped_reviewed_and_applied(staffed, page, address, tmp_path):
    (path := tmp_path / "hr.csv").write_text("Staff no;Full name;Floor;Leaves\n1;Søren Dahl;2;31/12/2227\n")
    sign_in(page, address)
    go(page, "Roster")
    page.get_by_label("A CSV").set_input_files(path)
    press(page, "Review")
    for column, heading in (
        ("id", "Staff no"),
        ("name", "Full name"),
        ("until", "Leaves"),
        ("consent", "There is none"),
    ):
        page.locator(f"[name=column-{column}]").select_option(heading)
    press(page, "Review")
    says(page, "Add them, until 2227-12-31.")
    assert len(staffed.operator.people()) == 2
    press(page, "Apply")
    says(page, "What was done")
    page.goto(f"{address}/console/people?q=soren")
    expect(page.locator("tbody tr")).to_contain_text(["waits for scans"])


def test_the_log_is_counted_paged_both_ways_and_searched_by_part_of_a_name(staffed, page, address):
    for n in range(60):
        staffed.run("change", "Ada", "--badge", f"1{n}")
    sign_in(page, address)
    go(page, "Log")
    page.get_by_label("Person").fill("ad")
    press(page, "Search")
    says(page, "1 to 50 of 61 events")
    go(page, "Older")
    says(page, "51 to 61 of 61 events")
    go(page, "Newer")
    says(page, "1 to 50 of 61 events")


def test_silent_tls_clients_hold_up_nobody(make_site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    site = make_site(tls_listen=f"127.0.0.1:{address[1]}")
    (made,) = site.run("certificate", "127.0.0.1", "--json").records
    trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=made["certificate"]))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
    with serving(site.config_path, port=0):
        silent = [socket.create_connection(address) for _ in range(40)]
        silent[0].send(b"\x16")
        with opener.open(made["address"], timeout=60) as reply:
            assert reply.status == 200
        for each in silent:  # the server has not had to give up on any of them first
            with each:
                assert not select.select([each], [], [], 0)[0]


def test_a_lockdown_gets_through_a_hung_request_and_a_new_sign_in_in_another_tab(staffed, page, address):
    sign_in(page, address)
    says(page, "Latest events")
    other = page.context.new_page()
    other.goto(f"{address}/console/")
    press(other, "Sign out")
    sign_in(other, address)
    says(other, "Latest events")
    page.route("**/lockdown", lambda _: None, times=1)
    press(page, "Lockdown")
    press(page, "Lockdown")
    says(page, "The door is in lockdown.")


def test_a_page_of_new_scans_does_not_undo_a_withdrawal(staffed, page, address, tmp_path):
    sign_in(page, address)
    page.goto(f"{address}/console/enrol?id=1")
    expect(page.get_by_label("Reference")).to_have_value("on paper")
    page.get_by_label("They consent").check()
    write_ply(tmp_path / "cy.ply", scan_of(CY).vertices, scan_of(CY).faces)
    page.locator("#files").set_input_files(tmp_path / "cy.ply")
    expect(page.locator("figure")).to_have_count(1)
    staffed.operator.withdraw("Ada")
    press(page, "Confirm and save")
    says(page, "Someone else has changed this person")
    assert staffed.operator.people("Ada")[0].scans == 0
