"""A fresh backup soon after access is taken away, so that a replacement board does not give it back."""

import asyncio
import logging
import sys
import time
from contextlib import suppress

from appliance.daemon.settings import Settings
from appliance.system.files import set_mark

_journal = logging.getLogger(__name__)

_GATHER_S = 2.0  # wait for further changes, which often come in bursts
_REST_FACTOR = 5  # so that backups of a large store take no more than a sixth of the time
_RETRY_S = 60.0


class AutomaticBackups:
    """A background task that runs a rolling backup after access is taken away."""

    def __init__(self, settings: Settings) -> None:
        self.problem: str | None = None  # why the last one failed
        self._settings = settings
        self._mark = settings.config.store.backup_due_mark  # a file, so it survives a restart
        self._due = asyncio.Event()
        with suppress(OSError):
            if self._mark.exists():
                self._due.set()

    def make_soon(self) -> None:
        if self._settings.config.backup.folder:
            self._due.set()
            with suppress(OSError):
                set_mark(self._mark, present=True)

    async def run(self) -> None:
        while await self._due.wait():
            await asyncio.sleep(_GATHER_S)
            self._due.clear()
            begun_s = time.monotonic()
            self.problem = await self._back_up() if self._settings.config.backup.folder else None
            if self.problem:
                _journal.error("the backup after a change failed: %s", self.problem)
                with suppress(TimeoutError):  # another change, such as to the folder, ends the wait
                    async with asyncio.timeout(_RETRY_S):
                        await self._due.wait()
                self._due.set()
                continue
            if not self._due.is_set():
                with suppress(OSError):
                    set_mark(self._mark, present=False)
            await asyncio.sleep(_REST_FACTOR * (time.monotonic() - begun_s))

    async def _back_up(self) -> str | None:
        """Back up in a subprocess, so a slow disk or a large store cannot block the door.

        Returns any error.
        """
        command = ("-P", "-m", "appliance", "backup", "--rolling", "--config", self._settings.path)
        try:
            child = await asyncio.create_subprocess_exec(
                sys.executable, *command, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE
            )
        except OSError as error:
            return str(error)
        try:
            report, errors = await child.communicate()
        finally:
            with suppress(ProcessLookupError):
                child.terminate()
        # The command prints a report only if it made the backup.
        return (
            None
            if report
            else errors.decode(errors="replace").strip().rpartition("\n")[2] or "It was killed."
        )
