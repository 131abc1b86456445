"""The Modbus driver against a peer that we did not write."""

import asyncio
import os
import struct
import tty
from contextlib import ExitStack, closing

import pytest
from pymodbus.constants import ExcCodes
from pymodbus.pdu import DefinePDU
from pymodbus.pdu.data_message import PDUwriteSingleCoil
from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice
from pymodbus.simulator.simruntime import SimRuntime

from appliance.config.schema import Driver, RelayConfig
from appliance.devices import connect_relay
from appliance.devices.relay import RelayError


@pytest.fixture
def pulses(monkeypatch):
    """Teaches the server the timed pulse, which it starts but never ends. Holds each (coil, ticks)."""
    seen = []

    class CoilOrPulse(PDUwriteSingleCoil):
        pulse = None

        def from_bytes(self, data):
            address, ticks = struct.unpack(">HH", data[2:])
            if address >= 0x200:
                seen.append((address - 0x200, ticks))
                self.pulse, data = data, data[:2] + struct.pack(">HH", address - 0x200, 0xFF00)
            return super().from_bytes(data)

        def to_bytes(self):
            return self.pulse or super().to_bytes()

    monkeypatch.setitem(DefinePDU.pdu_table, 5, CoilOrPulse)
    return seen


def against_server(use, modes=None, inputs_used=(2, 8)):
    """Call `use` with a relay whose line ends at a server with inputs 2 and 8 closed."""
    coils = SimData(0, values=[False] * 16, datatype=DataType.BITS)
    inputs = SimData(0, values=[number in (2, 8) for number in range(1, 17)], datatype=DataType.BITS)
    other = SimData(0, values=[0], datatype=DataType.REGISTERS)
    holding = SimData(0x1000, values=modes, datatype=DataType.REGISTERS) if modes else other
    device = SimDevice(1, ([coils], [inputs], [holding], [other]))

    def drive(port):
        with closing(connect_relay(RelayConfig(Driver.MODBUS, port), inputs_used)) as relay:
            use(relay)

    async def serve(cleanup):
        (near, driver_end), (far, server_end) = os.openpty(), os.openpty()
        for end in (near, driver_end, far, server_end):
            tty.setraw(end)
            cleanup.callback(os.close, end)
        for source, sink in ((near, far), (far, near)):
            asyncio.get_running_loop().add_reader(
                source, lambda a, b: os.write(b, os.read(a, 256)), source, sink
            )
        server = ModbusSerialServer(device, port=os.ttyname(server_end), baudrate=9600)
        await server.serve_forever(background=True)
        try:
            await asyncio.to_thread(drive, os.ttyname(driver_end))
        finally:
            await server.shutdown()

    with ExitStack() as cleanup:
        asyncio.run(serve(cleanup))


@pytest.mark.parametrize("modes", [None, [0], [0, 1, 1, 1, 1, 1, 1, 1]])
def test_pulse_off_read_back_and_inputs(pulses, modes):
    def use(relay):
        relay.switch(3, 60)
        relay.check()
        assert relay.coils_on() == {3}
        relay.switch(3, 0)
        relay.check()
        assert relay.coils_on() == set()
        assert relay.closed_inputs() == {2, 8}

    against_server(use, modes)
    assert pulses == [(2, 600)]


def test_a_server_with_four_channels(pulses, monkeypatch):
    read_or_write = SimRuntime.get_bit_block

    async def four_bits(self, block, function, first, count, values):
        """pymodbus keeps bits by the sixteen, and would answer for them all."""
        if first + count > 4:
            return ExcCodes.ILLEGAL_ADDRESS
        return await read_or_write(self, block, function, first, count, values)

    def use(relay):
        relay.switch(4, 60)
        relay.check()
        assert (relay.coils_on(), relay.closed_inputs()) == ({4}, {2})

    monkeypatch.setattr(SimRuntime, "get_bit_block", four_bits)
    against_server(use, [0] * 4, inputs_used=[2, 4])
    with pytest.raises(RelayError, match="cannot read inputs up to number 5"):
        against_server(use, [0] * 4, inputs_used=[5])


def test_linkage_mode_is_refused():
    with pytest.raises(RelayError, match="linkage"):
        against_server(lambda _: None, modes=[1, 0, 0, 0, 0, 0, 0, 0])


def test_a_board_with_no_timed_pulse_gets_no_plain_on():
    def use(relay):
        with pytest.raises(RelayError):
            relay.switch(1, 3)
        assert relay.coils_on() == set()

    against_server(use)
