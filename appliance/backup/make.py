"""One encrypted file that brings a replacement board to the state of this one."""

import re
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec
import tomlkit

from appliance.backup import archive
from appliance.config.fallback import usable_tables
from appliance.config.loading import FILE_NAME, config_from, read_config
from appliance.errors import SetupError
from appliance.keys.folder import Keys
from appliance.store.database import connect, read_store
from appliance.store.schema import known_migrations
from appliance.system.files import write_whole

STAMP = "%Y%m%dT%H%M%SZ"
_ROLLING = "-rolling"
_ALWAYS_KEPT = 2  # so that one bad file does not lose everything


class About(msgspec.Struct, frozen=True):
    """A backup's metadata."""

    made: datetime
    people: int
    lockdown: bool
    migrations: frozenset[str]


@dataclass(frozen=True)
class Made:
    """The result of making a backup."""

    path: Path
    expired: list[Path]
    damage: list[str]  # damaged records. While there are any, no older backup expires


def back_up(config_path: Path, target: Path, *, rolling: bool = False) -> Made:
    """Back up to a file or a folder. In a folder, a `rolling` one expires once it is not among the newest."""
    tables, error = usable_tables(config_path)
    config = config_from(tables, config_path)
    config_text = tomlkit.dumps(tables) if error else read_config(config_path)
    public_key = Keys(config.store.keys).read("backup")
    with read_store(config) as store:
        if store.backup_key.get() != public_key:
            raise SetupError(
                f"backup.key in {config.store.keys} has changed: no secret would open the backup"
            )
        damage, day = store.people.check_all(), store.clock.age_days()
        about = About(
            store.clock.now(), store.people.count(), config.store.lockdown_mark.exists(), known_migrations()
        )
    prefix = f"facelatch-{public_key[:4].hex()}-"  # several doors may share a folder
    name = f"{prefix}{about.made:{STAMP}}{_ROLLING * rolling}-day{day}.backup"
    path = target / name if target.is_dir() else target
    if path == target and path.exists():
        raise SetupError(f"{path} exists already. Name a new file, or a folder.")

    with archive.writing(path, "backup", public_key) as out, zipfile.ZipFile(out, "w") as contents:
        # With a bare name, zip uses the current date, and refuses it if the board's clock says 1970.
        contents.writestr(zipfile.ZipInfo("about.json"), msgspec.json.encode(about))
        contents.writestr(zipfile.ZipInfo(FILE_NAME), config_text)
        for key in sorted(config.store.keys.glob("[!.]*")):
            contents.writestr(zipfile.ZipInfo(f"keys/{key.name}"), key.read_bytes())
        with _snapshot(config.store.path) as snapshot, contents.open("store", "w", force_zip64=True) as entry:
            shutil.copyfileobj(snapshot, entry)
    write_whole(config.store.backup_mark, b"")

    # By the site's age and not by the date, which can jump.
    named = (re.fullmatch(rf"{prefix}.*-day(\d+)\.backup", each.name) for each in path.parent.iterdir())
    ours = sorted((int(parts[1]), parts[0]) for parts in named if parts and path != target and not damage)
    expired = [
        target / name
        for made, name in ours[:-_ALWAYS_KEPT]
        if name != path.name and (made < day - config.backup.keep_days or _ROLLING in name)
    ]
    for old in expired:
        old.unlink()
    return Made(path, expired, damage)


@contextmanager
def _snapshot(path: Path) -> Iterator[IO[bytes]]:
    """A copy of the store at one moment. It has no name, so no crash can leave its faces behind."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as named:
        copy, file = sqlite3.connect(named.name), Path(named.name).open("rb")  # noqa: SIM115
        copy.execute("PRAGMA locking_mode = EXCLUSIVE")
        copy.execute("PRAGMA journal_mode = OFF")
    with file, closing(copy):
        with closing(connect(path, "ro")) as db, db.atomic():
            (verdict, *_) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":  # a damaged backup must not make good ones expire
                raise sqlite3.DatabaseError(f"the store is damaged: {verdict}")
            db.conn.backup(copy)
        yield file
