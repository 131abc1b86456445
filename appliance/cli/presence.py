"""`roll-call` and `attendance`."""

from pathlib import Path

import click

from appliance.cli.files import OutputFile
from appliance.cli.output import json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import failing_to
from appliance.reports import attendance_csv, who_is_inside
from appliance.system.files import write_whole


@click.command()
@config_option
@json_option
def roll_call(config: Config, as_json: bool) -> None:
    """List who came in and has not gone out. It also works with the broker down."""
    with operator(config, as_json) as daemon:
        inside, away = who_is_inside(daemon), [door.name for door in daemon.doors() if not door.online]
    for person in inside:
        since = person.since.astimezone(config.site.time_zone)
        show(person, f"{person.name}  since {since:%F %R}  {person.door or ''}".rstrip(), as_json=as_json)
    warn(f"{len(inside)} inside.")
    if away:
        warn(
            f"Warning: whoever has lately used {', '.join(away)} may be missing from this, or wrongly on it."
        )


@click.command()
@click.option("--since", type=text, default="today", metavar="DATE", help="The first day. Default: today.")
@click.option("--until", type=text, default="today", metavar="DATE", help="The last day. Default: today.")
@click.option(
    "--csv",
    "path",
    metavar="FILE",
    default="-",
    type=OutputFile(".csv", allow_dash=True),
    help="Default: stdout.",
)
@config_option
def attendance(since: str, until: str, path: Path, config: Config) -> None:
    """Write each person's first entry, last exit and hours inside, by day, as CSV."""
    with operator(config, as_json=False) as daemon:
        table = attendance_csv(daemon, since, until, config.site.time_zone)
    if str(path) == "-":
        click.echo(table, nl=False)
    else:
        with failing_to(f"write {path}"):
            write_whole(path, table)
