"""The bridge for `open3d.io.rpc` senders, which say neither when a frame was captured nor of whom."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import zmq

from appliance.bridges.open3d_wire import decode_scan, encode_status
from appliance.bridges.outcome import Outcome, outcome_of
from appliance.errors import Unreachable
from appliance.protocol.messages import Decision
from appliance.protocol.scanner import OpenAttempt, Scanner
from appliance.scan.units import Unit

PAUSE_S = 2.0  # a silence this long means that the view has emptied
_BACKLOG_S = 0.5  # a sender that was waiting for the socket reconnects within 0.2 s
_LOOK_MS = 50  # a frame may be dated this much too early


class Open3dBridge:
    """A bridge that receives Open3D's messages, and sends their geometry to the daemon as scans."""

    def __init__(self, router: zmq.Socket[bytes], scanner: Scanner, unit: Unit) -> None:
        self._router, self._scanner, self._unit = router, scanner, unit
        self._line = ExitStack()
        self._attempt: OpenAttempt | None = None
        self._empty_s = self._answered_s = time.monotonic()  # whatever is queued came after `_empty_s`
        self._refuse_backlog()

    def outcomes(self) -> Iterator[Outcome]:
        """Yield an outcome for each message, for ever."""
        with self._line:
            while True:
                if self._has_message(wait_ms=_LOOK_MS):
                    yield self._answer()
                elif self._empty_s - self._answered_s > PAUSE_S:
                    self._end_attempt()

    def _refuse_backlog(self) -> None:
        """What was sent while nobody listened arrives now, and its age is unknown."""
        until_s = time.monotonic() + _BACKLOG_S
        while time.monotonic() < until_s:
            if self._has_message(wait_ms=_LOOK_MS):
                *sender, _ = self._router.recv_multipart()
                self._router.send_multipart([*sender, encode_status("the bridge is starting")])

    def _has_message(self, wait_ms: int = 0) -> bool:
        self._router.poll(wait_ms)
        now_s = time.monotonic()
        if not (found := bool(self._router.poll(0))):
            self._empty_s = now_s
        return found

    def _answer(self) -> Outcome:
        *sender, message = self._router.recv_multipart()
        outcome = outcome_of("open3d", partial(self._send, message, self._empty_s))
        self._has_message()  # so that this frame's processing does not add to the next one's age
        self._router.send_multipart([*sender, encode_status(outcome.detail)])
        self._answered_s = time.monotonic()
        return outcome

    def _send(self, message: bytes, captured_s: float) -> Decision:
        scan = decode_scan(message, self._unit)
        self._attempt = self._attempt or self._line.enter_context(self._scanner.attempt())
        try:
            self._attempt.send(scan, captured_s)
            return self._attempt.decision()
        except Unreachable:
            self._end_attempt()
            raise

    def _end_attempt(self) -> None:
        self._attempt = None
        self._line.close()
