"""Checks of the board's files, disk and ports."""

import os
import shlex
import shutil
import time
from pathlib import Path

from appliance.config.schema import Driver
from appliance.doctor.findings import Findings, failed, note, passed
from appliance.doctor.survey import Survey
from appliance.keys.folder import Keys
from appliance.reasons import Reason

_LEAST_FREE_MB = 50  # days of a busy door's log
_RESTORE = "Bring the site back from a backup, with `facelatch restore`."


def permissions(site: Survey) -> Findings:
    store, sockets = site.config.store, site.config.sockets
    private = [store.path, store.keys, *store.keys.glob("*.key"), *store.keys.glob("*.json")]
    private += [Keys(store.keys).tls_files[1], sockets.operator]
    guarded = [site.config_path, site.config_path.parent, store.path.parent, sockets.folder]
    forbidden = {
        **dict.fromkeys(guarded, (0o002, "changed by any user", "o-w")),
        **dict.fromkeys([sockets.scanner, sockets.kiosk, sockets.events], (0o007, "used by anyone", "o=")),
        **dict.fromkeys(private, (0o077, "opened by other users", "go=")),
    }
    faults = [
        failed(f"{path} can be {harm}", f"Run `chmod {mode} {shlex.quote(str(path))}`.")
        for path, (bits, harm, mode) in forbidden.items()
        if path.exists() and path.stat().st_mode & bits
    ]
    if store.path.exists() and (owner := store.path.stat().st_uid):  # root can read anyone's
        faults += [
            failed(f"{path} is not the store's owner's", f"Run `chown {owner} {shlex.quote(str(path))}`.")
            for path in private
            if path.exists() and path.stat().st_uid != owner
        ]
    yield from faults or [passed("the keys, the store and the sockets are closed to other users")]


def keys(site: Survey) -> Findings:
    held = Keys(site.config.store.keys)
    try:
        read = {name: held.read(name) for name in ("store", "network", "osdp", "backup")}
        for path in held.folder.glob("*.json"):
            held.read_list(path.stem)
    except OSError as error:
        yield failed(str(error), f"Run this as the daemon's user. If the file is lost or damaged: {_RESTORE}")
        return
    if site.records and site.records.backup_key != read["backup"]:
        yield failed("backup.key has changed, so no secret would open a new backup", _RESTORE)
    else:
        yield passed("all can be read")


def store(site: Survey) -> Findings:
    if not site.records:
        fix = f"Check `store.path`, the keys and that this user may read them. Failing that: {_RESTORE}"
        yield failed(f"{site.config.store.path} cannot be used: {site.store_error}", fix)
    elif damage := site.records.damage:
        yield failed("; ".join(damage[:10]), 'Run `facelatch remove "person N"` for each. Enrol them anew.')
    else:
        yield passed(f"sound, with {len(site.records.people)} enrolled")


def disk(site: Survey) -> Findings:
    folder = site.config.store.path.parent
    free_mb = shutil.disk_usage(folder).free >> 20
    if not os.access(folder, os.W_OK):
        yield failed(f"{folder} cannot be written", "Run this as the daemon's user, or mount it read-write.")
    elif free_mb < _LEAST_FREE_MB:
        yield failed(f"only {free_mb} MB free, and a full disk denies everyone", f"Make room in {folder}.")
    else:
        yield passed(f"{free_mb:,} MB free")


def memory(site: Survey, root: Path = Path("/")) -> Findings:
    """Only a site that systemd runs from /etc/facelatch fails. Any other machine may have other uses."""
    installed = site.config_path.absolute().parent == root / "etc/facelatch"
    if installed and (root / "run/systemd/system").is_dir():
        finding, fix = failed, "Run the installer again, and do what it says at the end."
    else:
        finding, fix = note, "On a door's computer, the installer mends this."
    found = []
    if "memory" not in _text(root / "sys/fs/cgroup/cgroup.controllers").split():
        found.append(finding("the memory cgroup is off, so no limit on memory holds", fix))
    areas = [line.split()[0] for line in _text(root / "proc/swaps").splitlines()[1:]]
    if on_disk := [area for area in areas if not _stays_in_memory(area, root)]:
        found.append(finding(f"swap is on, so faces can reach the disk: {', '.join(on_disk)}", fix))
    yield from found or [passed("limits can be set, and nothing is swapped to a disk")]


def relay(site: Survey) -> Findings:
    """Merely opening a port can reset a board, so only the daemon says whether one answers."""
    config, faults = site.config, site.health.faults if site.health else {}
    section, port = (
        ("relay", config.relay.port) if config.relay.driver.has_port else ("osdp", config.osdp.port)
    )
    if config.relay.driver is Driver.SIMULATED:
        yield note(
            "it is simulated, so no real door opens", "For a door, set `relay.driver` and `relay.port`."
        )
    elif port is None:
        yield passed("this site works no lock")
    elif not port.is_char_device():
        fix = f"Plug it in, and set `{section}.port` to its name under /dev/serial/by-id/."
        if port.name == "facelatch-relay":
            fix = "Plug it in. For an adapter of another make, run the installer again with --port."
        yield failed(f"there is no serial port at {port}", fix)
    elif fault := faults.get(Reason.RELAY_FAULT) or faults.get(Reason.PANEL_FAULT):
        yield failed(fault, f"Check its power, its cable and the `[{section}]` settings.")
    elif site.health:
        yield passed(f"the daemon holds {port}, and reports no fault")
    elif not os.access(port, os.R_OK | os.W_OK):
        yield failed(f"this user may not open {port}", "Add the daemon's user to the group that owns it.")
    else:
        yield passed(f"{port} is there. It was not opened")


def backups(site: Survey) -> Findings:
    settings, mark = site.config.backup, site.config.store.backup_mark
    if settings.folder and not settings.folder.is_dir():
        yield failed(f"there is no folder {settings.folder}", "Mount or make it, or change `backup.folder`.")
    if not mark.exists():
        yield note("none has been made yet", "Run `facelatch backup`.")
    elif (days := (time.time() - mark.stat().st_mtime) / 86_400) > settings.stale_days:
        yield failed(f"the last is {days:.0f} days old", "Run `facelatch backup`, and have it run daily.")
    else:
        yield passed(f"the last is {max(days, 0):.0f} days old")


def _stays_in_memory(swap_area: str, root: Path) -> bool:
    """Whether a swap area is zram with no backing device. Raspberry Pi OS backs zram with a file."""
    backing = root / "sys/block" / Path(swap_area).name / "backing_dev"
    return swap_area.startswith("/dev/zram") and _text(backing).strip() in ("", "none")


def _text(kernel_file: Path) -> str:
    """A kernel file's text, or "" if the kernel lacks that feature."""
    return kernel_file.read_text() if kernel_file.exists() else ""
