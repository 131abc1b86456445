"""`facelatch config`."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from appliance.config.editing import change_config, edited
from appliance.config.loading import load_config
from appliance.config.schema import flattened
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins
from tests.site import ADA, wait_until


def test_a_setting_is_in_force_at_once_and_keeps_the_comments(staffed):
    result = staffed.run("config", "set", "door.mode", "badge_face", "scanner.position_mm", "[-1, 0, 0]")
    assert (result.exit_code, result.stdout) == (0, "It is in force.\n")
    assert staffed.outcome(ADA) == "badge_needed"
    assert "scanner.position_mm = [-1.0,0.0,0.0]" in staffed.run("config", "show").stdout
    assert "# What someone must show" in staffed.config_path.read_text()
    assert staffed.run("config", "unset", "door.mode").exit_code == 0
    assert staffed.outcome(ADA) == "granted"
    assert {"key": "door.mode", "value": "face"} in staffed.run("config", "show", "--json").records


def test_a_change_of_wiring_waits_for_a_restart(staffed):
    result = staffed.run("config", "set", "relay.channel", 2, "--json")
    assert result.records == [{"in_force": False, "after_restart": ["relay"]}]
    staffed.operator.unlock()
    assert [staffed.board.next_command().channel for _ in range(2)] == [1, 1]


def test_a_hang_up_reloads_and_a_bad_config_leaves_the_old_one_in_force(staffed):
    trial = staffed.config_path.read_text().replace("trial = false", "trial = true")
    for text, said in [(trial, "reloaded: door.trial"), ("[door", "fault: bad_config")]:
        staffed.config_path.write_text(text)
        staffed.journal.clear()
        staffed.daemon.send_signal(signal.SIGHUP)
        wait_until(lambda said=said: said in "".join(staffed.journal))
        assert staffed.outcome(ADA) == "trial"
    assert staffed.run("config", "reload").exit_code == 2
    staffed.config_path.write_text(trial)
    assert staffed.run("config", "reload").exit_code == 0


@pytest.mark.parametrize(
    "call",
    ["set door.risk", "set door.risks 1", "set door.unlock_s -1", "set door.trial yes", "unset relay.driver"],
)
def test_a_bad_setting_is_never_written(make_site, call):
    site = make_site()
    before = site.config_path.read_text()
    assert site.run("config", *call.split()).exit_code == 2
    assert site.config_path.read_text() == before


def test_with_no_daemon_a_setting_is_saved_for_the_next_start(make_site):
    site = make_site(driver="modbus")
    result = site.run("config", "set", "inputs.exit", '{input = 2, active = "closed"}', "--json")
    assert (result.exit_code, result.records) == (0, [{"in_force": False}])
    assert load_config(site.config_path).inputs.exit.input == 2
    assert site.config_path.stat().st_mode & 0o777 == 0o640


SLIPS = {
    "value": lambda text: edited(text, {"door.unlock_s": 300}),
    "syntax": lambda text: text.replace("[door]", "[door") + "oops\n",
    "nesting": lambda text: text + "a = " + "[\n" * 1000,
    "digits": lambda text: text + f"a = {'9' * 5000}",
    "dots": lambda text: text + "a." * 20_000 + "a = 1",
    "size": lambda text: text + "#\n" * 100_000,
    "all": lambda _: "",
}


def test_no_slip_in_the_config_ends_the_daemon_or_keeps_the_door_from_being_worked(make_site):
    site = make_site().start_with_worker_stopped()
    sound = site.config_path.read_text()
    for slip in SLIPS.values():
        assert (site.run("door", "hold-open").exit_code, site.board.is_on()) == (0, True)
        site.config_path.write_text(slip(sound))
        site.daemon.send_signal(signal.SIGHUP)
        site.wait_for("fault: bad_config")
        assert "config" in site.run("status", "--json").records[0]["warnings"]
        assert (site.run("door", "lockdown").exit_code, site.board.is_on()) == (0, False)
        assert [site.run("config", *call).exit_code for call in (["show"], ["unset", "door.risk"])] == [2, 2]
    site.stop()
    site.board.set_coil(1, True)
    assert (site.run("door", "secure").exit_code, site.board.is_on()) == (0, False)
    site.start(until="started")
    assert site.run("door", "unlock", "--json").records[0]["mode"] == "lockdown"


@pytest.mark.parametrize("slip", ["value", "syntax"])
def test_a_site_that_no_daemon_has_served_can_be_locked_despite_a_slip(make_site, slip):
    site = make_site()
    sound = site.config_path.read_text()
    site.config_path.write_text(SLIPS[slip](sound))
    site.board.set_coil(1, True)
    assert (site.run("door", "secure").exit_code, site.board.is_on()) == (0, False)
    assert site.run("door", "lockdown").exit_code == 3
    site.config_path.write_text(sound)
    site.start(until="started")
    assert site.operator.status().door.mode == "lockdown"


def test_secure_also_locks_the_relay_that_the_last_daemon_worked(make_site):
    site = make_site(unlock_s=60).start_with_worker_stopped()
    site.operator.unlock()
    site.configure(channel=2)
    site.kill()
    assert (site.run("door", "secure").exit_code, site.board.is_on(1)) == (0, False)


def test_free_passage_waits_for_the_relay_that_is_set_with_it(make_site):
    site = make_site(driver="none").start_with_worker_stopped()
    result = site.run("config", "set", "relay.driver", "lcus", "door.free_passage", '["always"]', "--json")
    assert result.records == [{"in_force": False, "after_restart": ["relay"]}]
    assert site.operator.status().door.state == "locked"


def test_edits_at_the_same_time_are_all_kept(make_site):
    site = make_site()
    settings = {"door.unlock_s": 7.0, "door.risk": 0.001, "attempt.max_scored": 2, "backup.keep_days": 9}
    logins = Logins(Keys(site.config.store.keys))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: change_config(site.config_path, dict([each])), settings.items()))
        list(pool.map(lambda name: logins.set(name, "a long password"), "abcd"))
    assert flattened(load_config(site.config_path)).items() >= settings.items()
    assert sorted(logins.read()) == list("abcd")


def test_a_profile_without_end_is_refused(make_site):
    result = make_site().run("config", "apply", "/dev/zero")
    assert (result.exit_code, "too large" in result.output) == (2, True)


def test_a_start_from_the_last_good_copy_lets_nobody_in(make_site):
    site = make_site(free_passage=["always"]).start_with_worker_stopped()
    site.enrol("Di", None, badge="4", pin="1234")
    site.operator.set_clock()
    wait_until(site.board.is_on)
    site.stop()
    stricter = edited(site.config_path.read_text(), {"door.free_passage": []})
    site.config_path.write_text(stricter + "[[[")
    site.board.take_commands()
    site.start(until="fault: config_fault")
    assert site.kiosk.enter("4", "1234").reason == "config_fault"
    assert not any(command.on for command in site.board.take_commands())
    site.config_path.write_text(stricter)
    assert site.run("config", "reload").exit_code == 0
    assert site.kiosk.enter("4", "1234").granted


def test_commands_find_the_daemon_while_a_move_of_its_sockets_waits_for_a_restart(make_site):
    site = make_site().start_with_worker_stopped()
    assert site.run("config", "set", "sockets.folder", "other", "--json").records[0]["after_restart"] == [
        "sockets"
    ]
    assert site.run("people").exit_code == 0
