"""The clients for a kiosk's program: claims, and the stream of events."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import zmq

from appliance.access.entry.keypad import Key
from appliance.errors import Unreachable
from appliance.protocol.connection import Connection, connect
from appliance.protocol.messages import (
    Decision,
    Done,
    Enter,
    PressKey,
    ReadScreen,
    ScreenNow,
    ShowBadge,
    Verification,
    Verify,
)
from appliance.protocol.notices import Stamped

_RETRY_S = 0.25
_PATIENCE_S = 20.0  # beyond a claim's own time-out, for a frame that is being judged
_SCREEN_S = 4.0


@dataclass(frozen=True)
class Kiosk:
    """A client of the kiosk's socket. Each call blocks, and may raise `RequestRefused` or `Unreachable`."""

    socket_path: Path

    def verify(
        self, name: str | None = None, badge: str | None = None, pin: str | None = None, timeout_s: float = 10
    ) -> Verification:
        """Is the next face that of the person with this `name`, or this `badge`? Nothing is unlocked."""
        with connect(self.socket_path, timeout_s + _PATIENCE_S) as connection:
            connection.send(Verify(name, badge, pin, timeout_s))
            return connection.receive(Verification)

    def enter(self, badge: str | None = None, pin: str | None = None, timeout_s: float = 10) -> Decision:
        """Join a badge or a PIN to the next face. A grant unlocks the door."""
        with connect(self.socket_path, timeout_s + _PATIENCE_S) as connection:
            connection.send(Enter(time.monotonic(), badge, pin, timeout_s))
            return connection.receive(Decision)

    def screen(self, seen: int | None = None) -> ScreenNow:
        """What the screen at the door is to draw. Give the last `version`, to wait for a change."""
        with connect(self.socket_path, _SCREEN_S) as connection:
            connection.send(ReadScreen(seen))
            return connection.receive(ScreenNow)

    def show_badge(self, badge: str) -> None:
        self._tell(ShowBadge(time.monotonic(), badge))

    def press(self, key: Key) -> None:
        self._tell(PressKey(time.monotonic(), key))

    def _tell(self, request: ShowBadge | PressKey) -> None:
        with connect(self.socket_path, _SCREEN_S) as connection:
            connection.send(request)
            connection.receive(Done)


@dataclass(frozen=True)
class Notices:
    """A subscription to the daemon's event stream."""

    _connection: Connection

    def __iter__(self) -> Iterator[Stamped]:
        """Raises `Unreachable` when the daemon stops."""
        decoder = msgspec.json.Decoder(Stamped)
        while True:
            yield decoder.decode(self._connection.receive_header())

    def next_within(self, timeout_s: float) -> Stamped | None:
        return next(iter(self)) if self._connection.has_reply(timeout_s) else None


@contextmanager
def notices(socket_path: Path, timeout_s: float = 86_400 * 20) -> Iterator[Notices]:
    """The first is the door's state. Nothing after that is missed, unless the reader falls far behind."""
    with connect(socket_path, timeout_s, zmq.SUB) as connection:
        yield Notices(connection)


def lasting_notices(socket_path: Path) -> Iterator[Stamped]:
    """As `notices`, through restarts of the daemon. Raises `Unreachable` only if none runs at first."""
    has_begun = False
    while True:
        try:
            with notices(socket_path) as stream:
                for notice in stream:
                    has_begun = True
                    yield notice
        except Unreachable:
            if not has_begun:
                raise
            time.sleep(_RETRY_S)
