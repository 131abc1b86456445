"""A simulated access panel: libosdp's own panel side, on a pseudo-terminal that the real reader opens."""

import os
import time
import tty
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

import osdp

_TICK_S = 0.01
_RECONNECT_S = 1.0  # left to itself, libosdp gives up on a reader for five minutes
_CARD_HEADER = bytes.fromhex("02 18 50")  # an encrypted reply's security block, then osdp_RAW in the clear


class Card(NamedTuple):
    """A card read, as the panel received it."""

    data: bytes
    bits: int | None


class SimulatedPanel:
    """A panel that is plugged in at `port`. With no `key` it offers no secure channel.

    It is as lax as a panel can be: if its key fails, it tries the default key, and then plain text.
    """

    def __init__(self, port: Path, key: bytes | None, address: int = 0) -> None:
        self.port = port
        self._address = address
        self._cards: SimpleQueue[Card] = SimpleQueue()
        self._line = _Line()
        osdp.set_log_handler(lambda *_: None)
        info = osdp.PDInfo(address, self._line, key)
        self.controller = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._receive)
        self._closing = Event()
        self._poller = Thread(target=self._poll, daemon=True)
        self._poller.start()
        port.symlink_to(os.ttyname(self._line.reader_end))

    def next_card(self, timeout_s: float = 10.0) -> Card:
        """The oldest card not yet taken. Raises `TimeoutError` if none comes."""
        try:
            return self._cards.get(timeout=timeout_s)
        except Empty:
            raise TimeoutError(f"the panel received no card in {timeout_s:g} s") from None

    def take_cards(self) -> list[Card]:
        """All that have arrived and are not yet taken."""
        return [self._cards.get() for _ in range(self._cards.qsize())]

    def cut(self) -> None:
        """Lose all that either side sends, until `mend`."""
        with self.controller.lock:
            self._line.cut.set()

    def cut_at_next_card(self) -> Event:
        """Cut the line under the next card, which is lost. The event is set when that happens."""
        self._line.cut_at_card = True
        return self._line.cut

    def garble_next_command(self) -> Event:
        """Flip a bit in the CRC of the panel's next command. The event is set when that happens."""
        with self.controller.lock:
            self._line.garbled = Event()
            return self._line.garbled

    def mend(self) -> None:
        with self.controller.lock:
            self._line.flush()
            self._line.cut_at_card = False
            self._line.cut.clear()

    def close(self) -> None:
        """Unplug it."""
        if not self._closing.is_set():
            self.port.unlink()
            self._closing.set()
            self._poller.join()
            os.close(self._line.panel_end)
            os.close(self._line.reader_end)

    def _poll(self) -> None:
        tried_s = time.monotonic()
        while not self._closing.wait(_TICK_S):
            with self.controller.lock:
                self.controller.ctx.refresh()
                if self.controller.is_sc_active(self._address):
                    tried_s = time.monotonic()
                elif time.monotonic() > tried_s + _RECONNECT_S:
                    tried_s = time.monotonic()
                    self.controller.disable_pd(self._address)
                    self.controller.ctx.refresh()
                    self.controller.enable_pd(self._address)

    def _receive(self, _address: int, event: osdp.Event) -> int:
        if isinstance(event, osdp.events.CardRead):
            self._cards.put(Card(event.data, event.bits))
        return 0


class _Line(osdp.Channel):
    """The panel's end of a pseudo-terminal, which can be cut or garbled."""

    def __init__(self) -> None:
        # The panel holds the reader's end open too, so that it outlasts a reader that closes it.
        self.panel_end, self.reader_end = os.openpty()
        tty.setraw(self.reader_end)
        os.set_blocking(self.panel_end, False)
        self.cut = Event()
        self.cut_at_card = False
        self.garbled: Event | None = None
        self.last_command = b""

    def read(self, max_bytes: int) -> bytes:
        try:
            data = os.read(self.panel_end, max_bytes)
        except BlockingIOError:
            return b""
        if self.cut_at_card and _CARD_HEADER in data:
            self.cut.set()
        return b"" if self.cut.is_set() else data

    def write(self, buf: bytes) -> int:
        self.last_command = buf
        if self.garbled and not self.garbled.is_set():
            buf = buf[:-1] + bytes([buf[-1] ^ 1])
            self.garbled.set()
        if not self.cut.is_set():
            with suppress(BlockingIOError):  # nobody is listening
                os.write(self.panel_end, buf)
        return len(buf)

    def flush(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.panel_end, 4096)
