"""`facelatch alarms`."""

import click

from appliance.cli.output import json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.config.schema import Config


@click.command()
@click.option("--acknowledge", is_flag=True, help="Take those that are shown off the console's pages.")
@config_option
@json_option
def alarms(acknowledge: bool, config: Config, as_json: bool) -> None:
    """Show the alarms and duress PINs that nobody has acknowledged."""
    with operator(config, as_json) as daemon:
        for alert in (alerts := daemon.alerts()):
            times = f"{alert.count} times" if alert.count > 1 else None
            words = (
                f"{alert.last.astimezone(config.site.time_zone):%F %T}",
                alert.door,
                alert.kind,
                alert.person,
                times,
            )
            show(alert, "  ".join(filter(None, words)), as_json=as_json)
        if not alerts:
            warn("No alarm is waiting to be acknowledged.")
        elif acknowledge:
            daemon.acknowledge(max(alert.event_id for alert in alerts))
            warn("Acknowledged.")
