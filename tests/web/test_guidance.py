"""What a depth camera's reports do to the kiosk screen and the console."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from playwright.sync_api import expect

from appliance.access.entry.hints import Hint
from appliance.access.records import DoorMode
from appliance.camera.sender import DepthSender
from appliance.protocol.connection import connect
from appliance.protocol.messages import Camera, CameraReport, Reported
from tests.camera.live_door import play, turning
from tests.site import ADA, CY
from tests.web.test_console import go, press, says, sign_in
from tests.web.test_kiosk import shows

WORKING = (Camera("porch"),)


@contextmanager
def reporting(site, report):
    """As a camera's program does, until it falls silent."""
    stop = Event()

    def repeat():
        with connect(site.config.sockets.scanner, 30) as line:
            while not stop.wait(0.1):
                line.send(report)
                line.receive(Reported)

    with ThreadPoolExecutor() as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeating.result()


def test_a_hint_gives_way_to_a_welcome_and_a_warning_and_goes_with_the_camera(staffed, page, address):
    with reporting(staffed, CameraReport(WORKING, Hint.CLOSER)):
        page.goto(address)
        shows(page, "Come closer", "face")
        assert staffed.outcome(ADA) == "granted"
        shows(page, "Welcome", "yes")
        expect(page.locator("#advice")).to_have_text("Ada")
        staffed.operator.set_mode(DoorMode.LOCKDOWN)
        shows(page, "Lockdown", "lockdown")
        expect(page.locator("#advice")).to_have_text("Nobody may enter.")
        staffed.operator.set_mode(DoorMode.NORMAL)
        shows(page, "Come closer", "face")
    shows(page, "Look at the scanner", "face")
    shows(page, "Out of order", "fault")


def test_a_hint_goes_under_a_request_for_a_badge_or_a_pin(staffed, page, address):
    staffed.enrol("Di", None, badge="0042", pin="2468")
    staffed.configure(mode="badge_face")
    page.goto(address)
    with reporting(staffed, CameraReport(WORKING, Hint.STEP_BACK)):
        expect(page.locator("#advice")).to_have_text("Step back a little.")
        shows(page, "Show your badge", "badge")
        page.keyboard.type("7\n")
        shows(page, "Step back a little", "face")
        page.keyboard.type("0042\n")
        shows(page, "Enter your PIN", "pin")
        expect(page.locator("#advice")).to_contain_text("A badge has been read")


def test_the_screen_is_out_of_order_only_when_no_camera_works(staffed, page, address):
    page.goto(address)
    with reporting(staffed, CameraReport((Camera("porch", "frozen"),))):
        shows(page, "Out of order", "fault")
    with reporting(staffed, CameraReport((Camera("porch", "<b>frozen</b>"), Camera("hall")), Hint.LOOK_HERE)):
        shows(page, "Look here", "face")
        sign_in(page, address)
        says(page, "Camera fault: porch: <b>frozen</b>")


def test_the_screen_and_the_console_follow_a_turn_of_the_head(staffed, page, address):
    screen, frames, stop = page.context.new_page(), turning(CY), Event()
    screen.goto(address)
    sign_in(page, address)
    go(page, "Enrol")
    page.get_by_label("They consent").check()
    press(page, "Take a scan")
    says(page, "Waiting for the scanner")
    with ThreadPoolExecutor() as pool, DepthSender(staffed.scanner) as sender:
        playing = pool.submit(play, sender, 600, lambda _: stop.is_set(), only=frames)
        try:
            shows(screen, "Turn your head slowly", "turn")
            says(page, "They are asked to turn their head slowly: ")
            expect(screen.locator("progress")).to_be_visible()
            expect(screen.locator("progress")).not_to_have_js_property("value", 0)
            shows(screen, "Your scan is done", "face")
            expect(page.locator("figure")).to_have_count(1)
            shows(screen, "Look at the scanner", "face")
            expect(screen.locator("progress")).to_be_hidden()
        finally:
            stop.set()
        playing.result()
