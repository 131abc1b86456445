"""A board in a temporary folder. The installer's own code works its files; no program is ever started."""

import json
import os
import platform
import shutil
import sqlite3
import subprocess
import sys
import venv
from contextlib import closing
from pathlib import Path

from tools import bundle
from tools.installer import paths, releases, upgrades
from tools.installer.command import install

_CHANGES = {
    "open",
    "flush",
    "__exit__",
    "sendfile",
    "mkdir",
    "rmdir",
    "unlink",
    "symlink",
    "rename",
    "replace",
}
_FILE_SYSTEMS = ("etc", "opt", "usr", "var")


class Board:
    """A state maps each path under `root` to a file's bytes, a link's target, or `None` for a folder."""

    def __init__(self, folder, monkeypatch):
        self.root, self.stick = folder / "root", folder / "stick"
        self.running = None
        self.settings, self.commands = {}, []  # beyond the store's path; the words of all that has been run
        self._on_disk, self._flushed = {}, set()
        for name, path in list(vars(paths).items()):
            if isinstance(path, Path):
                monkeypatch.setattr(paths, name, self._inside(path))
        files = {name: self._inside(path) for name, path in paths.BOARD_FILES.items()}
        monkeypatch.setattr(paths, "BOARD_FILES", files)
        monkeypatch.setattr(paths, "BUNDLE", self.stick)
        monkeypatch.setattr(subprocess, "run", self._run)
        monkeypatch.setattr(venv, "create", _make_environment)
        monkeypatch.setattr(os, "sync", self._sync)
        monkeypatch.setattr(os, "fsync", lambda file: self._flush(Path(file.name)))
        self.store = paths.STATE / "facelatch.db"
        for path in (paths.STATE, paths.COMMAND.parent, paths.CONFIG.parent):
            path.mkdir(parents=True)
        paths.CONFIG.write_text("the site's")

    def install(self, version, more=(), without=()):
        """Every file of one version differs from another's, and each has one unit of its own."""
        shutil.rmtree(self.stick, ignore_errors=True)
        wheels = (f"wheels/{name}-{version}-any.whl" for name in ("pip", "facelatch"))
        units = ("systemd/facelatch.service", f"systemd/facelatch-{version}.timer", "systemd/hardening.conf")
        installer = ("install.py", "installer/command.py")
        for name in {*installer, *wheels, *units, *paths.BOARD_FILES, *more} - set(without):
            (self.stick / name).parent.mkdir(parents=True, exist_ok=True)
            (self.stick / name).write_text(f"{name} of {version}")
        target = {"arch": platform.machine(), "python": "{}.{}".format(*sys.version_info)}
        (self.stick / "target.json").write_text(json.dumps(target))
        bundle.seal(self.stick)
        upgrades.recover()
        install(None, None, [], wait_s=1)

    def boot(self):
        """As systemd would."""
        self.running = None
        if (paths.UNITS / "multi-user.target.wants" / paths.RECOVERY.name).exists():
            unit = dict(line.split("=") for line in paths.RECOVERY.read_text().splitlines() if "=" in line)
            if Path(unit["ConditionPathExists"]).exists():
                python, _, script, _ = map(Path, unit["ExecStart"].split())
                assert python.read_text()
                assert script.read_text()
                assert (script.parent / "installer/command.py").read_text()
                upgrades.recover()
        if not self.running:
            self._start()

    def rows(self):
        with closing(sqlite3.connect(self.store)) as db:
            return [row for (row,) in db.execute("SELECT * FROM rows")]

    def add_row(self, row):
        """It is left in the write-ahead log, as by a daemon that was killed."""
        with closing(sqlite3.connect(self.store, isolation_level=None)) as db:
            db.executescript("PRAGMA synchronous=0; PRAGMA page_size=512; PRAGMA journal_mode=WAL")
            db.execute("CREATE TABLE IF NOT EXISTS rows(row)")
            db.execute("INSERT INTO rows VALUES (?)", [row])
            files = {path: path.read_bytes() for path in (self.store, Path(f"{self.store}-wal"))}
        for path, content in files.items():
            path.write_bytes(content)
            self._flush(path)

    def cuts(self, job):
        """Do `job`, and return each state that a power cut at some moment of it could have left."""
        found, last = {}, None

        def look(frame, event, function):
            nonlocal last
            if event != "c_return" or function.__name__ not in _CHANGES:
                return
            if frame.f_code.co_filename != __file__ and (now := self._state()) != last:
                last = now
                found.update({frozenset(state.items()): state for state in self._survivals(now)})

        self._sync()
        sys.setprofile(look)
        try:
            job()
        finally:
            sys.setprofile(None)
        return list(found.values())

    def become(self, state):
        now = self._state()
        for name in sorted(now, reverse=True):
            if now[name] != state.get(name, False):
                (Path.rmdir if now[name] is None else Path.unlink)(self.root / name)
        for name, content in sorted(state.items()):
            if now.get(name, False) == content:
                continue
            if content is None:
                (self.root / name).mkdir()
            else:
                (Path.symlink_to if isinstance(content, str) else Path.write_bytes)(self.root / name, content)

    def _survivals(self, now):
        """All is kept; or content that was not flushed is lost; or one file system is as last synced."""
        now = {name: content for name, content in now.items() if not name.startswith("run")}
        yield now
        yield {
            name: b"" if isinstance(held, bytes) and self._mark(name, held) not in self._flushed else held
            for name, held in now.items()
        }
        for late in _FILE_SYSTEMS:
            yield {name: content for name, content in now.items() if not name.startswith(late)} | {
                name: content for name, content in self._on_disk.items() if name.startswith(late)
            }

    def _inside(self, path):
        return self.root / path.relative_to("/")

    def _state(self, folder=""):
        state = {}
        for entry in list(os.scandir(f"{self.root}/{folder}")):
            name = folder + entry.name
            if entry.is_symlink():
                state[name] = str(Path(entry).readlink())
            elif entry.is_dir():
                state |= {name: None} | self._state(f"{name}/")
            else:
                with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                    state[name] = file.read()
        return state

    def _sync(self):
        self._on_disk = self._state()
        self._flushed = {self._mark(name, content) for name, content in self._on_disk.items()}

    def _flush(self, path):
        self._flushed.add(self._mark(path, path.read_bytes()))

    def _mark(self, name, content):
        """It stays the same through a rename, but not for a copy."""
        return (self.root / name).lstat().st_ino, content

    def _start(self):
        """Version 2 migrates the store. Version 3 migrates it, spoils it, and is never ready."""
        self.running = version = releases.current_release().name.split("-")[0]
        if version != "1" and "migrated" not in self.rows():
            self.add_row("migrated")
        if version == "3":
            self.store.write_text("spoilt")
            self.store.with_suffix(".frames").write_text("spoilt")
            raise subprocess.TimeoutExpired("systemctl", 1)

    def _run(self, command, **_):
        said = ""
        self.commands.append([Path(word).name for word in command if not str(word).startswith("-")])
        match self.commands[-1]:
            case ["systemctl", "start", "facelatch"]:
                self._start()
            case ["systemctl", "stop", *_]:
                self.running = None
            case ["systemctl", "enable", unit]:
                (link := paths.UNITS / "multi-user.target.wants" / unit).parent.mkdir(exist_ok=True)
                if not link.is_symlink():
                    link.symlink_to(paths.UNITS / unit)
            case ["python", "pip", *_]:
                command[0].with_name("facelatch").write_text(f"the program in {command[0].parent}")
            case ["facelatch", _, "config", "show"]:
                settings = self.settings | {"store.path": str(self.store)}
                said = "\n".join(json.dumps({"key": key, "value": value}) for key, value in settings.items())
        return subprocess.CompletedProcess(command, 0, said)


def _make_environment(release, symlinks):
    (release / "lib/python3/site-packages").mkdir(parents=True)
    (release / "bin").mkdir()
    (release / "bin/python").write_text(f"the interpreter in {release}")
