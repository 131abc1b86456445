"""Install facelatch on this board from the bundle that holds this file, or upgrade it, or remove it."""

import argparse
import ctypes.util
import fcntl
import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import venv
from dataclasses import dataclass, replace
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
RELEASES = Path("/opt/facelatch/releases")
CURRENT = Path("/opt/facelatch/current")
COMMAND = Path("/usr/local/bin/facelatch")
CONFIG = Path("/etc/facelatch/facelatch.toml")
STATE = Path("/var/lib/facelatch")
CACHE = Path("/var/cache/facelatch")
CAMERA_CACHE = Path("/var/cache/facelatch-camera")
UNITS = Path("/etc/systemd/system")
PORT_RULE = Path("/etc/udev/rules.d/70-facelatch.rules")  # it hides the general rule of the same name
LOCK = Path("/run/facelatch-install.lock")
UPGRADE = Path("/opt/facelatch/upgrade.json")  # there only while one is under way
RECOVERY = UNITS / "facelatch-recover.service"
TRIAL = Path("/run/systemd/system/facelatch.service.d/trial.conf")
CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
PI_COMMAND_LINE = Path("/boot/firmware/cmdline.txt")
BOARD_FILES = {
    "systemd/sysusers.conf": Path("/etc/sysusers.d/facelatch.conf"),
    "systemd/tmpfiles.conf": Path("/etc/tmpfiles.d/facelatch.conf"),
    "firmware-config/70-facelatch.rules": Path("/usr/local/lib/udev/rules.d/70-facelatch.rules"),
    "firmware-config/72-facelatch-camera.rules": Path(
        "/usr/local/lib/udev/rules.d/72-facelatch-camera.rules"
    ),
    "firmware-config/85-brltty.rules": Path("/etc/udev/rules.d/85-brltty.rules"),
    "firmware-config/watchdog.conf": Path("/etc/systemd/system.conf.d/facelatch.conf"),
    "firmware-config/journal.conf": Path("/etc/systemd/journald.conf.d/facelatch.conf"),
}
# No release owns this unit, so it is there whichever release's units are.
RECOVERY_TEXT = """\
[Unit]
Description=Finish or undo a facelatch upgrade that was cut short
ConditionPathExists={upgrade}
Before=facelatch.service facelatch-web.service facelatch-bridge.service facelatch-backup.service
Before=facelatch-camera.service facelatch-broker.service facelatch-monitor.service facelatch-mqtt.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart={release}/bin/python -I {release}/install.py --recover

[Install]
WantedBy=multi-user.target facelatch.service
"""
TRIAL_TEXT = """\
# A release on trial has its sockets where no client looks. So it takes no change that a rollback would lose.
[Service]
RuntimeDirectory=facelatch-trial
RuntimeDirectoryMode=0700
BindPaths=/run/facelatch-trial:/run/facelatch
"""


class Refused(Exception):
    pass


@dataclass(frozen=True)
class Upgrade:
    """What is noted on the disk, so that it can be ended after a power cut. Releases are by their names."""

    old: str | None
    new: str
    store: str
    passed: bool = False

    @property
    def saved(self) -> Path:
        """The store's files as they were. The folder has this name only while they are to be put back."""
        return Path(self.store).with_name("before-upgrade")

    @property
    def unfinished_copy(self) -> Path:
        return self.saved.with_suffix(".part")

    def note(self) -> None:
        """After all that came before is on the disk, and before anything that follows."""
        os.sync()
        write(UPGRADE, json.dumps(vars(self)).encode())
        os.sync()


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def release_name(bundle: Path) -> str:
    (wheel,) = bundle.glob("wheels/facelatch-*.whl")
    return (
        f"{wheel.name.split('-')[1]}-{hashlib.sha256((bundle / 'SHA256SUMS').read_bytes()).hexdigest()[:8]}"
    )


def check_bundle(bundle: Path) -> list[Path]:
    """Returns its own files, without those that another computer has left on the stick."""
    lines = (bundle / "SHA256SUMS").read_text().splitlines()
    sums = {Path(name): digest for digest, name in (line.split("  ", 1) for line in lines)}
    for name, digest in sums.items():
        if (
            not (bundle / name).is_file()
            or hashlib.sha256((bundle / name).read_bytes()).hexdigest() != digest
        ):
            raise Refused(f"{name} is missing or damaged. Copy the bundle to the stick again.")
    target = json.loads((bundle / "target.json").read_text())
    # A Raspberry Pi may run a 32-bit system on a 64-bit kernel.
    arch = platform.machine() if sys.maxsize > 2**32 else "a 32-bit system"
    python = "{}.{}".format(*sys.version_info)
    if target != {"arch": arch, "python": python}:
        raise Refused(
            f"the bundle is for {target['arch']} with Python {target['python']}, and this is {arch} with "
            f"Python {python}. Build one with the right --arch and --suite."
        )
    return list(sums)


def port_rule(properties: dict[str, str]) -> str:
    """For one port, from what udev knows of it. A CH340 has no serial number, so its socket counts."""
    if properties.get("SUBSYSTEM") != "tty":
        raise Refused("--port must name a serial port.")
    if properties.get("ID_BUS") == "usb":
        match = f'ENV{{ID_PATH}}=="{properties["ID_PATH"]}"'
    else:
        match = f'KERNEL=="{Path(properties["DEVNAME"]).name}"'
    return (
        f'ACTION!="remove", SUBSYSTEM=="tty", {match}, SYMLINK+="facelatch-relay", '
        'OWNER="facelatch", GROUP="root", MODE="0600", ENV{ID_MM_DEVICE_IGNORE}="1"\n'
    )


def board_files(release: Path) -> dict[Path, Path]:
    """Each file outside the release, and the file in it of which that is a copy. Old releases have fewer."""
    files = {place: release / name for name, place in BOARD_FILES.items() if (release / name).exists()}
    for unit in release.glob("systemd/facelatch*"):
        files[UNITS / unit.name] = unit
        if unit.suffix == ".service":
            files[UNITS / f"{unit.name}.d/hardening.conf"] = release / "systemd/hardening.conf"
    return files


def build(release: Path, files: list[Path]) -> None:
    print(f"Building {release.name}.")
    shutil.rmtree(release, ignore_errors=True)
    venv.create(release, symlinks=True)
    python, (packages,) = release / "bin/python", release.glob("lib/python*/site-packages")
    places = {"systemd": release / "systemd", "firmware-config": release / "firmware-config"}
    places |= {"python3-systemd": packages / "systemd", "install.py": release / "install.py"}
    places["nats-server"] = release / "nats-server"
    for name in files:
        if place := places.get(name.parts[0]):
            copy(BUNDLE / name, place.joinpath(*name.parts[1:]))
    for program in release.glob("nats-server/nats-server"):
        program.chmod(0o755)  # a stick may have lost that
    wheels = {name.name.split("-")[0]: BUNDLE / name for name in files if name.suffix == ".whl"}
    pip = [python, wheels.pop("pip") / "pip", "--isolated", "--quiet", "--no-cache-dir"]
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", *wheels.values())
    # The services cannot write bytecode. pip would compile on one core, and the libraries' tests too.
    run(python, "-m", "compileall", "-q", "-j0", "-x", "/tests/", packages)


def try_out(release: Path) -> None:
    """As the daemon's user, so that the code which this compiles is the daemon's to use."""
    run("systemd-sysusers", release / "systemd/sysusers.conf")
    run("systemd-tmpfiles", "--create", release / "systemd/tmpfiles.conf")
    for compiled in [*CACHE.rglob("*.nb[ic]"), *CAMERA_CACHE.rglob("*.nb[ic]")]:
        if not compiled.stat().st_size:  # a power cut left it so, and numba would fail on it for good
            compiled.unlink()
    as_daemon = ["runuser", "-u", "facelatch", "--", "env", f"XDG_CACHE_HOME={CACHE}"]
    if CONFIG.exists():
        output(*as_daemon, release / "bin/facelatch", "--config", CONFIG, "config", "show")
    print("Trying it on a simulated door.")
    output(*as_daemon, release / "bin/facelatch", "demo")


def settings(release: Path) -> dict[str, object]:
    shown = output(release / "bin/facelatch", "--config", CONFIG, "config", "show", "--json")
    return {each["key"]: each["value"] for each in map(json.loads, shown.splitlines())}


def require_camera_driver(files: list[Path]) -> None:
    if not any(name.match("wheels/pyrealsense2-*.whl") for name in files):
        raise Refused("this door has a camera, and the bundle has no driver. Build one with --realsense.")


def add_libusb(files: list[Path]) -> None:
    """pyrealsense2 does not load without it, and a small system may lack it."""
    packages = [BUNDLE / name for name in files if name.match("libusb/*.deb")]
    if packages and not ctypes.util.find_library("usb-1.0"):
        run("dpkg", "--install", *packages)


def try_cameras(release: Path) -> None:
    """As their user, so that their service need not compile its code while people wait at the door."""
    print("Checking the cameras' driver.")
    as_camera = ["runuser", "-u", "facelatch-camera", "--", "env", f"XDG_CACHE_HOME={CAMERA_CACHE}"]
    output(*as_camera, release / "bin/facelatch", "--config", CONFIG, "camera", "--check")


def copy(source: Path, place: Path) -> None:
    """Without its mode, which means nothing on a FAT stick."""
    write(place, source.read_bytes())


def write(place: Path, content: bytes) -> None:
    """A power cut leaves the old content or the new."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with (draft := place.with_name(f".{place.name}.new")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file)
    draft.replace(place)


def point(link: Path, target: Path) -> None:
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def current_release() -> Path | None:
    return CURRENT.resolve() if CURRENT.exists() else None


def switch(old: Path | None, new: Path | None) -> None:
    """Put one release's files and links in the place of another's."""
    for link, target in ((CURRENT, new), (COMMAND, CURRENT / "bin/facelatch")):
        if new and target:
            point(link, target)
        else:
            link.unlink(missing_ok=True)
    files = board_files(new) if new else {}
    for place, source in files.items():
        copy(source, place)
    for place in board_files(old).keys() - files.keys() if old else ():
        place.unlink(missing_ok=True)
    os.sync()
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "systemd-journald")
    run("journalctl", "--flush")
    run("udevadm", "control", "--reload")
    run("udevadm", "trigger", "--settle", "--subsystem-match=tty", "--subsystem-match=video4linux")


def stop() -> None:
    """Both have the store open. A pattern, unlike a name, may match no unit."""
    run("systemctl", "stop", "facelatch.servic[e]", "facelatch-backup.servic[e]")


def start(wait_s: float) -> None:
    try:
        subprocess.run(["systemctl", "start", "facelatch"], check=True, timeout=wait_s)
    except subprocess.SubprocessError as error:
        raise Refused("the daemon did not become ready. `journalctl -u facelatch` says why.") from error


def store_files(store: Path) -> list[Path]:
    """With its write-ahead log, and the daemon's own files that are named after it."""
    files = (path for path in store.parent.iterdir() if path.name.startswith(store.stem))
    return [path for path in files if path.is_file() and not path.is_symlink()]


def save_store(upgrade: Upgrade) -> None:
    store, folder = Path(upgrade.store), upgrade.unfinished_copy
    folder.mkdir(mode=0o700)
    # An empty log, if it has none, is what will replace the log of a release that fails.
    (log := folder / f"{store.name}-wal").touch(0o600)
    os.chown(log, store.parent.stat().st_uid, store.parent.stat().st_gid)
    for path in store_files(store):
        os.chown(shutil.copy2(path, folder), path.stat().st_uid, path.stat().st_gid)
    os.sync()
    folder.rename(upgrade.saved)
    os.sync()


def put_back_store(upgrade: Upgrade) -> None:
    """By renames alone, so it needs no room, and can go on from wherever it was cut short."""
    if upgrade.saved.exists():
        for suffix in ("-shm", "-journal"):
            Path(upgrade.store + suffix).unlink(missing_ok=True)
        for path in list(upgrade.saved.iterdir()):
            path.replace(upgrade.saved.parent / path.name)


def end_upgrade() -> None:
    """Keep the new release if it passed its trial, and else put all back. Leaves the daemon stopped."""
    upgrade = Upgrade(**json.loads(UPGRADE.read_text()))
    stop()
    if not upgrade.passed:
        put_back_store(upgrade)
        switch(RELEASES / upgrade.new, RELEASES / upgrade.old if upgrade.old else None)
    for folder in filter(Path.exists, [upgrade.saved, upgrade.unfinished_copy]):
        shutil.rmtree(folder)
    TRIAL.unlink(missing_ok=True)
    run("systemctl", "daemon-reload")
    os.sync()
    UPGRADE.unlink()
    os.sync()
    clients = (
        f"facelatch-{name}.servic[e]" for name in ("web", "bridge", "camera", "broker", "monitor", "mqtt")
    )
    run("systemctl", "--no-block", "try-restart", *clients)


def recover() -> None:
    """After a power cut, or an installer that was killed."""
    if UPGRADE.exists():
        end_upgrade()
        if release := current_release():
            print(f"An upgrade was cut short. Starting {release.name}.")
            run("systemctl", "--no-block", "start", "facelatch")


def go_live(old: Path | None, new: Path, wait_s: float) -> None:
    store = Path(str(settings(new)["store.path"])).resolve()
    # One for the copy, and two for a migration, which goes through the write-ahead log.
    needed = 3 * sum(path.stat().st_size for path in store_files(store))
    if shutil.disk_usage(store.parent).free < needed:
        raise Refused(f"a safe upgrade needs {needed / 1e6:.0f} MB free beside {store}.")
    print(f"Starting {new.name}.")
    write(RECOVERY, RECOVERY_TEXT.format(upgrade=UPGRADE, release=new).encode())
    run("systemctl", "enable", "--quiet", RECOVERY.name)
    upgrade = Upgrade(old.name if old else None, new.name, str(store))
    upgrade.note()
    try:
        stop()
        write(TRIAL, TRIAL_TEXT.encode())
        save_store(upgrade)
        switch(old, new)
        start(wait_s)
        run("systemctl", "enable", "--quiet", "facelatch")
        replace(upgrade, passed=True).note()
    finally:
        end_upgrade()
        if release := current_release():
            start(wait_s)
            if release != new:
                print(f"{release.name} is running again, with the store as it was.")


def turn_swap_off() -> str | None:
    """Now and at each boot. Returns what is left for the technician to do."""
    # The target starts what fstab, zram-generator and rpi-swap set up. Raspberry Pi OS 12 has the service.
    run("systemctl", "mask", "--quiet", "swap.target", "dphys-swapfile.service")
    if subprocess.run(["swapoff", "--all"]).returncode:
        return "REBOOT THE BOARD to turn swap off. Until then, faces can reach the card."
    return None


def turn_memory_cgroup_on() -> str | None:
    """From the next boot. Returns what is left for the technician to do."""
    if CONTROLLERS.exists() and "memory" in CONTROLLERS.read_text().split():
        return None
    if not PI_COMMAND_LINE.exists():
        return "NO LIMIT ON MEMORY HOLDS until the kernel is booted with cgroup v2 and its memory controller."
    before = PI_COMMAND_LINE.read_bytes()
    line, end, rest = before.partition(b"\n")  # the firmware reads only the first line
    # It goes last, since the last word on the matter wins, and the firmware puts its own first.
    words = [word for word in line.split(b" ") if word.strip() != b"cgroup_enable=memory"]
    after = b" ".join(words).rstrip() + b" cgroup_enable=memory" + end + rest
    if after != before:
        write(PI_COMMAND_LINE.with_suffix(".before-facelatch"), before)
        write(PI_COMMAND_LINE, after)
        os.sync()
    return f"REBOOT THE BOARD. {PI_COMMAND_LINE} then turns on the memory cgroup, which the limits need."


def install(relay: str | None, port: Path | None, profiles: list[str], wait_s: float) -> None:
    files = check_bundle(BUNDLE)
    if CONFIG.exists():
        print(f"Keeping the site of {CONFIG}. --relay and --profile are for a new one.")
    elif not relay:
        raise Refused("a new site needs --relay.")
    elif any(name.startswith("camera-") for name in profiles):
        require_camera_driver(files)
    if port:
        lines = output("udevadm", "info", "--query=property", f"--name={port}").splitlines()
        rule = port_rule(dict(line.split("=", 1) for line in lines))
    old, new = current_release(), RELEASES / release_name(BUNDLE)
    try:
        if new != old:
            build(new, files)
            try_out(new)
        if not CONFIG.exists():
            options = [f"--relay={relay}", "--port=/dev/facelatch-relay"]
            options += [
                f"--profile={new}/firmware-config/profiles/{n}.toml" for n in ("appliance", *profiles)
            ]
            run(new / "bin/facelatch", "init", CONFIG.parent, *options)
        add_libusb(files)
        if has_cameras := any(value for key, value in settings(new).items() if key.startswith("cameras.")):
            require_camera_driver(files)
            try_cameras(new)
        if port:
            write(PORT_RULE, rule.encode())
        left_to_do = [turn_swap_off(), turn_memory_cgroup_on()]
        go_live(old, new, wait_s)
    finally:
        if current_release() != new and not UPGRADE.exists():
            shutil.rmtree(new, ignore_errors=True)
    if has_cameras and not old:  # an upgrade leaves the choice of units as it is
        run("systemctl", "enable", "--quiet", "--now", "facelatch-camera")
    if new != old:
        for release in set(RELEASES.iterdir()) - {old, new}:
            shutil.rmtree(release)
    print(f"{new.name} is running, and starts with the board. Check it with: sudo facelatch doctor")
    if subprocess.run([COMMAND, "--config", CONFIG, "status"]).returncode:
        print("THE DOOR WILL NOT OPEN until the fault above is mended.")
    for step in filter(None, left_to_do):
        print(step)


def uninstall(purge: bool) -> None:
    question = f"This erases {CONFIG.parent} and {STATE}: every person, the log and the keys. Type erase: "
    if purge and input(question) != "erase":
        raise Refused("nothing was changed.")
    if purge:
        PORT_RULE.unlink(missing_ok=True)
    if RECOVERY.exists():
        run("systemctl", "disable", "--quiet", RECOVERY.name)
        RECOVERY.unlink()
    if old := current_release():
        run(
            "systemctl",
            "disable",
            "--quiet",
            "--now",
            *(unit.name for unit in old.glob("systemd/facelatch*")),
        )
        switch(old, None)
    data = [CONFIG.parent, STATE] if purge else []
    for folder in filter(Path.exists, [RELEASES.parent, CACHE, CAMERA_CACHE, *data]):
        shutil.rmtree(folder)
    print("Removed, with its data." if purge else f"Removed. {CONFIG.parent} and {STATE} are kept.")


def arguments() -> argparse.Namespace:
    profiles = sorted(path.stem for path in BUNDLE.glob("firmware-config/profiles/[!.]*.toml"))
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
    with LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if asked.recover else 0))
        except BlockingIOError:
            return  # nothing was cut short: an installer is at work, and is starting the daemon
        recover()
        if asked.uninstall:
            uninstall(asked.purge)
        elif not asked.recover:
            install(asked.relay, asked.port, asked.profile, asked.wait)


if __name__ == "__main__":
    try:
        main()
    except (Refused, OSError, EOFError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
