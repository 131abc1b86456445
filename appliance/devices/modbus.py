"""Waveshare's Modbus RTU boards. Every "on" is a pulse that the board times, so it ends if the host dies."""

import math
import time
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from appliance.config.schema import RelayConfig
from appliance.devices.port import Port, twice
from appliance.devices.relay import CHECK_S, RelayError
from appliance.devices.rtu import Function, Rtu, Unsupported

ALL_INPUTS = range(1, 9)

_PULSE_COILS = 0x0200
_MODE_REGISTERS = 0x1000
_MODE_NAMES = {1: "linkage", 2: "toggle"}
_TICK_S = 0.1
_LONGEST_PULSE_S = 0x7FFF * _TICK_S
_HOLD_PULSE_S = 4 * CHECK_S  # survives two late renewals, yet locks soon if the host dies
_SLACK_S = 0.2  # the board may start its count a tick early or late,
_DRIFT = 0.03  # and its clock may be inaccurate


@dataclass(frozen=True)
class _Coil:
    """The last command to a coil, as times. The defaults mean "off"."""

    until_s: float = -math.inf  # when the caller wants it off
    slack_s: float = 0.0  # this near to `until_s`, it may rightly be in either state
    sure_until_s: float = -math.inf  # it is on until then, even if a second pulse does not restart the timer
    renew_s: float = math.inf


class ModbusRelay:
    """The driver for Modbus boards.

    It reads no further than the last coil or input in use, or a small board would refuse the read.
    """

    def __init__(
        self,
        config: RelayConfig,
        clock: Callable[[], float] = time.monotonic,
        inputs: Iterable[int] = ALL_INPUTS,
    ) -> None:
        self._port = Port(config)
        self._board = Rtu(self._port, config.address, config.baud)
        self._clock = clock
        self._lock_channel = config.channel
        self._last_input = max(inputs, default=0)
        self._coils: dict[int, _Coil] = {}

    def check_modes(self, channels: Iterable[int]) -> None:
        """Require normal mode: in any other, the input of the same number can switch the relay by itself."""
        for channel in channels:
            if mode := self._mode(channel):
                raise self._port.fault(
                    f"relay {channel} is in {_MODE_NAMES.get(mode, 'an unknown')} mode, so input {channel} "
                    f"can work it. Set register {_MODE_REGISTERS + channel - 1:#06x} to 0 (normal mode)"
                )

    def switch(self, channel: int, on_s: float) -> None:
        if on_s > 0:
            self._pulse(channel, on_s, self._coils.get(channel, _Coil()))
        else:
            twice(partial(self._put_off, channel))

    def check(self) -> None:
        asked_s = self._clock()
        coils_on = self.coils_on()
        answered_s = self._clock()
        for channel, coil in self._coils.items():
            left_s = coil.until_s - self._clock()
            if channel in coils_on:
                if asked_s > coil.until_s + coil.slack_s:
                    raise self._port.wrong_coil(channel, on=True)
                if answered_s >= coil.renew_s and left_s > 0:
                    self._pulse(channel, left_s, coil)
            elif answered_s < coil.sure_until_s:
                raise self._port.wrong_coil(channel, on=False)
            elif left_s > coil.slack_s:
                self._pulse(channel, left_s, _Coil())  # the board kept to an earlier pulse's timer

    def answers(self) -> bool:
        try:
            self.coils_on()
        except RelayError:
            return False
        return True

    def coils_on(self) -> Set[int]:
        return self._read(Function.READ_COILS, max(self._coils, default=self._lock_channel))

    def closed_inputs(self) -> Set[int]:
        return self._read(Function.READ_INPUTS, self._last_input) if self._last_input else frozenset()

    def watch_every_input(self) -> None:
        """From now on, read the board's unused inputs too. That finds a wire on the wrong one."""
        with suppress(Unsupported):
            for number in ALL_INPUTS[self._last_input :]:
                self._read(Function.READ_INPUTS, number)
                self._last_input = number

    def close(self) -> None:
        self._port.close()

    def _read(self, function: Function, count: int) -> Set[int]:
        return twice(partial(self._board.read_bits, function, count))

    def _mode(self, channel: int) -> int:
        try:
            return twice(partial(self._board.read_register, _MODE_REGISTERS + channel - 1))
        except Unsupported:
            return 0  # a board with no inputs has no modes

    def _pulse(self, channel: int, on_s: float, before: _Coil) -> None:
        held = on_s > _LONGEST_PULSE_S
        pulse_s = _HOLD_PULSE_S if held else on_s
        ticks = max(math.ceil(round(pulse_s / _TICK_S, 6)), 1)  # or 1.1 s would come to 12 ticks
        sent_s = self._clock()
        try:
            self._board.write_coil(_PULSE_COILS + channel - 1, ticks, f"pulse relay {channel}")
        except RelayError:
            with suppress(RelayError):
                self._put_off(channel)  # the board may have obeyed
            raise
        # The pulse began between the request and its echo, and was rounded up.
        slack_s = _SLACK_S + _TICK_S + _DRIFT * pulse_s + self._clock() - sent_s
        sure_until_s = sent_s + pulse_s - slack_s
        if sent_s < before.until_s + before.slack_s:
            sure_until_s = min(sure_until_s, before.sure_until_s)
        renew_s = sent_s + CHECK_S if held else math.inf
        self._coils[channel] = _Coil(sent_s + on_s, slack_s, sure_until_s, renew_s)

    def _put_off(self, channel: int) -> None:
        self._coils[channel] = _Coil()
        self._board.write_coil(channel - 1, 0, f"put relay {channel} off")
