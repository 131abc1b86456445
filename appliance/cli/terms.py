"""The options that set the terms on which a person may enter."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from appliance.access.terms import Terms
from appliance.cli.text import text

_TIME = "A date, or a date and a time, in the site's zone: 2027-03-01 or '2027-03-01 17:30'."
_ASK = "ask"


def pin_option(name: str, help: str) -> Callable[[Any], Any]:
    """A PIN option. Without a value it prompts, which keeps the PIN out of the shell's history."""

    def asked(ctx: click.Context, option: click.Parameter, pin: str | None) -> str | None:
        if ctx.resilient_parsing:  # the shell is completing a word
            return None
        title = "Duress PIN" if option.name == "duress_pin" else "PIN"
        return str(click.prompt(title, hide_input=True, err=True)) if pin == _ASK else pin

    return click.option(name, type=text, is_flag=False, flag_value=_ASK, callback=asked, help=help)


_OPTIONS = (
    click.option("--badge", type=text, metavar="B", help="The badge, as its reader gives it."),
    click.option("--group", "groups", type=text, multiple=True, help="All their groups. May be repeated."),
    click.option("--from", "valid_from", type=text, metavar="TIME", help=f"When access begins. {_TIME}"),
    click.option(
        "--until", "valid_until", type=text, metavar="TIME", help="When it ends. A date is included."
    ),
    pin_option("--pin", "4 to 12 digits. Without a value, it is asked for."),
    pin_option("--duress-pin", "A second PIN, which opens and raises a silent alarm."),
    click.option("--long-unlock/--no-long-unlock", default=None, help="Give them more time at the door."),
    click.option(
        "--learn-from-entries/--no-learn-from-entries",
        default=None,
        help="They agree that a few scans of them at the door may be kept, or no longer do.",
    ),
)


def terms_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets one `terms`, from these options and any of its own that are named like a term."""

    @wraps(command)
    def with_terms(**options: Any) -> None:
        typed = {name: options.pop(name, None) for name in Terms.__struct_fields__}
        given = {name: value for name, value in typed.items() if value not in (None, ())}
        command(terms=Terms(**given), **options)

    for option in reversed(_OPTIONS):
        option(with_terms)
    return with_terms
