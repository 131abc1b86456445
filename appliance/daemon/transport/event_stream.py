"""The stream of events, for other programs on the board. A slow reader loses events, and delays nothing."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime

import zmq
import zmq.asyncio

from appliance.protocol import wire
from appliance.protocol.messages import DoorStatus, Guidance, Notice
from appliance.protocol.notices import stamped

_LOG_WAIT_S = 0.25


class EventStream:
    """The publisher of notices. `stamp` gives the time, the newest event's id and the door's name."""

    def __init__(
        self, socket: zmq.asyncio.Socket, stamp: Callable[[], tuple[datetime, int, str | None]]
    ) -> None:
        self.on_door_change: Callable[[], object] = lambda: None
        self._socket = socket
        self._socket.xpub_verbose = True
        self._stamp = stamp
        self._loop = asyncio.get_running_loop()
        self._door: DoorStatus | None = None
        self._guidance = Guidance()

    def publish(self, notice: Notice, event_id: int | None = None) -> None:
        """Queue a notice, from any thread. It is sent on a later turn of the event loop."""
        self._loop.call_soon_threadsafe(self._send, notice, event_id)

    def publish_when_logged(self, notice: Notice, logged: Future[int | None]) -> None:
        """With its event's id, unless the store is slow."""
        unsent = [notice]

        def send(*_: object) -> None:
            if unsent:
                self._send(unsent.pop(), logged.result() if logged.done() else None)

        asyncio.wrap_future(logged).add_done_callback(send)
        self._loop.call_later(_LOG_WAIT_S, send)

    async def run(self) -> None:
        """Tell each new reader the door's state, and any guidance that holds."""
        while True:
            message, *_ = await self._socket.recv_multipart()
            if message.startswith(b"\x01") and self._door:
                self._send(self._door)
                if self._guidance != Guidance():
                    self._send(self._guidance)

    def _send(self, notice: Notice, event_id: int | None = None) -> None:
        if isinstance(notice, DoorStatus):
            self._door = notice
            self.on_door_change()
        elif isinstance(notice, Guidance):
            self._guidance = notice
        if not self._socket.closed:
            time, newest_id, door = self._stamp()
            self._socket.send_multipart(wire.encode(stamped(notice, time, event_id or newest_id, door)))
