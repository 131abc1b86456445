"""Building a release in its own folder, trying it, and switching the board over to it."""

import json
import os
import shutil
import venv
from pathlib import Path

from . import paths
from .system import copy, output, point, run


def build(release: Path, files: list[Path]) -> None:
    print(f"Building {release.name}.")
    shutil.rmtree(release, ignore_errors=True)
    venv.create(release, symlinks=True)
    python, (packages,) = release / "bin/python", release.glob("lib/python*/site-packages")
    kept = ("systemd", "firmware-config", "nats-server", "install.py", "installer")
    places = {name: release / name for name in kept} | {"python3-systemd": packages / "systemd"}
    for name in files:
        if place := places.get(name.parts[0]):
            copy(paths.BUNDLE / name, place.joinpath(*name.parts[1:]))
    for program in release.glob("nats-server/nats-server"):
        program.chmod(0o755)  # a stick may have lost that
    wheels = {name.name.split("-")[0]: paths.BUNDLE / name for name in files if name.suffix == ".whl"}
    pip = [python, wheels.pop("pip") / "pip", "--isolated", "--quiet", "--no-cache-dir"]
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", *wheels.values())
    # The services cannot write bytecode. pip would compile on one core, and the libraries' tests too.
    run(python, "-m", "compileall", "-q", "-j0", "-x", "/tests/", packages)


def try_out(release: Path) -> None:
    """As the daemon's user, so that the code which this compiles is the daemon's to use."""
    run("systemd-sysusers", release / "systemd/sysusers.conf")
    run("systemd-tmpfiles", "--create", release / "systemd/tmpfiles.conf")
    for compiled in [*paths.CACHE.rglob("*.nb[ic]"), *paths.CAMERA_CACHE.rglob("*.nb[ic]")]:
        if not compiled.stat().st_size:  # a power cut left it so, and numba would fail on it for good
            compiled.unlink()
    as_daemon = ["runuser", "-u", "facelatch", "--", "env", f"XDG_CACHE_HOME={paths.CACHE}"]
    if paths.CONFIG.exists():
        output(*as_daemon, release / "bin/facelatch", "--config", paths.CONFIG, "config", "show")
    print("Trying it on a simulated door.")
    output(*as_daemon, release / "bin/facelatch", "demo")


def try_cameras(release: Path) -> None:
    """As their user, so that their service need not compile its code while people wait at the door."""
    print("Checking the cameras' driver.")
    as_camera = ["runuser", "-u", "facelatch-camera", "--", "env", f"XDG_CACHE_HOME={paths.CAMERA_CACHE}"]
    output(*as_camera, release / "bin/facelatch", "--config", paths.CONFIG, "camera", "--check")


def settings(release: Path) -> dict[str, object]:
    shown = output(release / "bin/facelatch", "--config", paths.CONFIG, "config", "show", "--json")
    return {each["key"]: each["value"] for each in map(json.loads, shown.splitlines())}


def board_files(release: Path) -> dict[Path, Path]:
    """Each file outside the release, and the file in it of which that is a copy. Old releases have fewer."""
    files = {place: release / name for name, place in paths.BOARD_FILES.items() if (release / name).exists()}
    for unit in release.glob("systemd/facelatch*"):
        files[paths.UNITS / unit.name] = unit
        if unit.suffix == ".service":
            files[paths.UNITS / f"{unit.name}.d/hardening.conf"] = release / "systemd/hardening.conf"
    return files


def current_release() -> Path | None:
    return paths.CURRENT.resolve() if paths.CURRENT.exists() else None


def switch(old: Path | None, new: Path | None) -> None:
    """Put one release's files and links in the place of another's."""
    for link, target in ((paths.CURRENT, new), (paths.COMMAND, paths.CURRENT / "bin/facelatch")):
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
