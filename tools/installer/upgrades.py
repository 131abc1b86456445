"""Starting a new release so that a failure, or a power cut at any moment, brings the old one back."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from . import paths
from .releases import current_release, settings, switch
from .system import Refused, run, write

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
ExecStart={release}/bin/python -Es {release}/install.py --recover

[Install]
WantedBy=multi-user.target facelatch.service
"""
TRIAL_TEXT = """\
# A release on trial has its sockets where no client looks, and no network. So it takes no change that a
# rollback would lose, and sends the other doors no event whose id a rollback would use again.
[Service]
RuntimeDirectory=facelatch-trial
RuntimeDirectoryMode=0700
BindPaths=/run/facelatch-trial:/run/facelatch
IPAddressDeny=any
"""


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
        write(paths.UPGRADE, json.dumps(vars(self)).encode())
        os.sync()


def go_live(old: Path | None, new: Path, wait_s: float) -> None:
    store = Path(str(settings(new)["store.path"])).resolve()
    # One for the copy, and two for a migration, which goes through the write-ahead log.
    needed = 3 * sum(path.stat().st_size for path in store_files(store))
    if shutil.disk_usage(store.parent).free < needed:
        raise Refused(f"a safe upgrade needs {needed / 1e6:.0f} MB free beside {store}.")
    print(f"Starting {new.name}.")
    write(paths.RECOVERY, RECOVERY_TEXT.format(upgrade=paths.UPGRADE, release=new).encode())
    run("systemctl", "enable", "--quiet", paths.RECOVERY.name)
    upgrade = Upgrade(old.name if old else None, new.name, str(store))
    upgrade.note()
    try:
        stop()
        write(paths.TRIAL, TRIAL_TEXT.encode())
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
                print("`journalctl -u facelatch` shows any use of the exit button meanwhile.")


def recover() -> None:
    """After a power cut, or an installer that was killed."""
    if paths.UPGRADE.exists():
        end_upgrade()
        if release := current_release():
            print(f"An upgrade was cut short. Starting {release.name}.")
            run("systemctl", "--no-block", "start", "facelatch")


def end_upgrade() -> None:
    """Keep the new release if it passed its trial, and else put all back. Leaves the daemon stopped."""
    upgrade = Upgrade(**json.loads(paths.UPGRADE.read_text()))
    stop()
    if not upgrade.passed:
        put_back_store(upgrade)
        switch(paths.RELEASES / upgrade.new, paths.RELEASES / upgrade.old if upgrade.old else None)
    for folder in filter(Path.exists, [upgrade.saved, upgrade.unfinished_copy]):
        shutil.rmtree(folder)
    paths.TRIAL.unlink(missing_ok=True)
    run("systemctl", "daemon-reload")
    os.sync()
    paths.UPGRADE.unlink()
    os.sync()
    clients = (
        f"facelatch-{name}.servic[e]" for name in ("web", "bridge", "camera", "broker", "monitor", "mqtt")
    )
    run("systemctl", "--no-block", "try-restart", *clients)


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
