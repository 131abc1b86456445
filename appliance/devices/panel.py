"""A card reader on an access panel's OSDP line. The panel polls, and a card goes out as a reply."""

import ctypes
import os
import secrets
import select
import termios
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from threading import Event, Lock
from typing import Any

import osdp
import serial

from appliance.access.cards import FACILITY_BITS
from appliance.config.schema import OsdpConfig
from appliance.devices.osdp_packets import Packet, PacketFinder
from appliance.reasons import Reason, Refusal

_TICK_S = 0.05  # the longest gap between calls to libosdp
_RETRY_S = 0.5  # how often a missing port is looked for
_SILENT_S = 3.0  # panels poll several times a second; after this long the link counts as cut
_STUCK_S = 0.2  # a reply that is this much slower than the baud rate shows a stuck port
_READ_BYTES = 4096  # all that a port holds
_BITS_PER_BYTE = 10  # on the wire, with the start and stop bits
_PUBLIC_KEYS = (bytes(16), bytes(range(0x30, 0x40)))  # the second is the standard's SCBK-D
_PORT_ERRORS = (OSError, termios.error)  # pyserial lets the second through unwrapped
_CAPABILITIES = osdp.PDCapabilities(
    [
        (osdp.Capability.CardDataFormat, 1, 0),
        (osdp.Capability.LEDControl, 4, 2),
        (osdp.Capability.AudibleControl, 2, 1),
    ]
)


@dataclass(frozen=True)
class _Card:
    """A card read that is queued for the panel."""

    data: bytes
    fresh_until_s: float
    done: Future[None]


class _LinkError(Exception):
    """An error that ends the OSDP session."""


class Panel:
    """The link to an access panel, which runs on its own thread.

    `report` is called with each new fault, and `None` when the secure channel is up. It must not block.
    """

    def __init__(
        self, config: OsdpConfig, key: bytes, clock: Callable[[], float], report: Callable[[str | None], None]
    ) -> None:
        self.fault: str | None = "not connected to the panel yet"
        self._config = config
        self._key = key
        self._clock = clock
        self._report = report
        self._cards: deque[_Card] = deque()
        self._admitting = Lock()  # so that no card slips into the queue behind a fault
        self._stopping = Event()

    def send(self, card: bytes, fresh_until_s: float) -> Future[None]:
        """Queue a card, to be dropped if late. The future holds a `Refusal` unless the panel confirms it."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()  # only its deadline withdraws a card
        with self._admitting:
            if self.fault is None:
                self._cards.append(_Card(card, fresh_until_s, done))
            else:
                done.set_exception(Refusal(Reason.PANEL_FAULT, self.fault))
        return done

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                try:
                    self._connect()
                except (_LinkError, *_PORT_ERRORS) as error:
                    self._set_fault(f"{self._config.port}: {error.args[-1]}")
                    self._stopping.wait(_RETRY_S)
        finally:
            self._refuse_all("the reader has stopped")

    def _connect(self) -> None:
        if len(self._key) != 16 or self._key in _PUBLIC_KEYS:
            raise _LinkError("the key must be 16 secret bytes, not zeros or OSDP's default key")
        with (
            serial.Serial(str(self._config.port), self._config.baud, timeout=0, exclusive=True) as port,
            closing(_Session(self._config, self._key)) as session,
        ):
            self._serve(port, session)

    def _serve(self, port: serial.Serial, session: "_Session") -> None:
        opened_s = heard_s = self._clock()
        finder = PacketFinder(self._config.address)
        while not self._stopping.is_set():
            select.select([port], [], [], _TICK_S)
            command = finder.newest(port.read(_READ_BYTES))
            # Check the link first, or the poll that ends a silence would fetch a card queued before it.
            if session.secure and self._clock() < heard_s + _SILENT_S:
                self._set_fault(None)
                self._offer_next(session)
            elif self.fault is None or self._clock() >= opened_s + _SILENT_S:
                session.withdraw()
                self._set_fault("no secure channel to the panel: check wiring, baud rate, address and key")
            if reply := session.answer(command):
                heard_s = self._clock()
                self._reply(port, session, reply)

    def _offer_next(self, session: "_Session") -> None:
        while self._cards and not session.fetched:
            if self._clock() < self._cards[0].fresh_until_s:
                session.offer(self._cards[0].data)
                return
            session.withdraw()
            self._cards.popleft().done.set_exception(Refusal(Reason.LATE))

    def _reply(self, port: serial.Serial, session: "_Session", reply: bytes) -> None:
        wire_s = len(reply) * _BITS_PER_BYTE / self._config.baud
        sent_by_s = self._clock() + wire_s + _STUCK_S
        if reply == session.card_reply:
            # libosdp repeats its last reply for as long as the panel asks. Only a new session forgets it.
            if not (session.fetched and self._clock() + wire_s < self._cards[0].fresh_until_s):
                if session.fetched:
                    self._cards.popleft().done.set_exception(Refusal(Reason.LATE))
                raise _LinkError("the panel asked for a card too late, so the session was restarted")
            sent_by_s = min(sent_by_s, self._cards[0].fresh_until_s)
        elif session.fetched:
            # Only now can it be proved: later commands are chained to this reply, and not to the card.
            done = self._cards.popleft().done
            if session.card_confirmed:
                done.set_result(None)
            else:
                done.set_exception(Refusal(Reason.PANEL_FAULT, "the panel did not confirm the card"))
            session.withdraw()
        self._write(port, reply, sent_by_s)

    def _write(self, port: serial.Serial, reply: bytes, sent_by_s: float) -> None:
        try:
            whole = os.write(port.fileno(), reply) == len(reply)  # pyserial would wait, and write it later
            while port.out_waiting and self._clock() < sent_by_s and not self._stopping.is_set():
                time.sleep(0.002)
            if port.out_waiting or not whole:
                raise serial.SerialTimeoutException("the port has stopped sending")
        except _PORT_ERRORS:
            with suppress(*_PORT_ERRORS):
                port.reset_output_buffer()  # or a stuck card would go out when the port recovers
            raise

    def _set_fault(self, fault: str | None) -> None:
        if fault != self.fault:
            self._refuse_all(fault)
            self._report(fault)

    def _refuse_all(self, fault: str | None) -> None:
        with self._admitting:
            self.fault = fault
        while fault and self._cards:
            self._cards.popleft().done.set_exception(Refusal(Reason.PANEL_FAULT, fault))


class _Session(osdp.Channel):
    """One libosdp session, on buffers instead of the port, so that the caller can withhold a reply."""

    def __init__(self, config: OsdpConfig, key: bytes) -> None:
        self.card_reply = b""  # the last reply that held a card, as encrypted
        self._offered = False
        self._command: Packet | None = None  # the one that was last answered
        self._fetched_by: Packet | None = None
        self._received = self._reply = b""
        self._bits = config.card_bits
        osdp.set_log_handler(lambda *_: None)  # it would log each bad packet of a noisy line
        # libosdp draws its challenges from rand() and never seeds it, so each start would repeat them.
        ctypes.CDLL(None).srand(secrets.randbits(31))
        flags = [osdp.LibFlag.EnforceSecure]
        info = osdp.PDInfo(config.address, self, key, flags=flags, baud_rate=config.baud)
        self._device = _Reader(info, _CAPABILITIES, osdp.LogLevel.Emergency, _obey, self._settle)

    @property
    def secure(self) -> bool:
        return self._device.is_sc_active()

    @property
    def fetched(self) -> bool:
        """Whether a poll has fetched the offered card."""
        return self._fetched_by is not None

    @property
    def card_confirmed(self) -> bool:
        """Whether the command just answered proves that the panel has the card, whatever the answer was.

        A command's MAC is chained to the reply before it. libosdp checks the MAC of a command that comes in
        its turn, and ends the secure channel if it is wrong. Others it refuses, and stays secure.
        """
        command, poll = self._command, self._fetched_by
        return bool(command and poll and command.follows(poll) and command.has_mac and self.secure)

    def offer(self, card: bytes) -> None:
        if not self._offered:
            form = osdp.CardFormat.Wiegand if self._bits in FACILITY_BITS else osdp.CardFormat.Unspecified
            event = osdp.events.CardRead(format=form, data=card, bits=self._bits)
            self._offered = self._device.submit_event(event)

    def withdraw(self) -> None:
        self._device.flush_events()
        self._offered, self._fetched_by = False, None

    def answer(self, command: Packet | None) -> bytes:
        self._command, self._received, self._reply = command, command.data if command else b"", b""
        self._device.ctx.refresh()
        self._device.command_queue.queue.clear()  # it keeps every command for ever
        return self._reply

    def close(self) -> None:
        self._device.start()  # libosdp frees only a device that it has started
        self._device.teardown()

    def read(self, max_bytes: int) -> bytes:
        received, self._received = self._received[:max_bytes], self._received[max_bytes:]
        return received

    def write(self, buf: bytes) -> int:
        self._reply = buf
        return len(buf)

    def flush(self) -> None:
        self._received = b""

    def _settle(self, _event: osdp.Event, status: osdp.CompletionStatus) -> None:
        if status is osdp.CompletionStatus.Ok:  # which means only that it was written
            self._fetched_by, self.card_reply = self._command, self._reply


class _Reader(osdp.PeripheralDevice):
    """libosdp's peripheral device, made tolerant of any LED or buzzer command."""

    def _internal_command_handler(self, command: dict[str, Any]) -> tuple[int, dict[str, Any] | None]:
        """Acknowledge lights and sounds undecoded: libosdp's classes raise at an odd colour or a no-op."""
        if command["command"] in (osdp.CommandId.LED, osdp.CommandId.Buzzer):
            return 0, None
        return super()._internal_command_handler(command)


def _obey(command: osdp.Command) -> osdp.Command:
    match command:
        case osdp.commands.Status(type=osdp.StatusReportType.Local):
            return osdp.commands.Status(type=command.type, report=bytes(2))  # no tamper, no power failure
    raise osdp.NakError  # a new key, address or baud rate would be lost at the next start
