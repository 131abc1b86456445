"""Relays that work no lock."""

import logging
from collections.abc import Set

_journal = logging.getLogger(__name__)


class NoRelay:
    """A driver that does nothing, for a kiosk or a panel's reader, which has no lock of its own."""

    def switch(self, channel: int, on_s: float) -> None:
        pass

    def check(self) -> None:
        pass

    def closed_inputs(self) -> Set[int]:
        return frozenset()

    def close(self) -> None:
        pass


class SimulatedRelay(NoRelay):
    """A driver that only writes to the journal, for trying a site out."""

    def __init__(self) -> None:
        self._on: dict[int, bool] = {}

    def switch(self, channel: int, on_s: float) -> None:
        if self._on.get(channel) is not (on := on_s > 0):
            self._on[channel] = on
            _journal.info("simulated relay %s (channel %d)", "on" if on else "off", channel)
