"""A relay board's serial port. Whatever goes wrong with it is a `RelayError` that names it."""

import errno
import re
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import serial

from appliance.config.schema import RelayConfig
from appliance.devices.relay import RelayError

_TIMEOUT_S = 0.15  # the longest exchange takes 60 ms at 4800 baud, and a USB adapter adds 16
_PORT_ERRORS = (OSError, termios.error, ValueError)  # pyserial lets the last two through unwrapped

_Answer = TypeVar("_Answer")


class PortBusy(RelayError):
    """The error for a port that another program holds."""


def twice(ask: Callable[[], _Answer]) -> _Answer:
    """Retry once, for a noisy line. Only for a read or an "off": a repeated "on" would be late."""
    with suppress(RelayError):
        return ask()
    return ask()


class Port:
    """A relay board's serial port, opened for exclusive use."""

    def __init__(self, config: RelayConfig) -> None:
        self.name = str(config.port)
        try:
            self._line = serial.Serial(
                self.name, config.baud, timeout=_TIMEOUT_S, write_timeout=_TIMEOUT_S, exclusive=True
            )
        except _PORT_ERRORS as error:
            raise self._cannot_open(error) from error
        self._used_s = time.monotonic()  # its last user may have only just sent something

    def send(self, data: bytes, gap_s: float = 0.0) -> None:
        """Send once the line has been quiet for `gap_s`, and forget all that was received before."""
        if (wait_s := self._used_s + gap_s - time.monotonic()) > 0:
            time.sleep(wait_s)
        self.check()
        with self._using():
            self._line.reset_input_buffer()
            self._line.write(data)

    def receive(self, count: int) -> bytes:
        """Fewer bytes if the time-out comes first."""
        with self._using():
            return self._line.read(count)

    def receive_until(self, end: re.Pattern[bytes]) -> bytes:
        """What came until `end` matched, or until the time-out."""
        deadline_s = time.monotonic() + _TIMEOUT_S
        data = b""
        with self._using():
            while True:
                data += self._line.read(self._line.in_waiting or 1)
                if end.search(data):
                    return data
                if time.monotonic() > deadline_s:
                    return data + self._line.read(self._line.in_waiting)  # in case it was we who were slow

    def check(self) -> None:
        """Raise if the port has gone or is stuck. Sends nothing."""
        with self._guard():
            # Asking an unplugged port raises.
            if self._line.out_waiting and time.monotonic() > self._used_s + _TIMEOUT_S:
                raise serial.SerialTimeoutException("it has stopped sending")

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._line.close()

    def fault(self, cause: str) -> RelayError:
        """The error to raise. What is unsent is dropped, or an "on" would go out when the port recovers."""
        with suppress(*_PORT_ERRORS):
            self._line.reset_output_buffer()
        return RelayError(f"{self.name}: {cause}")

    def bad_reply(self, reply: bytes) -> RelayError:
        # The bytes are left out, so that a noisy line is one fault in the log and not thousands.
        cause = "the board's answer is garbled" if reply else "the board does not answer"
        return self.fault(f"{cause}. Check its power, its wiring and the `[relay]` settings")

    def wrong_coil(self, channel: int, *, on: bool) -> RelayError:
        found, wanted = ("on", "off") if on else ("off", "on")
        return self.fault(f"relay {channel} is {found}, but should be {wanted}")

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._guard():
                yield
        finally:  # even after Ctrl-C, the "off" that follows needs its gap
            self._used_s = time.monotonic()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except _PORT_ERRORS as error:
            raise self.fault(f"the port failed ({error.args[-1]}). Is the board plugged in?") from error

    def _cannot_open(self, error: Exception) -> RelayError:
        match error.args[0]:
            case errno.EAGAIN | errno.EBUSY:
                return PortBusy(f"{self.name}: the port is busy: another program holds it")
            case errno.ENOENT:
                cause = "no such port. Is the board plugged in?"
            case errno.EACCES | errno.EPERM:
                cause = "no permission to open the port. Join its group, or give it to the installer's --port"
            case _:
                cause = f"cannot be used as a serial port ({error.args[-1]})"
        return RelayError(f"{self.name}: {cause}")
