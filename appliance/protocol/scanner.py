"""The client for a scanner, or for a bridge to one."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from appliance.protocol.connection import Connection, Pairing, connect
from appliance.protocol.messages import Begin, Begun, Decision, End, Frame, Fused
from appliance.protocol.wire import RawScan


@dataclass(frozen=True)
class OpenAttempt:
    """A scanner's attempt in progress. Every frame gets one decision, in the order of sending."""

    _connection: Connection
    _token: str
    _begun_s: float

    def send(
        self, scan: RawScan, captured_s: float, *, last: bool = False, fused: Fused | None = None
    ) -> None:
        """Does not wait for the decision. `captured_s` is the scanner's clock at the capture."""
        self._connection.send(Frame(self._token, scan.unit, captured_s - self._begun_s, last, fused), [scan])

    def has_decision(self) -> bool:
        return self._connection.has_reply()

    def decision(self) -> Decision:
        """Wait for the decision on the oldest frame that has had none."""
        return self._connection.receive(Decision)

    def end(self) -> None:
        """The person has left before the attempt was over. Call it once every frame has had its decision."""
        self._connection.send(End(self._token))
        self._connection.receive(Decision)


@dataclass(frozen=True)
class Scanner:
    """A client of the scanner's socket.

    Calls raise `Unreachable`, or `RequestRefused` for a malformed request. A denial is a `Decision`.
    """

    place: Path | Pairing  # the local socket, or a daemon over TCP
    clock: Callable[[], float] = time.monotonic
    timeout_s: float = 30.0

    def present(
        self, scan: RawScan, captured_s: float, badge: str | None = None, pin: str | None = None
    ) -> Decision:
        """An attempt of one frame."""
        with self.attempt(badge, pin) as attempt:
            attempt.send(scan, captured_s, last=True)
            return attempt.decision()

    @contextmanager
    def attempt(self, badge: str | None = None, pin: str | None = None) -> Iterator[OpenAttempt]:
        """One person's approach. Begin another only when someone new has stepped up."""
        with connect(self.place, self.timeout_s) as connection:
            connection.send(Begin(badge, pin))
            token = connection.receive(Begun).attempt
            yield OpenAttempt(connection, token, self.clock())
