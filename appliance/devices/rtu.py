"""A minimal Modbus RTU client. The libraries' coil calls cannot send a timed pulse."""

import struct
from enum import IntEnum

from appliance.devices.port import Port
from appliance.devices.relay import RelayError

_ERROR_FLAG = 0x80
_ERROR_BYTES = 5  # the shortest reply
_NOT_SUPPORTED = (1, 2, 3)  # illegal function, address and value. The other codes mean a failing board


class Function(IntEnum):
    """A Modbus function code."""

    READ_COILS = 1
    READ_INPUTS = 2
    READ_REGISTERS = 3
    WRITE_COIL = 5


class Unsupported(RelayError):
    """The board works, but does not support the request."""


class Rtu:
    """A Modbus RTU client for one address."""

    def __init__(self, port: Port, address: int, baud: int) -> None:
        self._port = port
        self._address = address
        self._gap_s = max(3.5 * 11 / baud, 0.00175)  # the standard's silence between frames

    def write_coil(self, coil: int, value: int, job: str) -> None:
        """`job` says what for, in an error."""
        echo = struct.pack(">HH", coil, value)
        self._ask(job, Function.WRITE_COIL, coil, value, echo, 0)

    def read_bits(self, function: Function, count: int) -> frozenset[int]:
        """Those of the first `count`, at most eight, that are set. They are counted from 1."""
        job = f"{function.name.lower().replace('_', ' ')} up to number {count}"
        (bits,) = self._ask(job, function, 0, count, b"\x01", 1)
        return frozenset(bit + 1 for bit in range(count) if bits >> bit & 1)

    def read_register(self, register: int) -> int:
        job = f"read register {register:#06x}"
        return int.from_bytes(self._ask(job, Function.READ_REGISTERS, register, 1, b"\x02", 2), "big")

    def _ask(
        self, job: str, function: Function, where: int, value: int, known: bytes, data_bytes: int
    ) -> bytes:
        """A good reply is the address, the function, `known`, the data that is returned, and a CRC."""
        self._port.send(_sealed(struct.pack(">BBHH", self._address, function, where, value)), self._gap_s)
        head = bytes((self._address, function)) + known
        reply = self._port.receive(_ERROR_BYTES)
        if len(reply) == _ERROR_BYTES and reply.startswith(head[:2]):
            reply += self._port.receive(len(head) + data_bytes + 2 - _ERROR_BYTES)
            data = reply[len(head) : -2]
            if len(data) == data_bytes and reply == _sealed(head + data):
                return data
        elif reply == _sealed(bytes((self._address, function | _ERROR_FLAG)) + reply[2:3]):
            code = reply[2]
            if code in _NOT_SUPPORTED:
                raise Unsupported(f"{self._port.name}: the board cannot {job} (Modbus exception {code})")
            raise self._port.fault(f"the board failed to {job} (Modbus exception {code})")
        raise self._port.bad_reply(reply)


def _sealed(frame: bytes) -> bytes:
    """The frame with its CRC-16."""
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return frame + crc.to_bytes(2, "little")
