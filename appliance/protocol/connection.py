"""A client's connection to one of the daemon's sockets."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import zmq

from appliance.errors import NoDaemon, SetupError, Unreachable
from appliance.protocol import wire
from appliance.protocol.messages import Refused, Reply, Request
from appliance.reasons import Refusal

_QUEUED_MESSAGES = 8  # further frames would only grow late in the queue

ReplyT = TypeVar("ReplyT", bound=Reply)


class RequestRefused(Refusal):
    """The daemon's refusal. `scan` is the index of the enrolment scan at fault, if one is."""

    def __init__(self, reply: Refused) -> None:
        super().__init__(reply.reason, reply.detail)
        self.scan = reply.scan
        self.others = tuple(map(RequestRefused, reply.others))


class Pairing(msgspec.Struct, frozen=True):
    """How a scanner reaches a daemon over TCP. The keys are in Z85."""

    address: str
    server_key: str
    public_key: str
    secret_key: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """From the file that `facelatch scanner pair` wrote."""
        try:
            pairing = msgspec.json.decode(path.read_text("utf-8-sig"), type=cls)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise SetupError(f"cannot read the pairing {path}: {error}") from error
        if {len(key) for key in (pairing.server_key, pairing.public_key, pairing.secret_key)} != {40}:
            raise SetupError(f"{path} must hold three keys of 40 characters")
        return pairing

    def __str__(self) -> str:
        return self.address


@dataclass(frozen=True)
class Connection:
    """A connected socket that sends requests and receives replies, with a timeout."""

    _place: Path | Pairing
    _socket: zmq.Socket[bytes]
    _hang_ups: zmq.Socket[bytes]
    _timeout_s: float

    def send(self, request: Request, scans: Sequence[wire.RawScan] = ()) -> None:
        self._wait_for(zmq.POLLOUT)
        self._socket.send_multipart(wire.encode(request, scans), copy=False)

    def has_reply(self, within_s: float = 0) -> bool:
        """Whether `receive` would not wait: there is a reply, or the daemon has gone."""
        return bool(self._socket.poll(round(within_s * 1000)) or self._hang_ups.poll(0))

    def receive(self, expected: type[ReplyT]) -> ReplyT:
        """Raises `RequestRefused` or `Unreachable`."""
        reply: ReplyT | Refused = msgspec.json.decode(self.receive_header(), type=expected | Refused)
        if isinstance(reply, Refused):
            raise RequestRefused(reply)
        return reply

    def receive_header(self) -> bytes:
        self._wait_for(zmq.POLLIN)
        _, version, header = self._socket.recv_multipart()
        if version != wire.VERSION:
            raise Unreachable(f"the daemon speaks {version!r}, and this client {wire.VERSION!r}")
        return header

    def _wait_for(self, event: int) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, event)
        poller.register(self._hang_ups, zmq.POLLIN)
        ready = dict(poller.poll(round(self._timeout_s * 1000)))
        if not ready:
            raise Unreachable(f"the daemon at {self._place} did not answer in {self._timeout_s:g} s")
        if self._socket not in ready:
            raise _no_daemon(self._place)


@contextmanager
def connect(place: Path | Pairing, timeout_s: float, kind: int = zmq.DEALER) -> Iterator[Connection]:
    """Whatever is unsent at the end is dropped, so a request that failed never arrives later."""
    with ExitStack() as stack:
        try:
            address = (
                place.address
                if isinstance(place, Pairing)
                else stack.enter_context(wire.endpoint(Path(place)))
            )
        except OSError as error:
            raise _no_daemon(place) from error
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        stack.callback(context.destroy, linger=0)
        socket = context.socket(kind)
        if kind == zmq.SUB:
            socket.subscribe(b"")
        socket.sndhwm = _QUEUED_MESSAGES
        # ZeroMQ would retry in silence. These events tell at once that nobody is there.
        hang_ups = socket.get_monitor_socket(zmq.EVENT_CONNECT_RETRIED | zmq.EVENT_DISCONNECTED)
        try:
            if isinstance(place, Pairing):
                socket.curve_serverkey = place.server_key.encode()
                socket.curve_publickey = place.public_key.encode()
                socket.curve_secretkey = place.secret_key.encode()
            socket.connect(address)
        except zmq.ZMQError as error:
            raise SetupError(f"cannot connect to {place}: the address or a key is malformed") from error
        yield Connection(place, socket, hang_ups, timeout_s)


def _no_daemon(place: Path | Pairing) -> NoDaemon:
    may = "may this user open the socket" if isinstance(place, Path) else "is this scanner still paired"
    return NoDaemon(f"no daemon answers at {place}. Is `facelatch serve` running, and {may}?")
