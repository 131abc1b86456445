"""The daemon's diagnostic output (the journal). It never holds a person's name, or geometry."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

from appliance.daemon.watchdog import notifier


@contextmanager
def journalling() -> Iterator[None]:
    """Set up logging on its own thread, so a paused terminal or a full pipe cannot block the lock."""
    lines: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[QueueHandler(lines)])
    writer = QueueListener(lines, _handler())
    writer.start()
    try:
        yield
    finally:
        writer.stop()


def _handler() -> logging.Handler:
    """A structured handler if systemd supervises us and stderr is its journal, else a plain one."""
    stderr = os.fstat(sys.stderr.fileno())
    if os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}" and notifier():
        from systemd.journal import JournalHandler

        handler: logging.Handler = JournalHandler(SYSLOG_IDENTIFIER="facelatch")
        return handler
    return logging.StreamHandler()
