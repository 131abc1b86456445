import json
import signal
from contextlib import ExitStack, closing
from threading import Thread, main_thread

import pytest
from click.testing import CliRunner

from appliance.cli import door_secure, door_test
from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay
from appliance.errors import SetupError
from appliance.sim.boards import BOARDS, ModbusBoard

CONFIG = """
store = {{ path = "facelatch.db", keys = "keys" }}
sockets = {{ folder = "run" }}
door = {{ unlock_s = {unlock_s} }}
[relay]
driver = "{driver}"
port = "port"
{more}
"""
EXIT_BUTTON = '[inputs]\ndebounce_s = 0\nexit = { input = 2, active = "closed" }'
SKIP_THE_LOCK = "y n n "


class Door:
    """A config and its board. `noted` holds, for each logged unlock, whether the coil was on already."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup, self.noted = folder, cleanup, []

    def fit(self, driver, more="", unlock_s=0.2, board=None):
        (self.folder / "site.toml").write_text(CONFIG.format(driver=driver, more=more, unlock_s=unlock_s))
        if driver in BOARDS:
            self.board = self.cleanup.enter_context(closing((board or BOARDS[driver])(self.folder / "port")))
        return self

    def run(self, command, *options, answers=""):
        options = ["--config", str(self.folder / "site.toml"), *options]
        return CliRunner().invoke(command, options, input=answers.replace(" ", "\n") + "\n")

    def walk(self, answers, *options):
        """The exit status, and the problem that each check found."""
        result = self.run(door_test.test, "--json", *options, answers=answers + " n")  # skip `power`
        *checks, summary = map(json.loads, result.stdout.splitlines())
        assert summary["failed"] == [check["check"] for check in checks if not check["passed"]]
        assert not self.board.is_on()
        return result.exit_code, {check["check"]: check["problem"] for check in checks}

    def switched_on(self):
        return [command.channel for command in self.board.take_commands() if command.on]


@pytest.fixture
def door(tmp_path, monkeypatch):
    with ExitStack() as cleanup:
        door = Door(tmp_path, cleanup)
        monkeypatch.setattr(
            "appliance.cli.door_test.note_offline", lambda *_: door.noted.append(door.board.is_on())
        )
        yield door


def worked_by_hand(*states):
    """A board whose closed inputs take the next of `states` at each read, once it has been read whole."""
    states = list(states)

    class Worked(ModbusBoard):
        read_whole = False

        def _answer(self, request):
            whole = request[1] == 2 and request[5] == self.channels
            due, self.read_whole = whole and self.read_whole, whole or self.read_whole
            if due and states:
                closed = states.pop(0)
                for number in range(1, 9):
                    self.set_input(number, number in closed)
            return super()._answer(request)

    return Worked


@pytest.mark.parametrize("driver", BOARDS)
def test_secure_locks(door, driver):
    door.fit(driver).board.set_coil(1, True)
    result = door.run(door_secure.secure, "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, {"locked": True})
    assert not door.board.is_on()


def test_secure_locks_in_a_wrong_mode_and_warns(door):
    door.fit(Driver.MODBUS).board.set_mode(1, 2)
    door.board.set_coil(1, True)
    result = door.run(door_secure.secure)
    assert (result.exit_code, door.board.is_on()) == (0, False)
    assert "toggle mode" in result.stderr


def test_secure_fails_if_the_coil_stays_on(door):
    door.fit(Driver.MODBUS).board.set_mode(1, 1)
    door.board.set_input(1, True)
    result = door.run(door_secure.secure, "--json")
    assert (result.exit_code, json.loads(result.stdout)["locked"]) == (1, False)


@pytest.mark.parametrize("command", [door_secure.secure, door_test.test], ids=["secure", "test"])
def test_a_held_or_missing_port_is_explained(door, command):
    door.fit(Driver.LCUS)
    with closing(connect_relay(RelayConfig(Driver.LCUS, door.board.port))):
        held = door.run(command)
    door.board.close()
    missing = door.run(command)
    assert (held.exit_code, missing.exit_code) == (1, 1)
    assert "daemon" in held.stderr
    assert f"{door.board.port}: no such port" in missing.stderr


def test_with_no_board_there_is_nothing_to_lock_or_to_test(door):
    assert door.fit(Driver.NONE).run(door_secure.secure).exit_code == 0
    assert isinstance(door.run(door_test.test).exception, SetupError)


@pytest.fixture
def power_cut(door, monkeypatch):
    """Cuts and restores the board's power when told to. Holds whether the coil was on before and after."""
    coil_on, warn, wait_for = [], door_test.warn, door_test._wait_for

    def cut(text):
        warn(text)
        if text.startswith("Cut"):
            coil_on.append(door.board.is_on())
            door.board.cut_power()
            coil_on.append(door.board.is_on())

    def restore(step):
        wait_for(step)
        door.board.restore_power()

    monkeypatch.setattr(door_test, "warn", cut)
    monkeypatch.setattr(door_test, "_wait_for", restore)
    return coil_on


@pytest.mark.parametrize(
    ("latches", "answers", "words"),
    [(True, "y y", "latching"), (False, "n y", "supply"), (False, "y n", "way out")],
)
def test_a_door_that_is_unsafe_with_the_board_dead_is_found(door, power_cut, latches, answers, words):
    door.fit(Driver.MODBUS).board.latches = latches
    assert words in door.walk(f"{SKIP_THE_LOCK}y {answers}")[1]["power"]
    assert power_cut == [True, latches]


def test_a_power_cut_that_is_not_made_does_not_pass(door):
    assert "not cut" in door.fit(Driver.MODBUS).walk(f"{SKIP_THE_LOCK}y", "--wait", "0.2")[1]["power"]


def test_a_wire_on_the_wrong_input_of_a_small_board_is_found(door):
    board = worked_by_hand(set(), {4})
    door.fit(Driver.MODBUS, EXIT_BUTTON, board=lambda port: board(port, channels=4))
    assert "input 4 changed" in door.walk(SKIP_THE_LOCK, "--wait", "0.5")[1]["exit"]


def test_a_sound_door_passes(door, power_cut):
    more = f"alarm_channel = 2\nduress_channel = 3\n{EXIT_BUTTON}"
    door.fit(Driver.MODBUS, more, board=worked_by_hand(set(), {5}, set(), {2}, set()))
    checks = dict.fromkeys(["lock", "timer", "alarm", "duress", "exit", "power"])
    assert door.walk("y " * 8 + " y y y") == (0, checks)
    assert door.switched_on() == [1, 1, 1, 2, 3, 1]
    assert door.noted == [False, False, False]


def test_a_timer_that_does_not_restart_is_found(door):
    door.fit(Driver.MODBUS).board.restarts_timer = False
    assert "does not restart" in door.walk("y n y")[1]["timer"]


@pytest.mark.parametrize(
    ("answers", "words", "unlocks"), [("n", "NC", 0), ("y n", "skipped", 0), ("y y n", "supply", 1)]
)
def test_it_unlocks_only_when_told_and_believes_the_technician(door, answers, words, unlocks):
    status, problems = door.fit(Driver.NUMATO).walk(answers)
    assert (status, len(door.switched_on()), len(door.noted)) == (1, unlocks, unlocks)
    assert words in problems["lock"]


def test_an_unlock_that_cannot_be_logged_is_not_made(door, monkeypatch):
    def refuse(*_):
        raise SetupError("no store")

    monkeypatch.setattr("appliance.cli.door_test.note_offline", refuse)
    assert isinstance(door.fit(Driver.NUMATO).run(door_test.test, answers="y y").exception, SetupError)
    assert door.switched_on() == []


@pytest.mark.parametrize(
    ("states", "wait_s", "words"),
    [
        (({2}, set(), {2}), "30", 'Set `active = "open"`'),
        ((set(), {5}), "0.5", "input 5 changed"),
        ((set(),), "0.5", "stayed open. Check"),
        ((set(), {2}), "0.5", "stuck"),
    ],
)
def test_a_miswired_input_is_found(door, states, wait_s, words):
    door.fit(Driver.MODBUS, EXIT_BUTTON, board=worked_by_hand(*states))
    assert words in door.walk(SKIP_THE_LOCK, "--wait", wait_s)[1]["exit"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_mid_unlock_leaves_it_locked(door, number):
    def interrupt():
        while not door.board.next_command().on:
            pass
        signal.pthread_kill(main_thread().ident, number)

    before = signal.getsignal(number)
    door.fit(Driver.LCUS, unlock_s=60)
    Thread(target=interrupt, daemon=True).start()
    result = door.run(door_test.test, answers="y y")
    assert (result.exit_code, door.board.is_on()) == (1, False)
    assert signal.getsignal(number) == before
