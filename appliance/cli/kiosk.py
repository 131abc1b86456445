"""`enter`, `verify` and `watch`: what a kiosk's program does, from the command line."""

import click
from msgspec.structs import asdict

from appliance.cli import door
from appliance.cli.numbers import NumberRange
from appliance.cli.output import Exit, json_option, show
from appliance.cli.refusals import exit_if_refused
from appliance.cli.site import config_option
from appliance.cli.terms import pin_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.protocol.kiosk import Kiosk, lasting_notices
from appliance.protocol.messages import Answer, Decision, DoorStatus, Duress, Guidance, Notice

_badge = click.option("--badge", type=text, metavar="B", help="The badge that was shown.")
_pin = pin_option("--pin", "The PIN that was typed. Without a value, it is asked for.")
_timeout = click.option(
    "--timeout", type=NumberRange(0.1, 120), default=10, help="Seconds to wait for a face. Default: 10."
)


@click.command()
@_badge
@_pin
@_timeout
@config_option
@json_option
def enter(badge: str | None, pin: str | None, timeout: float, config: Config, as_json: bool) -> None:
    """Join a badge or a PIN to the next face. Someone with no face needs both. A grant unlocks the door."""
    if badge is None and pin is None:
        raise click.UsageError("Give --badge, --pin or both.")
    with exit_if_refused(as_json=as_json):
        decision = Kiosk(config.sockets.kiosk).enter(badge, pin, timeout)
    show(asdict(decision), describe(decision), as_json=as_json)
    raise SystemExit(Exit.DONE if decision.granted else Exit.REFUSED)


@click.command()
@click.argument("name", type=text, required=False)
@_badge
@_pin
@_timeout
@config_option
@json_option
def verify(
    name: str | None, badge: str | None, pin: str | None, timeout: float, config: Config, as_json: bool
) -> None:
    """Say whether the next face is NAME's, or that of a badge's holder. Nothing is unlocked."""
    if (name is None) == (badge is None):
        raise click.UsageError("Give NAME or --badge, and not both.")
    with exit_if_refused(as_json=as_json):
        result = Kiosk(config.sockets.kiosk).verify(name, badge, pin, timeout)
    line = f"{result.answer.replace('_', ' ')}: {result.person or f'{result.reason}: {result.message}'}"
    show(asdict(result), line, as_json=as_json)
    raise SystemExit(Exit.DONE if result.answer is Answer.YES else Exit.REFUSED)


@click.command()
@config_option
@json_option
def watch(config: Config, as_json: bool) -> None:
    """Show decisions, the door's state, guidance and alarms as they happen, until Ctrl-C."""
    for notice in lasting_notices(config.sockets.events):
        show(notice, describe(notice), as_json=as_json)


def describe(notice: Notice) -> str:
    match notice:
        case DoorStatus():
            return f"door {door.describe(notice)}"
        case Duress(person):
            return f"DURESS: {person}"
        case Guidance(no_camera_works=True):
            return "guidance: no camera works"
        case Guidance(hint, captured):
            return f"guidance: {hint}" if captured is None else f"guidance: {hint}, {captured:.0%} captured"
        case Decision(person=None):
            return f"denied, {notice.reason}: {notice.message}"
        case Decision():
            return f"granted to {notice.person}" if notice.granted else f"verified {notice.person}"
