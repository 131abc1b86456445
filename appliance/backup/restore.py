"""Bringing a site back from a backup. All of it is made ready beside the old files before any is replaced."""

import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from appliance.access.records import EventKind
from appliance.backup import archive, carry_over
from appliance.backup.make import STAMP, About
from appliance.config.editing import edited
from appliance.config.fallback import configs_for_locking, last_good_path, usable_tables
from appliance.config.loading import FILE_NAME, config_from, parse_config
from appliance.config.schema import Config, StoreConfig
from appliance.errors import SetupError
from appliance.keys.folder import Keys
from appliance.store.database import Store, connect, open_store, read_store, unserved
from appliance.store.schema import known_migrations
from appliance.system.files import set_mark, sync_folder, whole_file, write_whole

_SIDE_FILES = ("-wal", "-shm")
_NOT_ITS_FAULT = ("SQLITE_FULL", "SQLITE_IOERR_SHM", "SQLITE_CANTOPEN", "SQLITE_BUSY", "SQLITE_READONLY")


@dataclass(frozen=True)
class Restored:
    """The result of a restore."""

    set_aside: list[Path]
    carried_over: list[str] | None  # `None` if there was no readable store of this site to carry changes from


@dataclass(frozen=True)
class Restoration:
    """A backup that has been read and found whole. Nothing has changed until `apply`."""

    about: About
    config_path: Path
    config: Config
    _contents: zipfile.ZipFile

    @property
    def in_the_way(self) -> list[Path]:
        store = self.config.store
        return [path for path in (self.config_path, store.keys, *_files_of(store.path)) if path.exists()]

    @property
    def replaced(self) -> Config:
        """The config of the site that is there now, or else the backup's."""
        with suppress(SetupError):
            return configs_for_locking(self.config_path)[0]
        return self.config

    def apply(self, by: str) -> Restored:
        """Restore the site. If it fails or is cut off, it can be run again."""
        store, old = self.config.store, self.replaced
        staged = StoreConfig(
            *(path.with_name(f".restoring-{path.name}") for path in (store.path, store.keys))
        )
        with ExitStack() as stack:
            for used in {store.path, old.store.path, self.config.sockets.folder, old.sockets.folder}:
                if used.exists():
                    stack.enter_context(unserved(used))
            _delete(staged)
            stack.callback(_delete, staged)
            self._unpack(staged)
            carried, config_text, day = self._carry_over(staged, old, by)
            if self.about.lockdown or old.store.lockdown_mark.exists():
                set_mark(store.lockdown_mark, present=True)
            set_mark(store.review_mark, present=True)
            return Restored(self._swap_in(staged, config_text, day), carried)

    def _unpack(self, staged: StoreConfig) -> None:
        staged.path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        Keys(staged.keys).make_folder()
        for name in self._contents.namelist():
            if name.startswith("keys/"):
                write_whole(staged.keys / Path(name).name, self._contents.read(name))
        with self._contents.open("store") as entry, whole_file(staged.path) as file:
            shutil.copyfileobj(entry, file)

    def _carry_over(self, staged: StoreConfig, old: Config, by: str) -> tuple[list[str] | None, str, int]:
        """Returns what was carried over, the config's text, and the site's age in days."""
        config_text, old_keys, keys = (
            self._contents.read(FILE_NAME).decode(),
            Keys(old.store.keys),
            Keys(staged.keys),
        )
        # With the backup's key, since the site's own may be what was lost.
        with (
            _readable_store(replace(old, store=StoreConfig(old.store.path, staged.keys))) as current,
            open_store(replace(self.config, store=staged)) as restored,
        ):
            with restored.commit():
                since = carry_over.changes_since(restored, current)
                carry_over.keep_place_in_site(restored, current, old_keys, keys)
                carry_over.skip_used_ids(restored, current, self.about.made)
                restored.log.add(EventKind.RESTORED, detail=f"from {self.about.made:%F %T %Z}", by=by)
                carried = carry_over.CarryOver(restored, since, by).apply() if since else None
            restored.erase_deleted()
            day = restored.clock.age_days()
        if current or _have_one_store_key(old_keys, keys):
            revoked = carry_over.revoke_again(keys, old_keys, is_newer=since is None or since.is_continuation)
            stricter: dict[str, object] = {}
            with suppress(SetupError):
                stricter = carry_over.stricter_settings(self.config, _in_force(self.config_path))
            config_text = edited(config_text, stricter)
            carried = (
                None if carried is None else [*carried, *revoked, *(f"the setting {key}" for key in stricter)]
            )
        return carried, config_text, day

    def _swap_in(self, staged: StoreConfig, config_text: str, day: int) -> list[Path]:
        """Move the new files into place. The old config and store go last, so that a retry finds them."""
        store, suffix, aside = self.config.store, f"before-{datetime.now(UTC):{STAMP}}-day{day}", []

        def set_aside(path: Path, move: Callable[[Path, Path], None]) -> None:
            if path.exists():
                aside.append(_unused_name(f"{path}.{suffix}"))
                move(path, aside[-1])

        with whole_file(self.config_path) as file:  # the last step that needs room
            file.write(config_text.encode())
            file.flush()
            os.fchmod(file.fileno(), 0o640)
            set_aside(self.config_path, os.link)
        last_good_path(self.config_path).unlink(missing_ok=True)
        with suppress(sqlite3.Error), closing(connect(store.path)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        set_aside(store.keys, os.rename)
        staged.keys.rename(store.keys)
        set_aside(store.path, os.link)
        for side_file in _files_of(store.path)[1:]:
            set_aside(side_file, os.rename)
        staged.path.replace(store.path)
        for folder in (store.keys.parent, store.path.parent):
            sync_folder(folder)
        return aside


@contextmanager
def restoration(path: Path, secret: str, folder: Path) -> Iterator[Restoration]:
    """Raises `SetupError`. The config goes into `folder`, and the rest where that config says."""
    folder.mkdir(mode=0o750, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as plain:
        archive.read_into(plain, path, "backup", secret)
        with zipfile.ZipFile(plain) as contents:
            about = msgspec.json.decode(contents.read("about.json"), type=About)
            if not about.migrations <= known_migrations():
                raise SetupError(f"{path} is from a newer release")
            config = parse_config(contents.read(FILE_NAME).decode(), folder / FILE_NAME)
            plan = Restoration(about, folder / FILE_NAME, config, contents)
            _require_no_other_site(plan)
            yield plan


def delete_replaced_stores(config: Config, today: int) -> None:
    """A store that a restore has set aside holds faces, so it expires as a backup does."""
    store = config.store.path
    names = {path.name for path in _files_of(store)}
    for path in store.parent.iterdir():
        parts = re.fullmatch(r"(.+)\.before-\w+-day(\d+)\+*", path.name)
        if parts and parts[1] in names and int(parts[2]) < today - config.backup.keep_days:
            path.unlink()


def _require_no_other_site(plan: Restoration) -> None:
    """Refuse if the backup's absolute paths point at another site, as in a test restore beside a live one."""
    here = plan.config_path
    elsewhere = [path for path in plan.in_the_way if not path.resolve().is_relative_to(here.resolve().parent)]
    if elsewhere and not (here.exists() and plan.replaced.store == plan.config.store):
        raise SetupError(
            f"the backup's config names {elsewhere[0]}, which belongs to another site than {here.parent}. "
            "Restore into that site's own folder, or on another computer."
        )


@contextmanager
def _readable_store(config: Config) -> Iterator[Store | None]:
    """`None` if it is missing, damaged or another site's. A fault of the disk is raised."""
    with ExitStack() as stack:
        store = None
        try:
            if config.store.path.exists():
                opened = stack.enter_context(read_store(config))
                opened.people.ids()
                store = opened
        except (sqlite3.Error, ValueError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NOT_ITS_FAULT):
                raise
        yield store


def _in_force(config_path: Path) -> Config:
    return config_from(usable_tables(config_path)[0], config_path)


def _have_one_store_key(first: Keys, second: Keys) -> bool:
    with suppress(OSError):
        return first.read("store") == second.read("store")
    return False


def _files_of(store: Path) -> list[Path]:
    return [store, *(Path(f"{store}{suffix}") for suffix in _SIDE_FILES)]


def _unused_name(name: str) -> Path:
    while Path(name).exists():
        name += "+"
    return Path(name)


def _delete(staged: StoreConfig) -> None:
    shutil.rmtree(staged.keys, ignore_errors=True)
    for path in [*_files_of(staged.path), *staged.path.parent.glob(f".{staged.path.name}.*")]:
        path.unlink(missing_ok=True)
