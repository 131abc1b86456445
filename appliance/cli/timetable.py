"""`group` and `holiday`."""

import click

from appliance.access.identity import name_key
from appliance.access.records import Timetable
from appliance.cli.confirmation import warn_of_unconfirmed
from appliance.cli.output import json_option, show
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config

_dates = click.argument("dates", metavar="DATE...", type=text, nargs=-1, required=True)


@click.group()
def group() -> None:
    """Groups of people, and the hours in which each may enter."""


@group.command("list")
@config_option
@json_option
def list_groups(config: Config, as_json: bool) -> None:
    """Show each group's hours."""
    with operator(config, as_json) as daemon:
        _show_groups(daemon.timetable(), as_json)


@group.command("set")
@click.argument("name", type=text)
@click.argument("hours", type=text, nargs=-1, required=True)
@click.option(
    "--door",
    "doors",
    type=text,
    multiple=True,
    help="In a site: all the doors that it opens. May be repeated.",
)
@config_option
@json_option
def set_group(
    name: str, hours: tuple[str, ...], doors: tuple[str, ...], config: Config, as_json: bool
) -> None:
    """Make a group, or replace its HOURS: "mon-fri 08:00-18:00" "sat,holiday 22:00-06:00", or "always".

    Hours that pass midnight belong to the day on which they start. On a holiday, only "holiday" and
    "always" count.
    """
    with operator(config, as_json) as daemon:
        _show_groups(
            daemon.timetable(groups={name: hours}, doors={name: doors} if doors else None), as_json, only=name
        )
        warn_of_unconfirmed(daemon)


@group.command("remove")
@click.argument("name", type=text)
@config_option
@json_option
def remove_group(name: str, config: Config, as_json: bool) -> None:
    """Remove a group that has no members."""
    with operator(config, as_json) as daemon:
        daemon.timetable(groups={name: None})
        warn_of_unconfirmed(daemon)
    show({"name": name}, f"Removed the group {name}.", as_json=as_json)


@click.group()
def holiday() -> None:
    """Days on which the hours for holidays apply."""


@holiday.command("list")
@config_option
@json_option
def list_holidays(config: Config, as_json: bool) -> None:
    """Show the holidays."""
    _set_holidays({}, config, as_json)


@holiday.command("add")
@_dates
@config_option
@json_option
def add_holidays(dates: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Add dates such as 2027-12-25, and show all the holidays."""
    _set_holidays(dict.fromkeys(dates, True), config, as_json)


@holiday.command("remove")
@_dates
@config_option
@json_option
def remove_holidays(dates: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Remove dates, and show the holidays that are left."""
    _set_holidays(dict.fromkeys(dates, False), config, as_json)


def _set_holidays(changes: dict[str, bool], config: Config, as_json: bool) -> None:
    with operator(config, as_json) as daemon:
        for day in sorted(daemon.timetable(holidays=changes).holidays):
            show({"date": day}, f"{day:%F %a}", as_json=as_json)
        if changes:
            warn_of_unconfirmed(daemon)


def _show_groups(timetable: Timetable, as_json: bool, only: str | None = None) -> None:
    for name, hours in sorted(timetable.groups.items()):
        if only is None or name_key(name) == name_key(only):
            doors = timetable.doors.get(name)
            line = f"{name}: {'; '.join(hours) or 'never'}" + (
                "" if doors is None else f", at {', '.join(doors) or 'no door'}"
            )
            show(
                {"name": name, "hours": hours} | ({} if doors is None else {"doors": doors}),
                line,
                as_json=as_json,
            )
