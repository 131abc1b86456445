"""What the lock needs of a relay board."""

from collections.abc import Set
from typing import Protocol

CHECK_S = 0.5  # `check` is called at least this often


class RelayError(Exception):
    """The board cannot be trusted, so its coils' states are unknown. Close it and connect again."""


class Relay(Protocol):
    """A relay board's driver.

    Channels and inputs count from 1. No call blocks for long, and each may raise `RelayError`.
    """

    def switch(self, channel: int, on_s: float) -> None:
        """Put a coil on for `on_s` from now, which may be infinite, or off with 0.

        The caller still puts it off in time; a board that can time it does so too, in case the caller dies.
        A command that raises is never delivered later.
        """

    def check(self) -> None:
        """Raise if the board has gone, or a coil is not as it was told. Also renews an endless "on"."""

    def closed_inputs(self) -> Set[int]:
        """The inputs whose circuit is closed."""

    def close(self) -> None: ...
