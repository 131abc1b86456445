"""The daemon's sockets. Permissions or keys control who connects; each socket takes its own requests."""

import asyncio
import ctypes
import logging
import mmap
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import zmq
import zmq.asyncio

from appliance.config.schema import SocketsConfig
from appliance.errors import SetupError
from appliance.protocol import wire
from appliance.protocol.messages import Refused, Reply
from appliance.protocol.wire import RawScan, RequestT
from appliance.reasons import Reason, Refusal
from appliance.system.files import sole_use

_journal = logging.getLogger(__name__)

# These bound the memory that senders can fill. Further messages wait, and age, with their sender.
_QUEUED_PER_SENDER = 2
_IN_HAND, _IN_HAND_BYTES = 16, 64 << 20
# For the operator's socket, which refuses the excess instead.
_ORDERS_IN_HAND, _ORDERS_IN_HAND_BYTES = 64, 128 << 20
MOST_MEMORY_BYTES = 512_000_000
# Below the limit, since more comes in while the connections are being closed.
_DROP_ABOVE_BYTES = 0.7 * MOST_MEMORY_BYTES
_FASTEST_BYTES_PER_S = 2e9  # at which a local sender fills memory
_LEAST_WATCH_S = 0.005
_SENDERS_PAUSE_S = 0.001  # after each message, so that a flood leaves time for the daemon's other threads


@dataclass(frozen=True)
class BoundSocket:
    """A bound socket. One with a `path` is a file of that `mode`."""

    socket: zmq.asyncio.Socket
    address: str
    path: Path | None = None
    mode: int = 0
    in_hand: dict[asyncio.Task[None], int] = field(default_factory=dict)  # requests, with the bytes of each

    def open(self) -> None:
        self.socket.bind(self.address)  # private until the next line, by the daemon's umask
        if self.path:
            self.path.chmod(self.mode)

    async def drop_connections(self) -> None:
        with suppress(zmq.ZMQError):  # another caller is already reopening it
            self.socket.unbind(self.socket.getsockopt_string(zmq.LAST_ENDPOINT))
            # The address may be gone for long, as with a pulled cable. The caller must not wait for that.
            await asyncio.wait([asyncio.create_task(self._reopen())], timeout=1)

    async def _reopen(self) -> None:
        while True:
            await asyncio.sleep(0.02)  # ZeroMQ lets go of the address on a thread of its own
            with suppress(zmq.ZMQError):
                return self.open()


@dataclass(frozen=True)
class Sockets:
    """The daemon's four local sockets, and their ZeroMQ context."""

    context: zmq.asyncio.Context
    scanner: BoundSocket
    kiosk: BoundSocket
    events: BoundSocket
    operator: BoundSocket


@contextmanager
def bind_sockets(config: SocketsConfig) -> Iterator[Sockets]:
    """Raises `SetupError` if the site has a daemon already."""
    with ExitStack() as stack:

        def local(path: Path, kind: int, mode: int) -> BoundSocket:
            stack.callback(path.unlink, missing_ok=True)
            return stack.enter_context(
                bind(context, stack.enter_context(wire.endpoint(path)), kind, path, mode)
            )

        try:
            if not config.folder.is_dir():
                config.folder.mkdir()
                config.folder.chmod(0o750)
            stack.enter_context(sole_use(config.folder))  # a second bind would silently take over the sockets
            context = stack.enter_context(zmq.asyncio.Context())
            sockets = Sockets(
                context,
                local(config.scanner, zmq.ROUTER, 0o660),
                local(config.kiosk, zmq.ROUTER, 0o660),
                local(config.events, zmq.XPUB, 0o660),
                local(config.operator, zmq.ROUTER, 0o600),
            )
        except BlockingIOError:
            raise SetupError(f"another daemon is serving this site, in {config.folder}") from None
        except OSError as error:
            raise SetupError(f"cannot make the sockets in {config.folder}: {error.strerror}") from error
        yield sockets


@contextmanager
def bind(
    context: zmq.asyncio.Context,
    address: str,
    kind: int,
    path: Path | None = None,
    mode: int = 0,
    **options: object,
) -> Iterator[BoundSocket]:
    """Raises `SetupError`."""
    with context.socket(kind) as socket:
        limits = {"linger": 0, "rcvhwm": _QUEUED_PER_SENDER, "maxmsgsize": wire.MAX_PART_BYTES}
        for option, value in (limits | options).items():
            setattr(socket, option, value)
        try:
            (port := BoundSocket(socket, address, path, mode)).open()
        except zmq.ZMQError as error:
            raise SetupError(
                f"cannot listen at {path or address}: {zmq.strerror(error.errno or 0)}"
            ) from error
        yield port


async def listen(
    port: BoundSocket,
    decoder: msgspec.json.Decoder[RequestT],
    answer: Callable[[RequestT, Sequence[RawScan]], Awaitable[Reply]],
    urgent: tuple[type, ...] = (),
    admits: Callable[[zmq.Frame], bool] = lambda _: True,
) -> None:
    """Give each request one reply. A slow request does not hold up the others.

    With too many in progress, it stops reading. But a socket that takes `urgent` requests reads on, and
    refuses the others.
    """
    in_hand, never_waits = port.in_hand, bool(urgent)
    most, most_bytes = (_ORDERS_IN_HAND, _ORDERS_IN_HAND_BYTES) if never_waits else (_IN_HAND, _IN_HAND_BYTES)

    def is_full() -> bool:
        return len(in_hand) >= most or sum(in_hand.values()) >= most_bytes

    async def handle(sender: zmq.Frame, *parts: zmq.Frame, came_when_full: bool) -> None:
        try:
            request, scans = wire.decode_request([part.buffer for part in parts], decoder)
            if came_when_full and not isinstance(request, urgent):
                raise Refusal(Reason.BUSY)
            reply = await answer(request, scans)
        except Refusal as refusal:
            reply = Refused.of(refusal)
        await port.socket.send_multipart([sender, *wire.encode(reply)])

    async with asyncio.TaskGroup() as handlers:
        while True:
            message = await port.socket.recv_multipart(copy=False)
            if admits(message[-1]):
                task = handlers.create_task(handle(*message, came_when_full=is_full()))
                in_hand[task] = sum(map(len, message))
                task.add_done_callback(in_hand.pop)
            del message
            await asyncio.sleep(0 if never_waits else _SENDERS_PAUSE_S)
            while is_full() and not never_waits:
                await asyncio.wait(in_hand, return_when=asyncio.FIRST_COMPLETED)


async def guard_memory(ports: Callable[[], Sequence[BoundSocket | None]], spared: BoundSocket) -> None:
    """Drop connections if memory use is too high: ZeroMQ limits each part's size, but not their number.

    The requests of the `spared` socket do not count, since dropping the others would not free them.
    """
    with Path("/proc/self/statm").open("rb", buffering=0) as sizes:
        while True:
            _, resident, shared, *_ = map(int, os.pread(sizes.fileno(), 200, 0).split())
            used = (resident - shared) * mmap.PAGESIZE - sum(spared.in_hand.values())
            if used > _DROP_ABOVE_BYTES:
                _journal.warning("senders have filled %d MB: ending their connections", used / 1e6)
                await asyncio.gather(*(port.drop_connections() for port in ports() if port))
                await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)
            await asyncio.sleep(max((_DROP_ABOVE_BYTES - used) / _FASTEST_BYTES_PER_S, _LEAST_WATCH_S))
