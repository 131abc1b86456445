"""`facelatch init`."""

import shlex
from pathlib import Path

import click

from appliance.cli.output import json_option, show
from appliance.cli.text import text
from appliance.config.editing import default_text, edited, settings_in
from appliance.config.schema import Driver
from appliance.new_site import create_site


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--relay",
    required=True,
    type=click.Choice(Driver, case_sensitive=False),
    help="The relay board's driver.",
)
@click.option("--port", metavar="PATH", type=text, help="The relay board's serial port.")
@click.option(
    "--profile",
    "profiles",
    metavar="FILE",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Part of a config to take in. May be repeated.",
)
@json_option
def init(folder: Path, relay: Driver, port: str | None, profiles: tuple[Path, ...], as_json: bool) -> None:
    """Make a site in DIR: a commented config, keys and an empty store. Nothing is ever overwritten."""
    if relay.has_port and not port:
        raise click.UsageError(f"--relay {relay} needs --port, such as /dev/ttyUSB0.")
    settings = {"relay.driver": relay.value, "relay.port": port and str(Path(port).absolute())}
    config_text = edited(default_text(), settings_in(profiles) | settings)
    config_path, secret = create_site(folder, config_text)
    path = click.format_filename(config_path.absolute())
    line = (
        f"Made {path}. Start it with: facelatch --config {shlex.quote(path)} serve\n\n"
        f"Write down the recovery secret:\n\n    {secret}\n\n"
        "The door does not keep it, and no backup opens without it."
    )
    show({"config": path, "recovery_secret": secret}, line, as_json=as_json)
