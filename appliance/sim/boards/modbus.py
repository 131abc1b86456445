"""A Waveshare Modbus RTU board with up to eight relays, and as many inputs."""

import re
import struct
import time
from collections.abc import Callable
from pathlib import Path

from appliance.sim.boards.board import Board

_LINKAGE = 1
_ILLEGAL_FUNCTION, _ILLEGAL_ADDRESS, _ILLEGAL_VALUE = 1, 2, 3


class ModbusBoard(Board):
    """A simulated Waveshare Modbus board."""

    _REQUEST = re.compile(rb".{8}", re.DOTALL)

    def __init__(self, port: Path, clock: Callable[[], float] = time.monotonic, channels: int = 8) -> None:
        self.channels = channels
        self.address = 1
        self.modes = [0] * channels  # from channel 1. Shorter, or empty, on a board with fewer such registers
        self.has_inputs = True
        self.restarts_timer = True  # at a second pulse. What a real board does is unconfirmed
        self.latches = False  # as model (C) does: its relays stay as they are without power
        self._closed: dict[int, bool] = {}
        super().__init__(port, clock)

    def set_input(self, number: int, closed: bool) -> None:
        self._closed[number] = closed

    def set_mode(self, channel: int, mode: int) -> None:
        """0 is normal. In 1, linkage, the relay follows its input. The others are only reported."""
        self.modes[channel - 1] = mode

    def cut_power(self) -> None:
        """The pulses' timers are lost. The port stays, since the adapter has the host's power."""
        self.fault = "silent"
        for channel in range(1, self.channels + 1):
            self.set_coil(channel, self.latches and self._coil(channel))

    def restore_power(self) -> None:
        self.fault = None

    def _coil(self, channel: int) -> bool:
        return self._input(channel) if self._is_linked(channel) else super()._coil(channel)

    def _input(self, number: int) -> bool:
        return self._closed.get(number, False)

    def _is_linked(self, channel: int) -> bool:
        return self.modes[channel - 1 : channel] == [_LINKAGE]

    def _answer(self, request: bytes) -> bytes:
        address, function, where, value = struct.unpack(">BBHH", request[:6])
        if request[6:] != _crc(request[:6]):
            self._unread = b""  # a real board finds the next frame by the silence before it
            return b""
        if address != self.address:
            return b""
        result: bytes | int  # the data, or an exception code
        match function:
            case 1:
                result = _bits(self._coil, where, value, self.channels)
            case 2 if self.has_inputs:
                result = _bits(self._input, where, value, self.channels)
            case 3:
                result = self._read_modes(where - 0x1000, value)
            case 5:
                result = self._write(request, where, value)
            case _:
                result = _ILLEGAL_FUNCTION
        body = (function | 0x80, result) if isinstance(result, int) else (function, *result)
        reply = bytes((address, *body))
        return reply + _crc(reply)

    def _read_modes(self, first: int, count: int) -> bytes | int:
        if not 0 <= first < first + count <= len(self.modes):
            return _ILLEGAL_ADDRESS
        return struct.pack(f">B{count}H", 2 * count, *self.modes[first : first + count])

    def _write(self, request: bytes, where: int, value: int) -> bytes | int:
        page, channel = where >> 8, (where & 0xFF) + 1
        if page not in (0, 2) or channel > self.channels:
            return _ILLEGAL_ADDRESS
        obeys = not self._is_linked(channel)
        if page == 2 and 0 < value < 0x8000:
            if obeys and (self.restarts_timer or not self._coil(channel)):
                self._on_until_s[channel] = self._clock() + value / 10
            self._record(request, channel, True, value / 10)
        elif page == 0 and value in (0x0000, 0xFF00):
            if obeys:
                self.set_coil(channel, bool(value))
            self._record(request, channel, bool(value))
        else:
            self._record(request, channel, None)
            return _ILLEGAL_VALUE
        return request[2:6]


def _bits(is_set: Callable[[int], bool], first: int, count: int, channels: int) -> bytes | int:
    if not first < first + count <= channels:
        return _ILLEGAL_ADDRESS
    return bytes((1, sum(is_set(first + bit + 1) << bit for bit in range(count))))


def _crc(data: bytes) -> bytes:
    """Long division, a bit at a time from the lowest, by the reflected polynomial 0x8005."""
    rest = int.from_bytes(data, "little") ^ 0xFFFF
    for _ in range(8 * len(data)):
        rest = (rest ^ 0x14003 * (rest & 1)) >> 1
    return struct.pack("<H", rest)
