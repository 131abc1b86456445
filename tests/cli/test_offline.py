"""Commands with no daemon running."""

import subprocess
import sys

import pytest

from appliance.cli import COMMANDS
from appliance.config.loading import load_config
from tests.site import facelatch


@pytest.fixture
def config(tmp_path):
    (made,) = facelatch("init", tmp_path / "site", "--relay", "simulated", "--json").records
    return made["config"]


def test_init_writes_the_driver_and_the_port(tmp_path):
    assert facelatch("init", tmp_path, "--relay", "lcus", "--port", tmp_path / "tty").exit_code == 0
    relay = load_config(tmp_path / "facelatch.toml").relay
    assert (relay.driver, relay.port) == ("lcus", tmp_path / "tty")


@pytest.mark.parametrize("options", [[], ["--relay", "lcus"], ["--relay", "other"]])
def test_init_guesses_neither_driver_nor_port(tmp_path, options):
    assert facelatch("init", tmp_path / "site", *options).exit_code == 2
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("name", ["facelatch.toml", "facelatch.db", "keys"])
def test_init_overwrites_nothing(tmp_path, name):
    (tmp_path / name).write_text("precious")
    assert facelatch("init", tmp_path, "--relay", "simulated").exit_code == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_the_config_is_named_before_the_command_after_it_or_in_the_environment(config, tmp_path):
    missing = {"FACELATCH_CONFIG": str(tmp_path / "missing")}
    assert facelatch("status", env=missing).exit_code == 2
    assert facelatch("--config", config, "status", env=missing).exit_code == 3
    assert facelatch("status", "--config", config, env=missing).exit_code == 3
    assert facelatch("status", env={"FACELATCH_CONFIG": config}).exit_code == 3


@pytest.mark.parametrize(
    "call",
    [
        *("remove Ada", "remove \udce9 --yes", "withdraw Ada", "log --last -1", "log --follow --verify"),
        *("enrol Ada", "enrol Ada a.ply --no-face", "change Ada", "change Ada --badge 7 --clear badge"),
        *("enter", "enter --badge 7 --timeout 0", "verify", "verify Ada --badge 7"),
        *("clock set 2027-03-01", "group set Staff", "holiday add", "door open"),
    ],
)
def test_a_wrong_call_is_not_sent(config, call):
    assert facelatch("--config", config, *call.split()).exit_code == 2


@pytest.mark.parametrize(
    "call",
    [
        *("door unlock", "door lockdown", "enter --badge 7", "verify Ada", "watch", "log", "clock set"),
        *("config reload", "group list", "holiday list", "change Ada --suspend", "withdraw Ada --yes"),
    ],
)
def test_a_command_that_needs_the_daemon_says_so(config, call):
    result = facelatch("--config", config, *call.split())
    assert (result.exit_code, "no daemon answers" in result.stderr) == (3, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_without_a_config(name, tmp_path):
    assert facelatch("--config", tmp_path / "missing", name, "--help").exit_code == 0


@pytest.mark.parametrize("argument", ["--help", "status"])
def test_quick_commands_load_no_numpy(config, argument):
    command = [sys.executable, "-X", "importtime", "-m", "appliance", "--config", config, argument]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "click" in imports
    assert "numpy" not in imports
