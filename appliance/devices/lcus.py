"""USB relay boards of the LCUS family (CH340). They acknowledge nothing, and stay on if the host dies."""

from collections.abc import Set

from appliance.config.schema import RelayConfig
from appliance.devices.port import Port

# Firmwares need from 10 to 200 ms between commands, and may lose either of two that come closer.
# A missed "on" leaves the door locked, so it gets the shortest gap; an "off" gets the longest on both sides.
_SHORT_GAP_S = 0.01
_LONG_GAP_S = 0.2


class LcusRelay:
    """The driver for LCUS boards."""

    def __init__(self, config: RelayConfig) -> None:
        self._port = Port(config)
        self._just_off: int | None = None  # the channel of the last command, if that was an "off"

    def switch(self, channel: int, on_s: float) -> None:
        on = on_s > 0
        harmless = on and self._just_off in (None, channel)  # it undoes its own channel's "off" anyway
        body = (0xA0, channel, int(on))
        self._port.send(bytes((*body, sum(body))), _SHORT_GAP_S if harmless else _LONG_GAP_S)
        self._just_off = None if on else channel

    def check(self) -> None:
        self._port.check()

    def closed_inputs(self) -> Set[int]:
        return frozenset()

    def close(self) -> None:
        self._port.close()
