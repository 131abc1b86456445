"""`entries`: the scans that were kept from a person's entries."""

import sys
from datetime import datetime

import click

from appliance.cli.output import json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config


@click.command()
@click.argument("name", type=text)
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Only the scan of this day.")
@click.option("--forget", is_flag=True, help="Erase them. The enrolment stays.")
@config_option
@json_option
def entries(name: str, day: datetime | None, forget: bool, config: Config, as_json: bool) -> None:
    """Show the scans that were kept from a person's entries, or forget them."""
    with operator(config, as_json) as daemon:
        (person,) = daemon.people(name)
        local = {time: time.astimezone(config.site.time_zone) for time in person.kept_entries}
        chosen = [time for time in local if not day or local[time].date() == day.date()]
        if forget:
            daemon.forget_entries(person.id, chosen if day else None)
        shows_pictures = chosen and not (forget or as_json) and sys.stdout.isatty()
        surfaces = (
            {each.time: each.surface for each in daemon.export(person.id, only_entries=True).entries}
            if shows_pictures
            else {}
        )
    for time in chosen:
        if time in surfaces:
            from appliance.pictures.preview import preview_text

            click.echo(preview_text(surfaces[time]))
        line = f"{'Forgot the scan of' if forget else 'Kept'} {local[time]:%F %R}"
        show({"name": person.name, "time": time, "forgotten": forget}, line, as_json=as_json)
    if not chosen:
        warn(f"No scan is kept from the entries of {person.name}{' on that day' * bool(day)}.")
