from pathlib import Path

import pytest

from appliance.config.editing import default_text, edited
from appliance.config.loading import load_config, parse_config
from appliance.errors import SetupError

LEAST = """
relay = {driver = "modbus", port = "/dev/ttyUSB0"}
store = {path = "facelatch.db", keys = "keys"}
sockets.folder = "run"
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "facelatch.toml"


def test_the_commented_default_gives_the_same_values_as_the_code():
    assert parse_config(default_text(), Path("/site")) == parse_config(LEAST, Path("/site"))


def test_relative_paths_start_at_the_config(path):
    path.write_text(default_text())
    config = load_config(path)
    assert config.store.path == path.parent / "facelatch.db"
    assert config.relay.port == Path("/dev/ttyUSB0")


def test_a_config_saved_on_windows_is_read(path):
    path.write_text(edited(default_text(), {"door.unlock_s": 5}), encoding="utf-8-sig", newline="\r\n")
    assert load_config(path).door.unlock_s == 5


def test_a_value_stays_text():
    port = '/dev/"é\\1 😀\n'
    assert parse_config(edited(default_text(), {"relay.port": port}), Path("/")).relay.port == Path(port)


@pytest.mark.parametrize(
    ("good", "bad", "named"),
    [
        ("unlock_s = 3.0", "unlock_secs = 3.0", "unlock_secs"),
        ("unlock_s = 3.0", 'unlock_s = "3"', "door.unlock_s"),
        ("unlock_s = 3.0", "unlock_s = inf", "door.unlock_s"),
        ("unlock_s = 3.0", "unlock_s = 3,0", "line"),
        ("risk = 0.0001", "risk = nan", "door.risk"),
        ("risk = 0.0001", "risk = 0.5", "door.risk"),
        ("max_scored = 3", "max_scored = 0", "attempt.max_scored"),
        ('driver = "modbus"', 'driver = "LCUS"', "relay.driver.*lcus, numato, simulated"),
        ('driver = "modbus"', "", "driver"),
        ('port = "/dev/ttyUSB0"', "", "port"),
        ('path = "facelatch.db"', "path = 1", "store.path"),
        ("[door]", "[doors]", "doors"),
        ('mode = "face"', 'mode = "card"', "door.mode.*face, badge_face, face_pin"),
        ("free_passage = []", 'free_passage = ["weekdays"]', "free_passage"),
        ('# time_zone = "Europe/Paris"', 'time_zone = "Paris"', "site.time_zone"),
        ('# time_zone = "Europe/Paris"', 'time_zone = "Europe"', "site.time_zone"),
        ("# alarm_channel = 2", "alarm_channel = 1", "must differ"),
        ("# zone_min_mm", "zone_min_mm", "zone_max_mm"),
        ('# port = "/dev/ttyUSB0"', 'port = "/dev/ttyUSB1"', "osdp.port"),
    ],
)
def test_an_error_names_the_file_and_the_key(path, good, bad, named):
    path.write_text(default_text().replace(good, bad))
    with pytest.raises(SetupError, match=f"facelatch.toml: .*{named}"):
        load_config(path)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"inputs.exit": {"input": 1}}, "active"),
        ({"inputs.exit": {"input": 1, "active": "high"}}, "open, closed"),
        ({"inputs.exit": {"input": 9, "active": "open"}}, "inputs.exit.input"),
        ({f"inputs.{name}": {"input": 1, "active": "open"} for name in ("exit", "fire")}, "same number"),
        ({"inputs.fire": {"input": 1, "active": "open"}, "relay.driver": "lcus"}, "inputs.fire.*no inputs"),
    ],
)
def test_an_input_that_is_unclear_or_that_the_board_lacks_is_refused(path, settings, named):
    with pytest.raises(SetupError, match=named):
        parse_config(edited(default_text(), settings), path)


def test_a_missing_or_undecodable_file_is_explained(path):
    with pytest.raises(SetupError, match="facelatch init"):
        load_config(path)
    path.write_text(default_text(), encoding="utf-16")
    with pytest.raises(SetupError, match="UTF-8"):
        load_config(path)


def test_each_camera_has_a_name_and_its_models_best_size(path):
    settings = {
        "cameras.first": {"kind": "d415"},
        "cameras.second": {"kind": "d435", "name": "Süd 2", "serial": "007"},
        "cameras.third": {"kind": "d405", "width": 640, "height": 360},
    }
    cameras = parse_config(edited(default_text(), settings), path).cameras.by_name
    assert {name: (each.size, each.fps, each.serial) for name, each in cameras.items()} == {
        "first": ((1280, 720), 30, None),
        "Süd 2": ((848, 480), 30, "007"),
        "third": ((640, 360), 30, None),
    }


@pytest.mark.parametrize(
    ("second", "named"),
    [
        ({}, "`kind`.*cameras.second"),
        ({"kind": "D435"}, "cameras.second.kind.*d415, d435, d405"),
        ({"kind": "d435", "serial": 123}, "cameras.second.serial.*in quotes"),
        ({"kind": "d435", "name": "../x"}, "cameras.second.name.*letters"),
        ({"kind": "d435", "name": "x\n"}, "cameras.second.name"),
        ({"kind": "d435", "name": "first"}, "cameras.first` and `cameras.second` have the same `name"),
        ({"kind": "d435", "width": 640}, "`height`.*cameras.second"),
        ({"kind": "d435", "fps": 6}, "cameras.second.fps"),
        ({"kind": "d435", "preset": "hand"}, "cameras.second.preset.*high_accuracy"),
        ({"kind": "d435", "rate": 30}, "`rate`.*cameras.second"),
        ({"kind": "d415"}, "each needs its own `serial`"),
        ({"kind": "d415", "serial": "1"}, "each needs its own `serial`"),
    ],
)
def test_an_unclear_camera_is_refused_by_its_key(path, second, named):
    settings = {"cameras.first": {"kind": "d415", "serial": "1"}, "cameras.second": second}
    with pytest.raises(SetupError, match=named):
        parse_config(edited(default_text(), settings), path)
