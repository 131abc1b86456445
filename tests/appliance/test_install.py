"""What the installer does that needs neither root nor a boot. `tools.prove_install` shows the rest."""

import json
import os
import platform
import subprocess
import sys

import pytest

from appliance.config.schema import Driver
from tools import bundle
from tools.installer import board, command, contents, paths, releases, upgrades
from tools.installer.system import Refused

HERE = {"arch": platform.machine(), "python": "{}.{}".format(*sys.version_info)}
WHEEL = "wheels/facelatch-1.2.3-py3-none-any.whl"


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "wheels").mkdir()
    (tmp_path / WHEEL).write_text("code")
    (tmp_path / "target.json").write_text(json.dumps(HERE))
    bundle.seal(tmp_path)
    return tmp_path


def test_only_the_bundles_own_files_are_installed(stick):
    (stick / "wheels/._facelatch-1.2.3-py3-none-any.whl").write_text("left by a Mac")
    assert list(map(str, contents.check_bundle(stick))) == ["target.json", WHEEL]


@pytest.mark.parametrize("harm", [lambda path: path.write_text("cod"), lambda path: path.unlink()])
def test_a_bad_copy_is_refused(stick, harm):
    harm(stick / WHEEL)
    with pytest.raises(Refused, match="whl is missing or damaged"):
        contents.check_bundle(stick)


@pytest.mark.parametrize("other", [{"arch": "riscv64"}, {"python": "3.9"}])
def test_a_bundle_for_another_board_is_refused(stick, other):
    (stick / "target.json").write_text(json.dumps(HERE | other))
    bundle.seal(stick)
    with pytest.raises(Refused, match="--arch and --suite"):
        contents.check_bundle(stick)


def test_the_recovery_units_command_runs_with_the_standard_library_alone(tmp_path):
    bundle.add_installer(tmp_path)
    files = set(tmp_path.rglob("*"))
    unit = upgrades.RECOVERY_TEXT.format(upgrade="", release=tmp_path)
    _, *arguments = unit.partition("ExecStart=")[2].splitlines()[0].split()
    said = subprocess.check_output([sys.executable, "-S", *arguments, "--help"], cwd="/", text=True)
    assert "--uninstall" in said
    assert set(tmp_path.rglob("*")) == files


def test_any_change_makes_another_release(stick):
    first = contents.release_name(stick)
    bundle.seal(stick)
    assert contents.release_name(stick) == first
    (stick / WHEEL).write_text("other code")
    bundle.seal(stick)
    assert contents.release_name(stick) != first
    assert first.startswith("1.2.3-")


@pytest.mark.parametrize(
    ("known", "match"),
    [
        (
            {"ID_BUS": "usb", "ID_PATH": "platform-xhci-usb-0:1.2:1.0"},
            'ENV{ID_PATH}=="platform-xhci-usb-0:1.2:1.0"',
        ),
        ({}, 'KERNEL=="ttyX0"'),
    ],
)
def test_a_port_is_known_by_its_usb_socket_or_else_its_name(known, match):
    rule = board.port_rule({"SUBSYSTEM": "tty", "DEVNAME": "/dev/ttyX0", **known})
    assert f'SUBSYSTEM=="tty", {match}, SYMLINK+="facelatch-relay", OWNER="facelatch"' in rule


def test_a_disk_is_not_given_to_the_daemon():
    with pytest.raises(Refused, match="serial port"):
        board.port_rule({"SUBSYSTEM": "block", "DEVNAME": "/dev/sda", "ID_BUS": "usb", "ID_PATH": "usb-0:1"})


def test_all_of_the_systemd_folder_is_installed_and_every_service_is_hardened():
    files = releases.board_files(bundle.ROOT)
    assert all(source.is_file() for source in files.values())
    assert set(files.values()) >= set((bundle.ROOT / "systemd").iterdir())
    services = {f"{place}.d" for place in files if place.suffix == ".service"}
    assert services == {str(place.parent) for place in files if place.name == "hardening.conf"}


@pytest.mark.parametrize("driver", Driver)
def test_every_driver_can_be_asked_for(driver, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["install.py", "--relay", driver.value])
    assert command.arguments().relay == driver.value


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Its kernel's command line, with the memory cgroup off."""
    monkeypatch.setattr(paths, "CONTROLLERS", tmp_path / "cgroup.controllers")
    monkeypatch.setattr(paths, "PI_COMMAND_LINE", tmp_path / "cmdline.txt")
    monkeypatch.setattr(os, "sync", lambda: None)
    paths.CONTROLLERS.write_text("cpuset cpu io pids\n")
    return paths.PI_COMMAND_LINE


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"root=PARTUUID=1-02 rootwait", b"root=PARTUUID=1-02 rootwait cgroup_enable=memory"),
        (b'a="b  c" rootwait \r\n', b'a="b  c" rootwait cgroup_enable=memory\n'),
        (b"rootwait\ncgroup_enable=memory\n", b"rootwait cgroup_enable=memory\ncgroup_enable=memory\n"),
        (b"cgroup_enable=memory cgroup_disable=memory\n", b"cgroup_disable=memory cgroup_enable=memory\n"),
    ],
)
def test_a_pi_gets_its_memory_cgroup_once_and_is_told_to_reboot(pi, before, after):
    pi.write_bytes(before)
    for _ in range(2):
        assert "REBOOT" in board.turn_memory_cgroup_on()
        assert (pi.read_bytes(), pi.with_suffix(".before-facelatch").read_bytes()) == (after, before)


def test_boot_files_are_neither_made_nor_changed_without_need(pi):
    assert "NO LIMIT" in board.turn_memory_cgroup_on()
    assert not pi.exists()
    pi.write_text("rootwait")
    paths.CONTROLLERS.write_text("cpu memory pids\n")
    assert (board.turn_memory_cgroup_on(), pi.read_text()) == (None, "rootwait")
