from playwright.sync_api import expect

from appliance.protocol.messages import Names, SetLogin
from appliance.web.server import serving
from tests.site import wait_until
from tests.web.conftest import browser, page  # noqa: F401
from tests.web.pages import go, press, says, sign_in


def test_one_console_shows_and_works_every_door(make_building, page):  # noqa: F811
    building = make_building(lab={"mode": "badge_pin", "direction": "in"})
    front, lab = building.doors.values()
    front.operator.ask(SetLogin("olga", "a long password"), Names)
    front.enrol("Di", None, badge="4", pin="1234", duress_pin="4321")
    with serving(front.config_path, port=0) as (address,):
        sign_in(page, address)
        go(page, "Hours")
        page.get_by_label("lab").first.check()
        press(page, "Save")
        says(page, "all-hours was saved")
        building.wait_until_in_step()
        assert [lab.kiosk.enter("4", pin).reason for pin in (None, "4321")] == ["pin_needed", "granted"]
        says(page, "Duress PIN: Di, at lab")
        go(page, "Inside")
        says(page, "1 inside")
        go(page, "All doors")
        press(page, "Lock down all")
        wait_until(lambda: {door.operator.status().door.mode for door in (front, lab)} == {"lockdown"})
        press(page, "Unlock lab")
        says(page, "Unlocked once: lab")
        go(page, "Log")
        page.get_by_label("Door").select_option("lab")
        press(page, "Search")
        expect(page.locator("tbody")).to_contain_text("by olga (console) at front")
        lab.kill()
        says(page, "No word from lab")
