"""`door secure`, which locks the relay while no daemon runs. It imports little, so that it acts at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.site import config_path_option
from appliance.config.fallback import configs_for_locking
from appliance.config.schema import RelayConfig
from appliance.devices import open_relay
from appliance.devices.modbus import ModbusRelay
from appliance.devices.port import PortBusy
from appliance.devices.relay import RelayError
from appliance.reasons import Reason


@click.command()
@config_path_option
@json_option
def secure(path: Path, as_json: bool) -> None:
    """Lock the door while no daemon runs."""
    relay, *others = dict.fromkeys(config.relay for config in configs_for_locking(path))
    for other in others:  # the last daemon may have worked another relay than the file names now
        try:
            _lock(other)
        except RelayError as error:
            warn(f"Warning: the relay that the config named before could not be put off: {error}")
    with exit_on_relay_fault(as_json, locked=False):
        _lock(relay)
    if relay.driver.has_port:
        show({"locked": True}, f"Locked: relay {relay.channel} was put off.", as_json=as_json)
    else:
        show({"locked": None}, f'The driver is "{relay.driver}": there is no lock.', as_json=as_json)


def _lock(config: RelayConfig) -> None:
    with closing(open_relay(config)) as relay:
        relay.switch(config.channel, 0)
        relay.check()
        if isinstance(relay, ModbusRelay):
            try:
                relay.check_modes([config.channel])
            except RelayError as error:
                warn(f"Warning: {error}")
        else:
            relay.switch(config.channel, 0)  # again, since an LCUS board can miss one and does not say


@contextmanager
def exit_on_relay_fault(as_json: bool, **outcome: bool) -> Iterator[None]:
    try:
        yield
    except RelayError as error:
        detail = str(error)
        if isinstance(error, PortBusy):
            detail += ". If that is the daemon, stop it first: it locks the door as it stops"
        if as_json:
            show({**outcome, "reason": Reason.RELAY_FAULT, "detail": detail}, "", as_json=True)
        else:
            warn(f"Error: {detail}")
        raise SystemExit(Exit.REFUSED) from error
