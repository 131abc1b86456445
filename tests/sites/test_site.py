import asyncio
import shutil
from contextlib import suppress

from appliance.access.records import EventFilter
from appliance.protocol.messages import Login, Names, SetLogin, SignIn
from appliance.site.broker_config import CHANGES, ENVELOPE
from appliance.site.envelopes import sealed
from appliance.site.link import FAILURES, connected
from appliance.site.membership import name_of
from appliance.site.replica import Version
from appliance.site.site_file import SiteFile
from appliance.store.database import read_store
from tests.site import ADA, BO, facelatch, has_trace, wait_until

BADGES, MANAGER = {"mode": "badge"}, {"manager": True}


def opens_everywhere(building):
    building.first.operator.timetable(doors={"all-hours": tuple(building.doors)})


def names(door):
    return [each.name for each in door.operator.people()]


def add(door, name, badge, **terms):
    return door.enrol(name, None, badge=badge, pin="1234", **terms).person


def test_one_enrolment_serves_every_door_that_a_group_names_and_erasure_reaches_the_broker(make_building):
    building = make_building(faces=True, lab={})
    front, lab = building.doors.values()
    front.enrol("Ada Byron", ADA, badge="badge-of-ada")
    front.enrol("Bo", BO)
    building.wait_until_in_step()
    assert lab.present_face(ADA) == "no_group"
    (group,) = front.run(
        "group", "set", "all-hours", "always", "--door", "Lab", "--door", "front", "--json"
    ).records
    building.wait_until_in_step()
    assert (group["doors"], lab.present_face(ADA)) == (["front", "lab"], "granted")
    assert lab.run("remove", "Bo", "--yes", "--json").records[0]["reason"] == "not_manager"

    surface = front.operator.export("Ada Byron").surfaces[0]
    assert not any(has_trace(building.data_of(), each) for each in (b"Ada Byron", b"badge-of-ada", surface))
    with read_store(front.config) as store:
        ((_, envelope, _),) = store.envelopes.of(f"person {front.operator.people('Ada Byron')[0].uid}")
    wait_until(lambda: has_trace(building.data_of(), envelope))
    wait_until(
        lambda: front.operator.count_events(EventFilter("Ada Byron", outcomes=("granted",), door="lab"))
    )
    assert front.run("withdraw", "Ada Byron", "--yes").stderr == ""
    assert lab.present_face(ADA) == "no_match"
    box = envelope[100:-100]  # without its header, which other envelopes share
    wait_until(lambda: not any(has_trace(each.config_path.parent, box) for each in (front, lab)))


def test_with_the_broker_away_access_is_only_taken_away_and_a_wiped_broker_is_refilled(make_building):
    building = make_building(BADGES, lab=BADGES)
    front, lab = building.doors.values()
    opens_everywhere(building)
    add(front, "Di", "4")
    add(front, "Ed", "5")
    building.wait_until_in_step()
    building.kill_broker()
    shutil.rmtree(building.data_of())
    assert front.run("change", "Ed", "--badge", "6", "--json").records[0]["reason"] == "broker_away"
    assert "not yet confirmed by lab" in front.run("change", "Di", "--suspend").stderr
    assert [door.kiosk.enter("4").reason for door in (front, lab)] == ["suspended", "granted"]
    assert "broker is away" in wait_until(lambda: lab.operator.status().warnings.get("site"))
    assert front.run("door", "lockdown", "--all").exit_code == 1

    lab.kill()
    building.start_broker()
    building.wait_until_in_step({"front": front})
    wait_until(lambda: front.run("change", "Ed", "--badge", "6").exit_code == 0)
    lab.start_with_worker_stopped()
    assert wait_until(lambda: {lab.kiosk.enter("4").reason} - {"not_ready", "site_fault"}) == {"suspended"}
    wait_until(lambda: lab.operator.status().door.mode == "lockdown")
    building.wait_until_in_step()
    assert front.run("door", "normal", "--door", "lab", "--json").records[0]["mode"] == "normal"
    assert lab.kiosk.enter("6").granted
    wait_until(lambda: len(front.run("log", "--door", "lab", "--outcome", "granted", "--json").records) == 2)


def test_a_door_that_is_no_manager_can_change_nobody_and_a_revoked_one_hears_nothing(
    make_building, make_site
):
    building = make_building(BADGES, lab=BADGES, back=MANAGER)
    front, lab, back = building.doors.values()
    di = add(back, "Di", "4", suspended=True)
    building.wait_until_in_step()
    file = SiteFile.read(lab.config.store.keys)
    forged = sealed(
        file.membership(), "change", Version(f"person {di.uid}", {"suspended": ((2**60, "x"), False)})
    )

    async def as_lab(work):
        async with connected(file, file.nodes) as link:
            return await work(link)

    asyncio.run(as_lab(lambda link: link.append(ENVELOPE + name_of(forged), forged)))
    wait_until(
        lambda: not asyncio.run(as_lab(lambda link: link.last_of(CHANGES, ENVELOPE + name_of(forged))))
    )
    assert [door.operator.people("Di")[0].suspended for door in (front, lab, back)] == [True] * 3

    def is_shut_out():
        with suppress(*FAILURES):
            return not asyncio.run(as_lab(lambda link: link.end_of(CHANGES)))
        return True

    for name in ("lab", "back"):
        assert front.run("site", "revoke", name).exit_code == 0
    wait_until(is_shut_out)
    wait_until(lambda: front.run("change", "Di", "--rename", "Di Fox").exit_code == 0)
    assert max(SiteFile.read(front.config.store.keys).membership().keys) not in file.membership().keys
    building.doors = {"front": front}
    building.add("roof").start_with_worker_stopped()
    building.wait_until_in_step()
    assert [names(door) for door in (lab, building.doors["roof"])] == [["Di"], ["Di Fox"]]


def test_a_door_joins_with_its_people_or_says_what_conflicts_and_a_board_is_replaced(
    make_building, make_site, tmp_path
):
    building = make_building(BADGES)
    front, lab = building.first, make_site("lab", **BADGES).start_with_worker_stopped()
    add(front, "Di", "4")
    front.operator.ask(SetLogin("olga", "a long password"), Names)
    add(lab, "Ed", "4")
    lab.kill()
    front.run("site", "invite", "lab", invitation := tmp_path / "lab.invitation")
    refused = lab.run("site", "join", invitation)
    assert (refused.exit_code, "Ed has the badge of someone" in refused.stderr) == (2, True)
    lab.start_with_worker_stopped().run("change", "Ed", "--badge", "5")
    lab.kill()
    assert lab.run("site", "join", invitation).exit_code == 0
    building.doors["lab"] = lab.start_with_worker_stopped()
    wait_until(lambda: names(front) == names(lab) == ["Di", "Ed"])
    building.wait_until_in_step()
    assert [door.kiosk.enter(badge).granted for door in (front, lab) for badge in "45"] == [
        True,
        False,
        False,
        True,
    ]
    assert lab.operator.ask(SignIn("olga", "a long password"), Login).role == "admin"

    lab.kill()
    new = building.add("lab", door=make_site("new", **BADGES)).start_with_worker_stopped()
    wait_until(lambda: len(SiteFile.read(front.config.store.keys).membership().revoked) == 1)
    building.wait_until_in_step()
    assert new.kiosk.enter("5").granted


def test_a_door_from_an_old_backup_admits_nobody_until_it_has_caught_up(make_building, tmp_path):
    building = make_building(lab=BADGES)
    front, lab = building.doors.values()
    opens_everywhere(building)
    add(front, "Di", "4")
    building.wait_until_in_step()
    lab.run("backup", backup := tmp_path / "old.backup")
    front.operator.remove("Di")
    building.wait_until_in_step()
    building.kill_broker()
    lab.kill()
    for path in lab.config.store.path.parent.glob(f"{lab.config.store.path.name}*"):
        path.unlink()
    assert facelatch("restore", backup, lab.config_path.parent, "--yes", input=lab.secret).exit_code == 0
    assert lab.start_with_worker_stopped().kiosk.enter("4").reason == "site_fault"
    building.start_broker()
    wait_until(lambda: "site_fault" not in lab.operator.status().faults)
    assert names(lab) == []


def test_who_is_inside_and_for_how_long_and_leaving_is_never_refused(make_building):
    building = make_building(
        BADGES | {"direction": "in", "alarm_if_entered_twice": True}, back=BADGES | {"direction": "out"}
    )
    front, back = building.doors.values()
    add(front, "=Di", "4")
    add(front, "Ed", "5")
    building.wait_until_in_step()
    for time, badges in (("08:00", "45"), ("09:00", "5")):
        front.operator.set_clock(f"2227-03-01 {time}")
        assert all(front.kiosk.enter(badge).granted for badge in badges)
    assert [(each.kind, each.person, each.door) for each in front.operator.alerts()] == [
        ("entered_twice", "Ed", "front")
    ]
    for door in (front, back):
        door.operator.set_clock("2227-03-01 16:30")
    front.run("change", "=Di", "--suspend")
    front.run("door", "lockdown", "--all")
    assert back.kiosk.enter("4").granted
    wait_until(lambda: [each["name"] for each in front.run("roll-call", "--json").records] == ["Ed"])
    building.kill_broker()
    assert "Ed  since 2227-03-01 09:00  front" in front.run("roll-call").stdout
    di, ed = (line.split(",") for line in front.run("attendance").stdout.splitlines()[1:])
    assert (di[1], di[-2:], ed[-2:]) == ("'=Di", ["8.50", "yes"], ["0.00", "no"])


def test_someone_who_uses_only_another_door_is_not_unused(make_building):
    building = make_building(lab=BADGES)
    front, lab = building.doors.values()
    opens_everywhere(building)
    before = add(front, "Di", "4").last_used
    building.wait_until_in_step()
    assert lab.kiosk.enter("4").granted
    wait_until(lambda: front.operator.people("Di")[0].last_used > before)


def test_a_restored_manager_is_trusted_only_by_another_manager_or_a_review(make_building, tmp_path):
    building = make_building(BADGES, lab={})
    front = building.first
    add(front, "Di", "4")
    front.run("backup", backup := tmp_path / "old.backup")
    front.kill()
    for path in front.config.store.path.parent.glob(f"{front.config.store.path.name}*"):
        path.unlink()
    facelatch("restore", backup, front.config_path.parent, "--yes", input=front.secret)
    front.start_with_worker_stopped()
    building.wait_until_in_step()
    assert front.kiosk.enter("4").reason == "site_fault"
    assert front.run("change", "Di", "--badge", "5", "--json").records[0]["reason"] == "site_fault"
    assert front.operator.count_events(EventFilter(outcomes=("enrolled",))) == 1
    front.run("reviewed")
    assert front.kiosk.enter("4").granted


def test_a_lockdown_reaches_every_board_of_a_door_unless_it_is_withdrawn(make_building, make_site, tmp_path):
    building = make_building(lab={})
    front, lab = building.doors.values()
    lab.kill()
    front.run("site", "invite", "side", invitation := tmp_path / "side")
    for command in ("lockdown --door lab --door side", "normal --door lab"):
        front.run("door", *command.split())
    boards = [make_site(name) for name in "ab"]
    for board in boards:
        board.run("site", "join", invitation)
        board.start_with_worker_stopped()
    wait_until(lambda: all(board.operator.status().door.mode == "lockdown" for board in boards))
    wait_until(lambda: front.operator.doors()[-1].faults == ("site_fault",))
    building.wait_until_in_step({"lab": lab.start_with_worker_stopped()})
    assert not lab.config.store.lockdown_mark.exists()


def test_the_demo_of_a_building_goes_as_it_says(nats_server):
    result = facelatch("demo", "--doors", 3, "--json")
    assert (result.exit_code, result.records[-1]["doors"]) == (0, ["front", "lab", "lab"])
