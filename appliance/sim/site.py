"""A whole site in a folder: the real daemon, in a process of its own, on a simulated board."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from appliance.config.editing import default_text, edited
from appliance.config.loading import load_config
from appliance.errors import Unreachable
from appliance.new_site import create_site
from appliance.protocol.kiosk import Kiosk
from appliance.protocol.operator import Operator
from appliance.protocol.scanner import Scanner
from appliance.sim.boards import BOARDS, LcusBoard

# Settings for the demos. A simulation shares the processor with the door, and could make its scans late.
PATIENT = {"worker.deadline_s": 15, "attempt.max_age_s": 10, "attempt.timeout_s": 60}
_PATIENCE_S = 900.0  # the very first start compiles the geometry


class SimulatedSite:
    """A site with a real daemon and a simulated board.

    `settings` has config keys, such as `door.unlock_s`. The board is an LCUS unless they name another.
    """

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        port = folder.absolute() / "relay-port"
        self.config_path, self.secret = create_site(
            folder, edited(default_text(), {"relay.driver": "lcus", "relay.port": str(port), **settings})
        )
        self.config = load_config(self.config_path)
        self.board = BOARDS.get(self.config.relay.driver, LcusBoard)(port)
        self.board.records_repeats = False
        self.scanner = Scanner(self.config.sockets.scanner)
        self.kiosk = Kiosk(self.config.sockets.kiosk)
        self.operator = Operator(self.config.sockets.operator)
        self.journal: list[str] = []
        self.daemon: subprocess.Popen[str] | None = None

    def start(self, until: str = "worker ready", unless: str | None = "fault: ") -> None:
        """Start the daemon, and wait until its journal says `until`."""
        self.board.record_next()
        self.daemon = self._launch(["--config", str(self.config_path), "serve"])
        self._unread: SimpleQueue[str | None] = SimpleQueue()
        self._reader = Thread(target=self._read_journal, args=[self.daemon], daemon=True)
        self._reader.start()
        self.wait_for(until, _PATIENCE_S, unless)

    def wait_for(self, words: str, timeout_s: float = 60.0, unless: str | None = None) -> None:
        """Read on in the journal until a line holds `words`. Give up at one that holds `unless`."""
        with suppress(Empty):
            while line := self._unread.get(timeout=timeout_s):
                if words in line:
                    return
                if unless and unless in line:
                    break
        self.stop()
        raise Unreachable(f"the daemon never said {words!r}. Its journal:\n{''.join(self.journal)}")

    def stop(self) -> int | None:
        """Send SIGTERM, and return the daemon's exit status."""
        if self.daemon is None:
            return None
        self.board.record_next()
        self.daemon.terminate()
        self._reader.join()
        return self.daemon.wait()

    def children(self) -> list[int]:
        """The process ids of what the daemon has started."""
        assert self.daemon is not None
        pid = self.daemon.pid
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    def worker(self) -> int | None:
        """Its process id, if there is one just now."""
        for child in self.children():
            with suppress(OSError):
                if any(
                    b"worker_main" in Path(f"/proc/{child}/{part}").read_bytes()
                    for part in ("cmdline", "comm")
                ):
                    return child
        return None

    def signal_worker(self, number: int) -> int | None:
        """Returns its process id."""
        with suppress(ProcessLookupError):
            if worker := self.worker():
                os.kill(worker, number)
        return worker

    def close(self) -> None:
        self.stop()
        self.board.close()

    def _launch(self, arguments: list[str]) -> subprocess.Popen[str]:
        command = [sys.executable, "-P", "-m", "appliance", *arguments]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace")

    def _read_journal(self, daemon: subprocess.Popen[str]) -> None:
        assert daemon.stderr is not None
        with daemon.stderr as lines:
            for line in lines:
                self.journal.append(line)
                self._unread.put(line)
        self._unread.put(None)
