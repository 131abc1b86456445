"""What must hold on the booted board. Each claim starts from where the last one left it."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from appliance.sim.boards import Board
from tools.prove_install.guest import RELAY_PORT, Failed, Guest
from tools.prove_install.stick import NAME

_INSTALL = f"python3 /mnt/first/install.py --relay lcus --port {RELAY_PORT} --profile scanner-stereo"
_PID = "systemctl show --value -p MainPID"
_SITE = "cat /etc/facelatch/facelatch.toml /var/lib/facelatch/keys/* | sha256sum"
_RELEASE = "readlink /opt/facelatch/current; cat /etc/systemd/system/facelatch.service"
_READY = "systemctl -q is-active facelatch"
_TIMEOUTS = "journalctl -u facelatch | grep 'Watchdog timeout' | wc -l"
_CONNECTIONS = "journalctl -u facelatch | grep -c 'in step with the site'"
_NO_BACKUP_DUE = "test ! -e /var/lib/facelatch/facelatch.backup-due"
_STORE = "/var/lib/facelatch/facelatch.db"
_CONFIG = "/etc/facelatch/facelatch.toml"
_FETCH = "python3 -c \"import urllib.request as r; print(r.urlopen('{}').read().decode())\""
_SERVICES = ("web", "bridge", "backup", "camera", "broker", "monitor", "mqtt")
_REPLAY = Path("/run/systemd/system/facelatch-camera.service.d/replay.conf")
_REPLAY_TEXT = (
    r"[Service]\nType=oneshot\nRestart=no\nWatchdogSec=0\nExecStart=\n"
    r"ExecStart=/opt/facelatch/current/bin/facelatch camera --replay /mnt/walk\n"
)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


@dataclass
class Door:
    guest: Guest
    board: Board  # the one in use
    usb_board: Board
    scans: Iterator[str]

    def wait_for_relay(self, *, on: bool) -> None:
        deadline_s = time.monotonic() + 180
        while self.board.is_on() != on:
            require(time.monotonic() < deadline_s, f"the relay never went {'on' if on else 'off'}")
            time.sleep(0.05)

    def opens(self, script: str = "facelatch present --units mm {}") -> None:
        """For a new scan of the enrolled person, and locks again."""
        self.board.take_commands()
        self.guest.run(script.format(next(self.scans)))
        deadline_s = time.monotonic() + 180
        while not self.board.next_command(180).on:
            require(time.monotonic() < deadline_s, "the relay never went on")
        self.wait_for_relay(on=False)

    def locks_when_frozen(self, first: str = "true") -> None:
        """In mid-unlock, and within 10 s by the guest's clock."""
        frozen, timeouts = self.guest.run(f"{_PID} facelatch"), int(self.guest.run(_TIMEOUTS))
        script = f"facelatch door unlock >/dev/null; {first}; kill -STOP {frozen}; cat /proc/uptime; sleep 2"
        frozen_s = float(self.guest.run(script).split()[0])
        require(self.board.is_on(), "it was not frozen in mid-unlock")
        self.wait_for_relay(on=False)
        took_s = self.guest.uptime_s() - frozen_s
        print(f"The relay was off {took_s:.1f} s after the freeze.")
        require(took_s < 10, "that is too late")
        self.guest.wait_for(f"{_PID} facelatch | grep -vx -e 0 -e {frozen}")
        require(int(self.guest.run(_TIMEOUTS)) == timeouts + 1, "it was not the watchdog that ended it")


def it_installs_with_no_network_and_is_ready(door: Door) -> None:
    require(door.guest.run("ls /sys/class/net") == "lo", "the guest has a network")
    door.guest.run("systemd-sysusers /mnt/first/systemd/sysusers.conf")
    door.guest.run("cp -r /mnt/cache /var/cache/facelatch; chown -R facelatch: /var/cache/facelatch")
    door.guest.run("grep vdc /proc/swaps; mkdir /boot/firmware; echo rootwait >/boot/firmware/cmdline.txt")
    said = door.guest.run(_INSTALL)
    require("recovery secret" in said, "the secret was not shown")
    require("REBOOT THE BOARD" in said, "it did not ask for a reboot, with the memory cgroup off")
    door.guest.run("systemctl is-active facelatch; facelatch status")
    owner = door.guest.run("stat -L -c '%U %a' /dev/facelatch-relay")
    require(owner == "facelatch 600", f"the port is {owner}")


def a_scan_opens_the_relay_and_a_strangers_does_not(door: Door) -> None:
    door.guest.run("facelatch config set door.unlock_s 8 worker.deadline_s 10 attempt.max_age_s 10")
    scans = f"{next(door.scans)} {next(door.scans)} --units mm"  # or root would first compile the geometry
    door.guest.run(f"facelatch enrol '{NAME}' {scans} --consent simulated")
    door.guest.run("facelatch present --units mm /mnt/stranger.ply", status=1)
    require(not any(command.on for command in door.board.take_commands()), "it opened for a stranger")
    door.opens()


def after_a_reboot_people_are_kept_swap_is_off_and_limits_hold(door: Door) -> None:
    door.guest.run("grep vdc /proc/swaps", status=1)
    door.guest.run("grep -x 'rootwait cgroup_enable=memory' /boot/firmware/cmdline.txt")
    require("cgroup is off" in door.guest.run("facelatch doctor", status=1), "the doctor did not see it")
    door.guest.reboot()
    door.guest.wait_for(_READY)
    door.guest.run("grep vdc /proc/swaps", status=1)
    limits = door.guest.run(
        "cd /sys/fs/cgroup/system.slice/facelatch.service; cat memory.max memory.swap.max"
    )
    require(limits.split() == [str(1500 << 20), "0"], f"the limits are {limits}")
    door.opens()


def the_watchdog_locks_and_restarts_a_frozen_daemon(door: Door) -> None:
    door.locks_when_frozen()
    door.guest.wait_for(_READY)
    door.opens()


def so_it_does_for_a_daemon_that_was_never_ready(door: Door) -> None:
    door.guest.run(f"systemctl stop facelatch; cp -p {_STORE} /root/store; echo damaged >{_STORE}")
    door.guest.run("systemctl start --no-block facelatch")
    door.guest.wait_for("systemctl show -p StatusText facelatch | grep store_fault")
    door.guest.run("sleep 10; systemctl is-active facelatch | grep activating")
    door.locks_when_frozen()
    door.guest.run(f"systemctl stop facelatch; mv /root/store {_STORE}; systemctl start facelatch")
    door.opens()


def with_a_broken_config_it_locks_and_starts_by_the_last_good_one(door: Door) -> None:
    door.guest.run(f"grep 'unlock_s = 8' /var/lib/facelatch/last-good.toml; cp {_CONFIG} /root/config")
    door.locks_when_frozen(first=f"echo '[relay' >{_CONFIG}")
    door.guest.wait_for(_READY)
    require("config_fault" in door.guest.run("facelatch status", status=1), "the status does not say so")
    door.guest.run("facelatch door lockdown; facelatch door normal")
    door.opens("facelatch door unlock")
    door.guest.run(f"cat /root/config >{_CONFIG}; systemctl reload facelatch")
    door.opens()


def the_daemon_itself_replaces_a_hung_worker(door: Door) -> None:
    daemon = door.guest.run(f"{_PID} facelatch")
    worker = door.guest.run(f"cat /proc/{daemon}/task/{daemon}/children")
    door.guest.run(f"grep -q worker_main /proc/{worker}/cmdline; kill -STOP {worker}")
    door.guest.wait_for(f"test ! -e /proc/{worker} && facelatch status")
    require(door.guest.run(f"{_PID} facelatch") == daemon, "the daemon did not outlive it")
    door.opens()


def a_bad_config_is_not_reloaded(door: Door) -> None:
    daemon = door.guest.run(f"systemctl reload facelatch; {_PID} facelatch")
    door.guest.run("echo 'no_such_key = 1' >>/etc/facelatch/facelatch.toml")
    door.guest.run("systemctl reload facelatch", status=1)
    door.guest.run("sed -i '$d' /etc/facelatch/facelatch.toml")
    require(door.guest.run(f"{_PID} facelatch") == daemon, "the daemon did not outlive it")
    door.opens()


def a_removal_is_backed_up_to_a_disk_that_was_mounted_after_the_start(door: Door) -> None:
    daemon = door.guest.run(f"{_PID} facelatch")
    door.guest.run("mkdir /media/backup; mount -t tmpfs -o uid=facelatch,mode=700 stick /media/backup")
    door.guest.run("facelatch config set backup.folder /media/backup")
    door.guest.run("facelatch enrol Leaver /mnt/stranger.ply --units mm --consent simulated")
    door.guest.wait_for(_NO_BACKUP_DUE)  # a change to the config makes one too
    door.guest.run("rm /media/backup/*.backup; facelatch remove Leaver --yes")
    door.guest.wait_for(f"{_NO_BACKUP_DUE} && test -s /media/backup/*.backup")
    require(door.guest.run(f"{_PID} facelatch") == daemon, "the daemon was restarted")
    door.guest.run("rm /media/backup/*.backup")


def the_hardened_web_bridge_backup_and_doctor_work(door: Door) -> None:
    door.guest.run("systemctl enable --now facelatch-web facelatch-bridge facelatch-backup.timer")
    door.guest.wait_for("journalctl -u facelatch-bridge | grep Watching")
    door.guest.wait_for("journalctl -u facelatch-web | grep http://")
    door.guest.run(_FETCH.format("http://127.0.0.1:8080/"))
    door.opens("install -m 640 {} /run/facelatch-scans/")
    door.guest.run("systemctl start facelatch-backup; test -s /media/backup/*.backup")
    door.guest.run("facelatch doctor")


def the_cameras_unit_opens_the_door_for_a_replayed_walk(door: Door) -> None:
    door.guest.run("cd /var/cache/facelatch-camera; cp -r /mnt/cache/* .; chown -R facelatch-camera: .")
    door.guest.run(f"mkdir {_REPLAY.parent}; printf '{_REPLAY_TEXT}' >{_REPLAY}; systemctl daemon-reload")
    door.opens(
        "systemctl start facelatch-camera; journalctl --sync; journalctl -u facelatch-camera | grep granted"
    )
    door.guest.run(f"rm -r {_REPLAY.parent}; systemctl daemon-reload")


def the_monitor_and_the_mqtt_bridge_report(door: Door) -> None:
    door.guest.run("facelatch config set mqtt.broker 127.0.0.1:1883")
    door.guest.run("systemctl enable --now facelatch-monitor facelatch-mqtt")
    door.guest.wait_for(f"{_FETCH.format('http://127.0.0.1:9466/metrics')} | grep -x 'facelatch_ready 1.0'")
    door.guest.wait_for("mosquitto_sub -h 127.0.0.1 -t 'facelatch/+/availability' -C 1 -W 5 | grep online")


def a_second_door_learns_of_people_through_the_brokers_unit(door: Door) -> None:
    """The first door then stays in the site, so the later claims are shown with a broker too."""
    lab = "runuser -u facelatch -- facelatch --config /var/tmp/lab/facelatch.toml"
    door.guest.run("systemctl stop facelatch; facelatch site create --door front --broker 127.0.0.1:4222")
    door.guest.run("systemctl enable --now facelatch-broker; systemctl start facelatch")
    door.guest.run("facelatch site invite lab /var/tmp/invitation; chown facelatch /var/tmp/invitation")
    door.guest.run("runuser -u facelatch -- facelatch init /var/tmp/lab --relay simulated")
    door.guest.run(f"{lab} site join /var/tmp/invitation")
    door.guest.run(f"systemd-run -u lab -E XDG_CACHE_HOME=/var/cache/facelatch {lab} serve")
    door.guest.wait_for(f"{lab} people | grep '{NAME}'")
    connections = door.guest.run(_CONNECTIONS)
    door.guest.run("systemctl stop facelatch-broker; sleep 10; systemctl start facelatch-broker")
    door.guest.wait_for(f"test $({_CONNECTIONS}) -gt {connections}")
    door.opens()
    door.guest.run("systemctl stop lab; facelatch site revoke lab; rm -r /var/tmp/lab")
    door.guest.wait_for(_NO_BACKUP_DUE)  # which the revocation has made due


def every_service_is_rated_two_or_lower(door: Door) -> None:
    for unit in ("facelatch", *(f"facelatch-{name}" for name in _SERVICES)):
        door.guest.run(f"systemd-analyze security --threshold=20 {unit}.service >/tmp/rating")
        print(door.guest.run("tail -1 /tmp/rating"))


def a_broken_upgrade_leaves_the_old_release_running(door: Door) -> None:
    state = f"{_RELEASE}; {_SITE}; ls /opt/facelatch/releases; ls -A /var/lib/facelatch"
    before = door.guest.run(state)
    door.guest.run("python3 /mnt/broken/install.py --wait 60", status=1)
    door.guest.run("journalctl -u facelatch | grep spoilt; systemctl is-active facelatch")
    door.guest.run("mosquitto_pub -h 127.0.0.1 -t trial -n; journalctl -o cat -u facelatch | grep -x offline")
    require(door.guest.run(state) == before, "the files are not as they were")
    door.opens()


def so_does_a_power_cut_while_the_store_is_spoilt(door: Door) -> None:
    state = f"{_RELEASE}; {_SITE}; ls -A /var/lib/facelatch"
    before = door.guest.run(state)
    door.guest.run("systemd-run python3 /mnt/broken/install.py")
    door.guest.wait_for(f"grep -qx spoilt {_STORE}")
    door.guest.run(f"sync {_STORE}; journalctl --sync")
    door.guest.cut_power()
    door.guest.wait_for(_READY)
    door.guest.run("journalctl -b -u facelatch-recover | grep 'An upgrade was cut short'")
    require(door.guest.run(state) == before, "the files are not as they were")
    door.opens()


def the_installer_can_be_run_again_for_a_usb_relay(door: Door) -> None:
    before = door.guest.run(f"{_RELEASE}; {_SITE}")
    door.guest.plug_in_usb()
    said = door.guest.run(_INSTALL.replace(RELAY_PORT, "/dev/ttyUSB0"))
    require("REBOOT" not in said, "it asked for another reboot")
    require(door.guest.run(f"{_RELEASE}; {_SITE}") == before, "the site or the release changed")
    door.board = door.usb_board
    door.opens()


def without_its_driver_loaded_first_a_late_usb_relay_is_barred(door: Door) -> None:
    """This shows that the next claim can fail."""
    door.guest.unplug_usb()
    door.guest.run("systemctl stop facelatch; modprobe -r ftdi_sio usbserial")
    door.guest.run("systemctl mask --runtime modprobe@usbserial.service; systemctl start facelatch")
    door.guest.plug_in_usb()
    door.guest.wait_for("facelatch status | grep 'no permission to open the port'")


def a_usb_relay_that_is_plugged_in_after_the_boot_opens(door: Door) -> None:
    door.guest.reboot()
    door.guest.wait_for(_READY)
    door.guest.run("grep ttyUSB /proc/devices; grep ttyACM /proc/devices; test ! -e /dev/ttyUSB0")
    daemon = door.guest.run(f"{_PID} facelatch")
    door.guest.plug_in_usb()
    door.guest.wait_for("facelatch status")
    door.opens()
    require(door.guest.run(f"{_PID} facelatch") == daemon, "the daemon was restarted")


def people_survive_an_upgrade(door: Door) -> None:
    site, old = door.guest.run(_SITE), door.guest.run("readlink /opt/facelatch/current")
    door.guest.run("mkdir /opt/facelatch/releases/older; python3 /mnt/next/install.py")
    new = door.guest.run("readlink /opt/facelatch/current")
    require(
        sorted(door.guest.run("ls -d /opt/facelatch/releases/*").split()) == sorted([old, new]), "releases"
    )
    require(door.guest.run(_SITE) == site, "the config or the keys changed")
    for unit in ("facelatch", "facelatch-web", "facelatch-bridge", "facelatch-monitor"):
        door.guest.wait_for(f"grep -q {new} /proc/$({_PID} {unit})/cmdline")
    door.opens()


def only_the_three_freezes_tripped_the_watchdog(door: Door) -> None:
    require((count := door.guest.run(_TIMEOUTS)) == "3", f"it was tripped {count} times")


def the_journal_has_fields_and_no_name(door: Door) -> None:
    journal = door.guest.run("journalctl --all -o json -u 'facelatch*' | cat")
    events = {json.loads(line).get("FACELATCH_EVENT") for line in journal.splitlines()}
    require({"started", "unlocked"} <= events, f"its events are {events}")
    require(not any(word in journal for word in NAME.split()), "it holds a name")


def uninstalling_keeps_the_data_until_it_is_purged(door: Door) -> None:
    site = door.guest.run(_SITE)
    door.guest.run("python3 /mnt/next/install.py --uninstall; test ! -e /opt/facelatch")
    left = door.guest.run(
        "systemctl list-units -q --state=active 'facelatch*'; find /etc/systemd -name 'facelatch*' ! -type d"
    )
    require(not left, f"it left {left}")
    door.guest.run("echo no | python3 /mnt/next/install.py --uninstall --purge", status=1)
    door.guest.run("test -s /var/lib/facelatch/facelatch.db")
    require(door.guest.run(_SITE) == site, "the config or the keys changed")
    door.guest.run("echo erase | python3 /mnt/next/install.py --uninstall --purge")
    door.guest.run("test ! -e /var/lib/facelatch; test ! -e /etc/facelatch")


CLAIMS: list[Callable[[Door], None]] = [
    it_installs_with_no_network_and_is_ready,
    a_scan_opens_the_relay_and_a_strangers_does_not,
    after_a_reboot_people_are_kept_swap_is_off_and_limits_hold,
    the_watchdog_locks_and_restarts_a_frozen_daemon,
    so_it_does_for_a_daemon_that_was_never_ready,
    with_a_broken_config_it_locks_and_starts_by_the_last_good_one,
    the_daemon_itself_replaces_a_hung_worker,
    a_bad_config_is_not_reloaded,
    a_removal_is_backed_up_to_a_disk_that_was_mounted_after_the_start,
    the_hardened_web_bridge_backup_and_doctor_work,
    the_cameras_unit_opens_the_door_for_a_replayed_walk,
    the_monitor_and_the_mqtt_bridge_report,
    a_second_door_learns_of_people_through_the_brokers_unit,
    every_service_is_rated_two_or_lower,
    a_broken_upgrade_leaves_the_old_release_running,
    so_does_a_power_cut_while_the_store_is_spoilt,
    the_installer_can_be_run_again_for_a_usb_relay,
    without_its_driver_loaded_first_a_late_usb_relay_is_barred,
    a_usb_relay_that_is_plugged_in_after_the_boot_opens,
    people_survive_an_upgrade,
    only_the_three_freezes_tripped_the_watchdog,
    the_journal_has_fields_and_no_name,
    uninstalling_keeps_the_data_until_it_is_purged,
]
