"""A door's live cameras. Each is read by a process of its own, which is replaced if it hangs or crashes."""

import mmap
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from appliance.camera.frames import DepthFrame, Intrinsics
from appliance.camera.reader_messages import MOST_BYTES, Message
from appliance.config.schema import CameraConfig
from appliance.errors import SetupError
from appliance.scan.limits import ScanError

IDLE_S = 0.2
SILENT_S = 2.0  # a camera that has been giving frames is reopened after this long without one
OPENING_S = 15.0  # and one that is being opened, after this long without a frame or a problem
_OLDEST_S = 1.0  # an older frame is dropped
_CLOCK_ERROR_S = 0.1  # a frame may be dated this far ahead, since the SDK only estimates the camera's clock
_AFTER_CRASH_S = 2.0
_DECODER = msgspec.json.Decoder(Message)


@dataclass(frozen=True)
class Report:
    """A camera's frame, or else its problem. The pixels are overwritten once the next report is asked for."""

    camera: str
    frame: DepthFrame | None = None
    problem: str = ""


def require_sdk() -> None:
    """Raises `SetupError`. It is tried in another process, so that this one never loads it."""
    tried = subprocess.run(
        [sys.executable, "-P", "-c", "import pyrealsense2"], capture_output=True, text=True
    )
    if tried.returncode:
        cause = tried.stderr.strip().rpartition("\n")[2]
        raise SetupError(
            f"a RealSense camera needs pyrealsense2 and libusb-1.0-0 ({cause}). Install facelatch with its "
            "`realsense` extra, or from a bundle that was built with --realsense. "
            "See docs/install/cameras.md."
        )


class LiveCameras:
    """The supervisor of the reader processes, one for each camera."""

    def __init__(self, cameras: Mapping[str, CameraConfig]) -> None:
        self._readers = {name: _Reader(name, camera) for name, camera in cameras.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reader in self._readers.values():
            reader.stop()

    def reports(self) -> Iterator[Report | None]:
        """Yield reports for ever. `None` means that no camera has reported for a moment."""
        looked_s = time.monotonic()
        while True:
            running = [reader for reader in self._readers.values() if reader.is_running]
            ready, _, _ = select.select(running, [], [], IDLE_S)
            # Time in which this process was held up does not count against a camera.
            waited_s, looked_s = min(time.monotonic() - looked_s, 2 * IDLE_S), time.monotonic()
            for reader in self._readers.values():
                reader.patience_s -= waited_s
                yield from reader.receive() if reader in ready else ()
                yield from reader.renew() if reader.patience_s < 0 else ()
            if not ready:
                yield None

    def reopen(self, name: str) -> None:
        """Reset a camera whose frames are wrong. One that is already being opened is left to it."""
        if (reader := self._readers[name]).has_frames:
            reader.stop()


class _Reader:
    """The parent's handle on one camera's reader process."""

    def __init__(self, name: str, camera: CameraConfig) -> None:
        self._name, self._camera = name, camera
        self._process: subprocess.Popen[bytes] | None = None
        self._captured_s = 0.0
        self._start(reset=False)

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def fileno(self) -> int:
        return self._line.fileno()

    def receive(self) -> Iterator[Report]:
        if not self._process:
            return
        try:
            message = _DECODER.decode(self._line.recv(MOST_BYTES))
        except (ConnectionError, msgspec.DecodeError):
            yield from self._fail("the camera's driver has crashed")
            self.patience_s = _AFTER_CRASH_S
            return
        if isinstance(message, str):
            self.patience_s, self.has_frames = OPENING_S, False
            yield Report(self._name, problem=message)
            return
        now_s = time.monotonic()
        self._is_mistimed = not -_CLOCK_ERROR_S < now_s - message.captured_s < _OLDEST_S
        if not self._is_mistimed and message.captured_s > self._captured_s:
            self._captured_s = min(message.captured_s, now_s)
            try:
                frame = DepthFrame(
                    self._depth, Intrinsics(*message.pinhole), self._captured_s, message.unit_mm
                )
            except ScanError as error:
                yield Report(self._name, problem=str(error))
            else:
                self.patience_s, self.has_frames = SILENT_S, True
                yield Report(self._name, frame)
        with suppress(OSError):  # it has ended, or has been stopped meanwhile
            self._line.send(b"+")

    def renew(self) -> Iterator[Report]:
        if self._process:
            yield from self._fail("its frames come late" if self._is_mistimed else "it sends no frames")
        self._start(reset=True)

    def stop(self) -> None:
        if process := self._process:
            self._process, self.has_frames, self.patience_s = None, False, 0.0
            process.kill()
            self._line.close()
            with suppress(subprocess.TimeoutExpired):  # stuck in the kernel. `subprocess` reaps it later
                process.wait(IDLE_S)

    def _fail(self, problem: str) -> Iterator[Report]:
        self.stop()
        yield Report(self._name, problem=problem)

    def _start(self, *, reset: bool) -> None:
        width, height = self._camera.size
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, os.fdopen(os.memfd_create("depth"), "r+b") as memory:
            memory.truncate(2 * width * height)
            pixels = mmap.mmap(memory.fileno(), 0, prot=mmap.PROT_READ)
            self._depth = np.frombuffer(pixels, np.uint16).reshape(height, width)
            shared = [theirs.fileno(), memory.fileno()]
            arguments = [*map(str, shared), msgspec.json.encode(self._camera), "reset" if reset else "keep"]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "appliance.camera.reader_main", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=shared,
                start_new_session=True,  # Ctrl-C is for this process
            )
        self.patience_s = OPENING_S  # how much longer it may be silent
        self.has_frames = self._is_mistimed = False
