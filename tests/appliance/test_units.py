"""The files in systemd/ and firmware-config/."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from appliance.config.loading import load_config
from tests.site import facelatch
from tools.installer import paths

ROOT = Path(__file__).parents[2]
SERVICES = sorted(path.name for path in ROOT.glob("systemd/*.service"))


@pytest.fixture
def units(tmp_path):
    """As they are installed, but for the program's path."""
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    program = str(Path(sys.executable).with_name("facelatch"))
    for path in [*ROOT.glob("systemd/*.service"), *ROOT.glob("systemd/*.timer")]:
        (tmp_path / path.name).write_text(
            path.read_text().replace("/opt/facelatch/current/bin/facelatch", program)
        )
    for name in SERVICES:
        (tmp_path / f"{name}.d").mkdir()
        shutil.copy(ROOT / "systemd/hardening.conf", tmp_path / f"{name}.d")
    return tmp_path


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def setting(name, unit="facelatch.service"):
    return " ".join(re.findall(rf"(?m)^{name}=(.*)", (ROOT / "systemd" / unit).read_text())).split()


def test_the_watchdog_leaves_half_of_ten_seconds_for_locking():
    assert (setting("WatchdogSec"), setting("WatchdogSignal")) == (["5"], ["SIGKILL"])


@pytest.mark.parametrize(("ports", "module"), [("char-ttyUSB", "usbserial"), ("char-ttyACM", "cdc_acm")])
def test_a_usb_ports_driver_is_loaded_before_the_port_is_allowed(ports, module):
    assert ports in setting("DeviceAllow")
    assert f"modprobe@{module}.service" in set(setting("Wants")) & set(setting("After"))


def test_the_cameras_user_gets_video_devices_alone_and_none_of_the_daemons_files():
    unit, rule = "facelatch-camera.service", (ROOT / "firmware-config/72-facelatch-camera.rules").read_text()
    (user,) = setting("User", unit)
    assert setting("DevicePolicy", unit) + setting("DeviceAllow", unit) == [
        "closed",
        "char-video4linux",
        "rw",
    ]
    assert "modprobe@uvcvideo.service" in set(setting("Wants", unit)) & set(setting("After", unit))
    assert f'OWNER="{user}"' in rule
    assert f"m {user} facelatch\n" in (ROOT / "systemd/sysusers.conf").read_text()
    assert setting("ReadWritePaths", unit) == [str(paths.CAMERA_CACHE)]
    assert re.search(
        rf"(?m)^d {paths.CAMERA_CACHE} +0700 {user} ", (ROOT / "systemd/tmpfiles.conf").read_text()
    )


@pytest.mark.parametrize("kind", ["d415", "d435"])
def test_a_cameras_profile_names_it_and_admits_someone_who_stands_aside(tmp_path, kind):
    profile = ROOT / f"firmware-config/profiles/camera-{kind}.toml"
    assert facelatch("init", tmp_path, "--relay", "none", "--profile", profile).exit_code == 0
    config = load_config(tmp_path / "facelatch.toml")
    assert [camera.kind for camera in config.cameras.by_name.values()] == [kind]
    assert config.scanner.max_turn_deg > 45


def test_the_daemon_may_write_wherever_a_backup_may():
    assert set(setting("ReadWritePaths")) >= set(setting("ReadWritePaths", "facelatch-backup.service"))


@pytest.mark.parametrize("page", ["docs/install/installing.md", "firmware-config/kiosk-browser.service"])
def test_cage_is_installed_with_xwayland(page):
    assert "apt install cage xwayland chromium" in (ROOT / page).read_text()


def test_systemd_finds_nothing_wrong(units):
    result = analyze("verify", "--recursive-errors=no", *(path for path in units.iterdir() if path.is_file()))
    assert (result.returncode, [line for line in result.stderr.splitlines() if "facelatch" in line]) == (
        0,
        [],
    )


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_is_rated_2_or_lower(units, name):
    result = analyze("security", "--offline=yes", "--threshold=20", units / name)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    "profile", sorted(ROOT.glob("firmware-config/profiles/[rs]*.toml")), ids=lambda path: path.stem
)
def test_each_profile_can_be_applied(tmp_path, profile):
    (made,) = facelatch("init", tmp_path, "--relay", "lcus", "--port", "/dev/null", "--json").records
    assert facelatch("config", "apply", profile, "--config", made["config"]).exit_code == 0
    config, kind = load_config(Path(made["config"])), profile.stem.partition("-")
    assert config.relay.driver == kind[2] if kind[0] == "relay" else config.scanner.unit


def test_init_takes_profiles_and_refuses_what_is_none(tmp_path):
    (profile := tmp_path / "profile.toml").write_text("unlock_s = 7")
    assert facelatch("init", tmp_path / "site", "--relay", "none", "--profile", profile).exit_code == 2
    profile.write_text("door.unlock_s = 7")
    assert facelatch("init", tmp_path / "site", "--relay", "none", "--profile", profile).exit_code == 0
    assert load_config(tmp_path / "site/facelatch.toml").door.unlock_s == 7


def test_the_stop_hook_locks_even_if_the_config_was_broken_after_the_start(make_site, tmp_path):
    site = make_site()
    link, target = re.search(
        r"(?m)^L\+ (\S+) .* (\S+)$", (ROOT / "systemd/tmpfiles.conf").read_text()
    ).groups()
    assert Path(link).parent == paths.CONFIG.parent
    assert str(Path(target).parent) in setting("ReadWritePaths")
    site.config_path.with_name(Path(link).name).symlink_to(copy := tmp_path / Path(target).name)
    site.start_with_worker_stopped().stop()
    assert copy.exists()

    site.config_path.write_text("[inputs")
    site.board.take_commands()
    site.board.set_coil(1, True)
    assert facelatch(*setting("ExecStopPost")[1:], "--config", site.config_path).exit_code == 0
    assert not site.board.is_on()
