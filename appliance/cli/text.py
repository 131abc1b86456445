"""Text that an operator types."""

import click


def text(typed: str) -> str:
    """A parameter type that rejects bytes that are invalid in the terminal's encoding."""
    try:
        typed.encode()
    except UnicodeEncodeError:
        raise click.BadParameter("it is not valid text. Set the terminal to UTF-8.") from None
    return typed
