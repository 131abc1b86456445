"""Failures that end a command. Each one's text is fit to show to the person who ran it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager


class SetupError(Exception):
    """The site cannot be made or used as it is set up."""


class Unreachable(Exception):
    """The daemon is not running, may not be spoken to, or did not answer."""


class NoDaemon(Unreachable):
    """The error for a socket at which no daemon is listening."""


@contextmanager
def failing_to(aim: str) -> Iterator[None]:
    """Turns the faults of files, of addresses and of the store into a `SetupError`."""
    try:
        yield
    except (OSError, OverflowError, sqlite3.Error) as error:
        raise SetupError(f"cannot {aim}: {error}") from error
