"""`status` and `clock`."""

import click
from msgspec.structs import asdict

from appliance.cli.door import describe
from appliance.cli.output import Exit, json_option, show
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.protocol.messages import Health


@click.command()
@config_option
@json_option
def status(config: Config, as_json: bool) -> None:
    """Show the daemon's health. Exits with 0 only if it is ready."""
    with operator(config, as_json) as daemon:
        health = daemon.status()
    lines = [
        "ready" if health.ready else "not ready",
        f"people:  {'unknown' if health.people is None else health.people}",
        f"door:    {describe(health.door)}",
        *([f"held:    until {health.hold_ends:%F %T}"] if health.hold_ends else []),
        f"relay:   {health.relay}",
        f"time:    {_time(health)}",
        *(f"fault:   {reason}: {fault}" for reason, fault in health.faults.items()),
        *(f"warning: {name}: {warning}" for name, warning in health.warnings.items()),
    ]
    show(asdict(health), "\n".join(lines), as_json=as_json)
    raise SystemExit(Exit.DONE if health.ready else Exit.REFUSED)


@click.group()
def clock() -> None:
    """The site's time."""


@clock.command("set")
@click.argument("time", type=text, nargs=-1)
@config_option
@json_option
def set_clock(time: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Tell the door the TIME, such as 2027-03-01 17:30. With none, vouch for the computer's own clock.

    Either lasts until the computer next boots. The system's clock is left alone.
    """
    if time and ":" not in "".join(time):
        raise click.UsageError("Give the time of day too, such as 2027-03-01 17:30.")
    with operator(config, as_json) as daemon:
        health = daemon.set_clock(" ".join(time) or None)
    show({"time": health.time}, f"The door now takes the time to be {_time(health)}.", as_json=as_json)


def _time(health: Health) -> str:
    return f"{health.time:%a %F %T %z}" if health.time else "unknown"
