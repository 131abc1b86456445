"""Numato's USB relay modules, which take typed commands. They stay on if the host dies."""

import re
from collections.abc import Set
from contextlib import suppress
from functools import partial

from appliance.config.schema import RelayConfig
from appliance.devices.port import Port, twice
from appliance.devices.relay import RelayError

_PROMPT = re.compile(rb">")
_STATE = re.compile(rb"(?:^|[\r\n>]) *(on|off) *[\r\n>]")  # alone on its line, so never part of an echo


class NumatoRelay:
    """The driver for Numato boards. It connects without a query, so a mute board can still be locked."""

    def __init__(self, config: RelayConfig) -> None:
        self._port = Port(config)
        self._lock_channel = config.channel
        self._told: dict[int, bool] = {}

    def switch(self, channel: int, on_s: float) -> None:
        if on_s > 0:
            try:
                self._set(channel, on=True)
            except RelayError:
                with suppress(RelayError):
                    self._set(channel, on=False)  # the board may have obeyed
                raise
        else:
            twice(partial(self._set, channel, on=False))

    def check(self) -> None:
        for channel in self._told or [self._lock_channel]:
            twice(partial(self._read_back, channel))

    def closed_inputs(self) -> Set[int]:
        return frozenset()

    def close(self) -> None:
        self._port.close()

    def _set(self, channel: int, *, on: bool) -> None:
        self._told[channel] = on
        self._ask("on" if on else "off", channel, _PROMPT)  # the prompt, if there is one, shows it is ready
        self._read_back(channel)

    def _read_back(self, channel: int) -> None:
        reply = self._ask("read", channel, _STATE)
        if not (state := _STATE.search(reply)):
            raise self._port.bad_reply(reply)
        on = state[1] == b"on"
        if on != self._told.get(channel, on):
            raise self._port.wrong_coil(channel, on=on)

    def _ask(self, verb: str, channel: int, end: re.Pattern[bytes]) -> bytes:
        self._port.send(f"relay {verb} {channel - 1}\r".encode())
        return self._port.receive_until(end)
