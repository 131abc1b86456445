"""Running programs and writing files."""

import os
import subprocess
from pathlib import Path


class Refused(Exception):
    pass


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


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
