"""How a command answers: one line for each result, and an exit status."""

import sys
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import islice
from typing import TypeVar

import click
import msgspec

json_option = click.option("--json", "as_json", is_flag=True, help="Print each result as one line of JSON.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")

T = TypeVar("T")


class Exit(IntEnum):
    """A command's exit status. With several results, the highest wins."""

    DONE = 0  # also granted, or matched
    REFUSED = 1  # denied, no match, or a scan refused
    WRONG_CALL = 2  # also a bad config, or an unreadable file
    UNREACHABLE = 3


def show(record: object, line: str, *, as_json: bool) -> None:
    """Print one result: `record` (plain Python values) for a program, or `line` for a person."""
    click.echo(msgspec.json.encode(record) if as_json else line)


def show_all(records: Iterable[T], line: Callable[[T], str], *, as_json: bool, at_once: bool = False) -> None:
    """`show` for a long list. Unless each is wanted `at_once`, they are written a thousand at a time."""
    rest, encoder = iter(records), msgspec.json.Encoder()
    while batch := list(islice(rest, 1 if at_once else 1000)):
        click.echo(encoder.encode_lines(batch)[:-1] if as_json else "\n".join(map(line, batch)))


def confirm(question: str, yes: bool) -> None:
    """Ends the command unless the operator agrees."""
    require_terminal(question, yes)
    if not yes:
        click.confirm(question, abort=True, err=True)


def require_terminal(question: str, yes: bool) -> None:
    if not (yes or sys.stdin.isatty()):
        raise click.UsageError(f"{question} Confirm it with --yes.")


def warn(line: str) -> None:
    """Tell the person something that is not a result."""
    click.echo(line, err=True)
