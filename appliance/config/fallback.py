"""Fallbacks for a config that has an error, so that the door can still be controlled."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import tomlkit

from appliance.config.loading import Tables, config_from, parse_tables, read_config
from appliance.config.schema import Config
from appliance.errors import SetupError
from appliance.system.files import write_whole

_HEADING = "# The daemon's copy of the settings in force. It stands in while the config has an error.\n"
_REQUIRED_TABLE = re.compile(r"(?ms)^\s*\[(relay|store|sockets)\](.*?)(?=^\s*\[|\Z)")
_SETTING = re.compile(r"(?m)^[ \t]*[\w\"'.-]+[ \t]*=.*")


def last_good_path(path: Path) -> Path:
    """The last good copy's path, beside the config. If that folder is read-only, it is a symbolic link."""
    return path.resolve().with_suffix(".last-good.toml").resolve()


def save_last_good(path: Path, tables: Tables) -> None:
    """Raises `OSError`."""
    copy, content = last_good_path(path), (_HEADING + tomlkit.dumps(tables)).encode()
    if not (copy.exists() and copy.read_bytes() == content):
        write_whole(copy, content)


def usable_tables(path: Path) -> tuple[Tables, SetupError | None]:
    """The file's own, or else the daemon's last good ones with the file's error. Raises `SetupError`."""
    try:
        return _checked(_whole, path), None
    except SetupError as error:
        with suppress(SetupError):
            return _checked(_last_good, path), error
        raise


def as_served(config: Config, path: Path) -> Config:
    """The config with the running daemon's sockets, if a change to their folder awaits a restart."""
    with suppress(SetupError, OSError):
        if not config.sockets.operator.exists():
            sockets = config_from(_last_good(path), path).sockets
            return msgspec.structs.replace(config, sockets=sockets) if sockets.operator.exists() else config
    return config


def configs_for_locking(path: Path) -> list[Config]:
    """Every usable version of the config, most reliable first, for locking. Raises `SetupError`."""
    configs, errors = [], []
    for read in (_whole, _last_good, _required_tables):
        try:
            configs.append(config_from(read(path), path))
        except SetupError as error:
            errors.append(error)
    if not configs:
        raise errors[0]
    return configs


def _checked(read: Callable[[Path], Tables], path: Path) -> Tables:
    config_from(tables := read(path), path)
    return tables


def _whole(path: Path) -> Tables:
    return parse_tables(read_config(path), path)


def _last_good(path: Path) -> Tables:
    return _whole(last_good_path(path))


def _required_tables(path: Path) -> Tables:
    """Only the settings in [relay], [store] and [sockets], for a site on which no daemon has left a copy."""
    tables = _REQUIRED_TABLE.findall(read_config(path))
    return parse_tables(
        "\n".join(f"[{name}]\n" + "\n".join(_SETTING.findall(text)) for name, text in tables), path
    )
