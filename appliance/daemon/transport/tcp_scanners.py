"""The scanners' socket over TCP: encrypted, and open only to the keys that have been paired."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import zmq
import zmq.asyncio
from msgspec.json import Decoder
from zmq.auth.asyncio import AsyncioAuthenticator

from appliance.access.records import EventKind
from appliance.config.schema import Config
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.transport.sockets import BoundSocket, bind, listen
from appliance.errors import SetupError, failing_to
from appliance.keys.folder import Keys
from appliance.keys.pairings import Pairings
from appliance.protocol.messages import Reply, ScannerRequest
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason

_DOMAIN = "scanners"
_RETRY_S = 1.0


class TcpScanners:
    """The TCP listener for paired scanners. If it cannot listen, it reports a fault and the door goes on."""

    def __init__(self, config: Config, store_thread: StoreThread, context: zmq.asyncio.Context) -> None:
        self.port: BoundSocket | None = None
        self.fault: str | None = None
        self._address = config.network.listen
        self._pairings = Pairings(Keys(config.store.keys))
        self._store_thread = store_thread
        self._context = context
        self._opened = ExitStack()
        self._authenticator: AsyncioAuthenticator | None = None
        self._allowed = self._read()

    def open(self) -> None:
        """Start listening, unless it listens already or there is no address."""
        if self._address and not self.port:
            try:
                self.port, fault = self._opened.enter_context(self._listening(self._address)), None
            except SetupError as error:
                fault = str(error)
            if fault != self.fault:
                self.fault = fault
                self._store_thread.note_fault(Reason.NETWORK_FAULT, fault)

    async def serve(self, answer: Callable[[ScannerRequest, Sequence[RawScan]], Awaitable[Reply]]) -> None:
        while self.fault:
            await asyncio.sleep(_RETRY_S)
            self.open()
        if self.port:
            await listen(self.port, Decoder(ScannerRequest), answer, admits=self.admits)

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def _listening(self, address: str) -> Iterator[BoundSocket]:
        """Bind with CURVE and an authenticator. Raises `SetupError`.

        Without the authenticator, CURVE would let in anyone who knows our public key.
        """
        with failing_to(f"listen at {address}"):
            if not self._pairings.path.exists():
                raise SetupError(
                    "`network.listen` is set, but no scanner is paired. Run `facelatch scanner pair`."
                )
            secret = self._pairings.own_secret()
        options = {"zap_domain": _DOMAIN.encode(), "curve_server": True, "curve_secretkey": secret}
        if not self._authenticator:
            self._authenticator = AsyncioAuthenticator(
                self._context, log=logging.Logger("unheard", logging.ERROR)
            )
            self._authenticator.configure_curve_callback(_DOMAIN, self)
            self._authenticator.start()
            self._opened.callback(self._authenticator.stop)
        with bind(self._context, address, zmq.ROUTER, None, 0, **options) as port:
            yield port

    def callback(self, _domain: str, key: bytes) -> bool:
        """Tell ZeroMQ's authenticator whether a client's key is paired."""
        return key.decode() in self._allowed.values()

    def admits(self, part: zmq.Frame) -> bool:
        """Whether a message's sender is still paired. It may have been queued before a revocation."""
        return part.get("User-Id") in self._allowed.values()

    async def reload(self, by: str) -> None:
        """Reread the pairings.

        ZeroMQ cannot end one connection, so a revocation ends all; others reconnect.
        """
        before, self._allowed = self._allowed.items(), self._read()
        for name, _ in (revoked := before - self._allowed.items()):
            self._store_thread.note(EventKind.REVOKED, detail=name, by=by)
        for name, _ in self._allowed.items() - before:
            self._store_thread.note(EventKind.PAIRED, detail=name, by=by)
        if revoked and self.port:
            await self.port.drop_connections()

    def _read(self) -> dict[str, str]:
        try:
            return self._pairings.read()
        except OSError as error:
            self._store_thread.note_fault(Reason.STORE_FAULT, f"no scanner may connect over TCP: {error}")
            return {}
