"""Which site a command is for."""

import os
from functools import partial
from pathlib import Path

import click

from appliance.cli.output import warn
from appliance.config.fallback import as_served, usable_tables
from appliance.config.loading import config_from
from appliance.config.schema import Config
from appliance.protocol.connection import Pairing

_DEFAULT = "/etc/facelatch/facelatch.toml"


def _find(ctx: click.Context, _: click.Parameter, named: str | None) -> Path:
    named_before_command = ctx.find_root().params.get("config")
    return Path(named or named_before_command or os.environ.get("FACELATCH_CONFIG") or _DEFAULT)


def usable_config(path: Path) -> Config:
    """While the file has an error, this is the daemon's last good copy of it."""
    tables, error = usable_tables(path)
    if error:
        warn(f"Warning: using the last good config, since {error}")
    return as_served(config_from(tables, path), path)


def _load(ctx: click.Context, option: click.Parameter, named: str | None) -> Config | None:
    """Parsing is resilient only while the shell completes a word, and then no command runs."""
    return None if ctx.resilient_parsing else usable_config(_find(ctx, option, named))


_option = partial(
    click.option,
    "--config",
    metavar="FILE",
    help=f"The site's config. Default: $FACELATCH_CONFIG, else {_DEFAULT}.",
)
config_option = _option(callback=_load)
config_path_option = _option("path", callback=_find)
pairing_option = click.option(
    "--pairing",
    metavar="FILE",
    callback=lambda ctx, _, named: Pairing.read(Path(named)) if named and not ctx.resilient_parsing else None,
    help="Reach a door over TCP, with the file from `facelatch scanner pair`.",
)
