"""Install facelatch on this board from the bundle, or upgrade it, or remove it."""

import argparse
import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

from . import paths
from .board import add_libusb, port_rule, turn_memory_cgroup_on, turn_swap_off
from .contents import check_bundle, release_name, require_camera_driver
from .releases import build, current_release, settings, switch, try_cameras, try_out
from .system import Refused, output, run, write
from .upgrades import go_live, recover


def install(relay: str | None, port: Path | None, profiles: list[str], wait_s: float) -> None:
    files = check_bundle(paths.BUNDLE)
    if paths.CONFIG.exists():
        print(f"Keeping the site of {paths.CONFIG}. --relay and --profile are for a new one.")
    elif not relay:
        raise Refused("a new site needs --relay.")
    elif any(name.startswith("camera-") for name in profiles):
        require_camera_driver(files)
    if port:
        lines = output("udevadm", "info", "--query=property", f"--name={port}").splitlines()
        rule = port_rule(dict(line.split("=", 1) for line in lines))
    old, new = current_release(), paths.RELEASES / release_name(paths.BUNDLE)
    try:
        if new != old:
            build(new, files)
            try_out(new)
        if not paths.CONFIG.exists():
            options = [f"--relay={relay}", "--port=/dev/facelatch-relay"]
            options += [
                f"--profile={new}/firmware-config/profiles/{n}.toml" for n in ("appliance", *profiles)
            ]
            run(new / "bin/facelatch", "init", paths.CONFIG.parent, *options)
        add_libusb(files)
        if has_cameras := any(value for key, value in settings(new).items() if key.startswith("cameras.")):
            require_camera_driver(files)
            try_cameras(new)
        if port:
            write(paths.PORT_RULE, rule.encode())
        left_to_do = [turn_swap_off(), turn_memory_cgroup_on()]
        go_live(old, new, wait_s)
    finally:
        if current_release() != new and not paths.UPGRADE.exists():
            shutil.rmtree(new, ignore_errors=True)
    if has_cameras and not old:  # an upgrade leaves the choice of units as it is
        run("systemctl", "enable", "--quiet", "--now", "facelatch-camera")
    if new != old:
        for release in set(paths.RELEASES.iterdir()) - {old, new}:
            shutil.rmtree(release)
    print(f"{new.name} is running, and starts with the board. Check it with: sudo facelatch doctor")
    if subprocess.run([paths.COMMAND, "--config", paths.CONFIG, "status"]).returncode:
        print("THE DOOR WILL NOT OPEN until the fault above is mended.")
    for step in filter(None, left_to_do):
        print(step)


def uninstall(purge: bool) -> None:
    data = [paths.CONFIG.parent, paths.STATE]
    named = " and ".join(map(str, data))
    question = f"This erases {named}: every person, the log and the keys. Type erase: "
    if purge and input(question) != "erase":
        raise Refused("nothing was changed.")
    if purge:
        paths.PORT_RULE.unlink(missing_ok=True)
    if paths.RECOVERY.exists():
        run("systemctl", "disable", "--quiet", paths.RECOVERY.name)
        paths.RECOVERY.unlink()
    if old := current_release():
        units = [unit.name for unit in old.glob("systemd/facelatch*")]
        run("systemctl", "disable", "--quiet", "--now", *units)
        switch(old, None)
    programs = [paths.RELEASES.parent, paths.CACHE, paths.CAMERA_CACHE]
    for folder in filter(Path.exists, programs + data if purge else programs):
        shutil.rmtree(folder)
    print("Removed, with its data." if purge else f"Removed. {named} are kept.")


def arguments() -> argparse.Namespace:
    profiles = sorted(path.stem for path in paths.BUNDLE.glob("firmware-config/profiles/[!.]*.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--relay", choices=["modbus", "lcus", "numato", "simulated", "none"], help="its driver"
    )
    parser.add_argument("--port", type=Path, help="the one serial port that is to be /dev/facelatch-relay")
    parser.add_argument("--profile", action="append", default=[], choices=profiles, help="may be repeated")
    parser.add_argument(
        "--wait", type=float, default=300, metavar="SECONDS", help="for the daemon to be ready"
    )
    parser.add_argument("--uninstall", action="store_true", help="remove it, but keep config, keys and store")
    parser.add_argument("--purge", action="store_true", help="with --uninstall, erase those too")
    parser.add_argument("--recover", action="store_true", help="only end an upgrade that was cut short")
    asked = parser.parse_args()
    if asked.purge and not asked.uninstall:
        parser.error("--purge goes with --uninstall")
    return asked


def main() -> None:
    asked = arguments()
    if os.geteuid():
        raise Refused("run this with sudo.")
    os.umask(0o022)
    asked.port = asked.port and asked.port.absolute()
    os.chdir("/")  # the daemon's user may have no right to the stick
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with paths.LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if asked.recover else 0))
        except BlockingIOError:
            return  # nothing was cut short: an installer is at work, and is starting the daemon
        recover()
        if asked.uninstall:
            uninstall(asked.purge)
        elif not asked.recover:
            install(asked.relay, asked.port, asked.profile, asked.wait)
