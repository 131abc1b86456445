"""Writing a config, with its comments kept."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from appliance.config.loading import FILE_NAME, parse_config, parse_tables, read_config
from appliance.config.schema import Config
from appliance.errors import SetupError, failing_to
from appliance.system.files import editing, write_whole
from appliance.system.reserve import using_reserve


def default_text() -> str:
    # In a checkout this is a link to firmware-config/; the wheel holds the file itself.
    return files("appliance").joinpath(FILE_NAME).read_text(encoding="utf-8")


def settings_in(profiles: Iterable[Path]) -> dict[str, object]:
    """The settings in these profiles (partial configs). A later one wins. Raises `SetupError`."""
    settings: dict[str, object] = {}
    for path in profiles:
        try:
            for section, table in parse_tables(read_config(path), path).items():
                settings |= {f"{section}.{key}": value for key, value in dict(table).items()}
        except (TypeError, ValueError) as error:
            raise SetupError(f"{path} is not part of a config: {error}") from error
    return settings


def change_config(path: Path, settings: Mapping[str, object]) -> Config:
    """Check these settings and write them, one command at a time. Raises `SetupError`."""
    read_config(path)  # for its advice, if there is no such file
    with failing_to(f"write {path}"), editing(path):
        parse_tables(text := read_config(path), path)
        config = parse_config(text := edited(text, settings), path)
        with using_reserve(config.store.path):
            write_whole(path.resolve(), text.encode())
    return config


def edited(text: str, settings: Mapping[str, object]) -> str:
    """`settings` has keys such as `door.unlock_s`. `None` takes a key out. Raises `SetupError`."""
    try:
        document = tomlkit.parse(text)
        for name, value in settings.items():
            _set(document, name, value)
        return tomlkit.dumps(document)
    except (TOMLKitError, TypeError, AttributeError, RecursionError) as error:
        raise SetupError(f"the config cannot be edited: {error}") from error


def _set(document: tomlkit.TOMLDocument, name: str, value: object) -> None:
    section, _, key = name.partition(".")
    table = document.setdefault(section, tomlkit.table())
    if value is None:
        table.pop(key, None)
    elif isinstance(value, Mapping):
        table[key] = tomlkit.inline_table()
        table[key].update(value)
    else:
        table[key] = value
