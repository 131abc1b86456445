"""What the kiosk screen should show, kept up to date from the daemon's stream."""

import time
from contextlib import suppress
from pathlib import Path
from threading import Condition

from appliance.errors import Unreachable
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import Decision, Duress, Guidance, Notice

_RETRY_S = 0.5
_FRESH_S = 1.0  # a screen that looks later is not shown who came before


class Feed:
    def __init__(self) -> None:
        self.guidance = Guidance()
        self._changed = Condition()
        self._version = 0
        self._last: tuple[int, float, Decision] | None = None

    def follow(self, socket_path: Path) -> None:
        """For ever, through restarts of the daemon. A duress alarm must never stir the screen."""
        while True:
            with suppress(Unreachable), notices(socket_path) as stream:
                for notice in stream:
                    if not isinstance(notice, Duress):
                        self._note(notice)
            if self.guidance != Guidance():
                self._note(Guidance())
            time.sleep(_RETRY_S)

    def wait(self, seen: int, timeout_s: float) -> tuple[int, Decision | None]:
        """The version to ask with next, and any decision that has been made since `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self._version != seen, timeout_s)
            if self._last and time.monotonic() > self._last[1] + _FRESH_S:
                self._last = None
            return self._version, self._last[2] if self._last and self._last[0] > seen >= 0 else None

    def _note(self, notice: Notice) -> None:
        with self._changed:
            self._version += 1
            if isinstance(notice, Decision):
                self._last = (self._version, time.monotonic(), notice)
            elif isinstance(notice, Guidance):
                self.guidance = notice
            self._changed.notify_all()
