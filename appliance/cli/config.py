"""`facelatch config`."""

import tomllib
from pathlib import Path

import click
import msgspec

from appliance.cli.output import json_option, show
from appliance.cli.refusals import operator
from appliance.cli.site import config_option, config_path_option
from appliance.cli.text import text
from appliance.config.editing import change_config, settings_in
from appliance.config.fallback import as_served
from appliance.config.loading import load_config
from appliance.config.schema import KEYS, Config, flattened
from appliance.errors import NoDaemon


@click.group("config")
def group() -> None:
    """The site's settings."""


@group.command("show")
@config_path_option
@json_option
def show_config(path: Path, as_json: bool) -> None:
    """Check the config, and show every setting with the defaults filled in."""
    for key, value in flattened(load_config(path)).items():
        said = "not set" if value is None else msgspec.json.encode(value).decode()
        show({"key": key, "value": value}, f"{key} = {said}", as_json=as_json)


@group.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="KEY VALUE...", type=text, nargs=-1, required=True)
@config_path_option
@json_option
def set_config(words: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Set keys, such as `door.mode badge_face`. A VALUE is TOML, or else text. The daemon follows at once."""
    if len(words) % 2:
        raise click.UsageError("Give a value for each key.")
    _edit(path, dict(zip(words[::2], map(_value, words[1::2]), strict=True)), as_json)


@group.command()
@click.argument("keys", metavar="KEY...", type=text, nargs=-1, required=True)
@config_path_option
@json_option
def unset(keys: tuple[str, ...], path: Path, as_json: bool) -> None:
    """Put keys back to their defaults."""
    _edit(path, dict.fromkeys(keys), as_json)


@group.command()
@click.argument("profiles", metavar="FILE...", type=click.Path(path_type=Path), nargs=-1, required=True)
@config_path_option
@json_option
def apply(profiles: tuple[Path, ...], path: Path, as_json: bool) -> None:
    """Set every key that these profiles hold."""
    _edit(path, settings_in(profiles), as_json)


@group.command()
@config_option
@json_option
def reload(config: Config, as_json: bool) -> None:
    """Have the daemon read the config again. If it has an error, the old one stays in force."""
    _reload(config, as_json)


def _value(typed: str) -> object:
    try:
        return tomllib.loads(f"value = {typed.lower() if typed in ('True', 'False') else typed}")["value"]
    except (ValueError, RecursionError):
        return typed


def _edit(path: Path, settings: dict[str, object], as_json: bool) -> None:
    if unknown := settings.keys() - KEYS:
        raise click.UsageError(f"No such key: {', '.join(unknown)}. `facelatch config show` lists them.")
    config = as_served(change_config(path, settings), path)
    try:
        _reload(config, as_json)
    except NoDaemon:
        show({"in_force": False}, "Saved. It applies when the daemon next starts.", as_json=as_json)


def _reload(config: Config, as_json: bool) -> None:
    with operator(config, as_json) as daemon:
        waiting = daemon.reload().after_restart
    line = f"Restart the daemon for the change to {', '.join(waiting)}." if waiting else "It is in force."
    show({"in_force": not waiting, "after_restart": waiting}, line, as_json=as_json)
