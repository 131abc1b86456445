"""Relay boards, behind one small interface."""

from collections.abc import Iterable
from contextlib import ExitStack

from appliance.config.schema import Driver, RelayConfig
from appliance.devices.lcus import LcusRelay
from appliance.devices.modbus import ALL_INPUTS, ModbusRelay
from appliance.devices.numato import NumatoRelay
from appliance.devices.relay import Relay
from appliance.devices.simulated import NoRelay, SimulatedRelay


def connect_relay(config: RelayConfig, inputs: Iterable[int] = ALL_INPUTS) -> Relay:
    """A board that is fit to work a door. `inputs` are the numbers of those in use. Raises `RelayError`."""
    relay = open_relay(config, inputs)
    with ExitStack() as on_error:
        on_error.callback(relay.close)
        if isinstance(relay, ModbusRelay):
            relay.check_modes(config.channels)
        on_error.pop_all()
    return relay


def open_relay(config: RelayConfig, inputs: Iterable[int] = ALL_INPUTS) -> Relay:
    """Open the board without checks, for locking only. It never falls back to another driver."""
    match config.driver:
        case Driver.MODBUS:
            return ModbusRelay(config, inputs=inputs)
        case Driver.LCUS:
            return LcusRelay(config)
        case Driver.NUMATO:
            return NumatoRelay(config)
        case Driver.SIMULATED:
            return SimulatedRelay()
        case Driver.NONE:
            return NoRelay()
