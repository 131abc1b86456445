"""Reading a config's file, with errors that name the key at fault."""

import tomllib
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from appliance.config.schema import Asks, CameraKind, Circuit, Config, Driver, Preset
from appliance.errors import SetupError

FILE_NAME = "facelatch.toml"
MAX_CHARACTERS, MAX_LINE = 65_536, 2000  # the time to parse a line can grow with the square of its length

Tables = dict[str, Any]  # a config as TOML gives it, not yet checked

_CHOICES = {"driver": Driver, "mode": Asks, "active": Circuit, "kind": CameraKind, "preset": Preset}


def load_config(path: Path) -> Config:
    """Raises `SetupError`, naming the file and the key at fault."""
    return parse_config(read_config(path), path)


def read_config(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise SetupError(
            f"cannot read {path}: {error.strerror}. Name a config with --config or FACELATCH_CONFIG, "
            "or make one with `facelatch init`."
        ) from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > MAX_CHARACTERS:
        raise SetupError(f"{path} is too large for a config: the limit is {MAX_CHARACTERS:,} characters")
    return text


def parse_config(text: str, path: Path) -> Config:
    """The config that a file at `path` would hold with this `text`. Raises `SetupError`."""
    return config_from(parse_tables(text, path), path)


def parse_tables(text: str, path: Path) -> Tables:
    """Raises `SetupError`."""
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            raise SetupError(f"{path}: line {number} is too long: the limit is {MAX_LINE:,} characters")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise SetupError(f"{path}: {error}") from error
    except RecursionError:
        raise SetupError(f"{path}: its brackets are nested too deeply") from None


def config_from(tables: Tables, path: Path) -> Config:
    """Relative paths start at the folder of `path`. Raises `SetupError`."""

    def convert(kind: type, value: Any) -> Path | ZoneInfo:
        if not isinstance(value, str) or not value or "\0" in value:
            raise ValueError("Expected text in quotes")
        try:
            return ZoneInfo(value) if kind is ZoneInfo else path.resolve().parent / value
        except (KeyError, OSError, RecursionError):
            raise ValueError(f'{value!r} is no time zone. Write one like "Europe/Paris"') from None

    try:
        return msgspec.convert(tables, Config, dec_hook=convert)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        for key, choices in _CHOICES.items():
            if problem.endswith(f".{key}`"):
                problem += f". The choices are {', '.join(choices)}."
        if problem.endswith(".serial`"):
            problem += '. Write it in quotes, like "012345678901".'
        if problem.endswith(".name`"):
            problem += ". A name has up to 32 letters, digits, spaces and hyphens."
        if "Expected `array`" in problem:
            problem += '. A list is written like ["mon-fri 09:00-17:00"] or [0, 0, 0].'
        raise SetupError(f"{path}: {problem}") from error
