"""The stream of events, for other programs on the board. A slow reader loses events, and delays nothing."""

import asyncio

import zmq
import zmq.asyncio

from appliance.protocol import wire
from appliance.protocol.messages import DoorStatus, Guidance, Notice


class EventStream:
    """The publisher of notices on the events socket."""

    def __init__(self, socket: zmq.asyncio.Socket) -> None:
        self._socket = socket
        self._socket.xpub_verbose = True
        self._loop = asyncio.get_running_loop()
        self._door: DoorStatus | None = None
        self._guidance = Guidance()

    def publish(self, notice: Notice) -> None:
        """Queue a notice, from any thread. It is sent on a later turn of the event loop."""
        self._loop.call_soon_threadsafe(self._send, notice)

    async def run(self) -> None:
        """Tell each new reader the door's state, and any guidance that holds."""
        while True:
            message, *_ = await self._socket.recv_multipart()
            if message.startswith(b"\x01") and self._door:
                self._send(self._door)
                if self._guidance != Guidance():
                    self._send(self._guidance)

    def _send(self, notice: Notice) -> None:
        if isinstance(notice, DoorStatus):
            self._door = notice
        elif isinstance(notice, Guidance):
            self._guidance = notice
        if not self._socket.closed:
            self._socket.send_multipart(wire.encode(notice))
