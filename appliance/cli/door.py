"""`facelatch door`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
from msgspec.structs import asdict

from appliance.access.records import DoorMode
from appliance.cli.lazy import LazyGroup
from appliance.cli.numbers import NumberRange
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.refusals import exit_for, operator
from appliance.cli.site import config_option, config_path_option
from appliance.cli.text import text
from appliance.config.fallback import configs_for_locking
from appliance.config.schema import Config
from appliance.errors import NoDaemon, Unreachable, failing_to
from appliance.protocol.messages import DoorStatus
from appliance.protocol.operator import DoorOrder, Operator
from appliance.reasons import Refusal
from appliance.system.files import set_mark

_ANSWER_S = 5.0  # after this, a lockdown is written as a marker file

door = LazyGroup(
    "door",
    help="Work the door.",
    modules={
        "unlock": ("door", "Unlock it once, for the usual time."),
        "hold-open": ("door", "Keep it unlocked, until told otherwise or the daemon restarts."),
        "lockdown": ("door", "Let nobody in, until told otherwise."),
        "normal": ("door", "End a lockdown or a hold."),
        "badges": ("door", "Show the unknown badges of the last five minutes."),
        "secure": ("door_secure", "Lock the relay, with no daemon running."),
        "test": ("door_test", "Try the relays and each input, with no daemon running."),
    },
)


_door_option = click.option(
    "--door",
    "names",
    type=text,
    metavar="NAME",
    multiple=True,
    help="Another door of the site. May be repeated.",
)
_all_option = click.option("--all", "everywhere", is_flag=True, help="Every door of the site.")


@click.command()
@_door_option
@_all_option
@config_option
@json_option
def unlock(names: tuple[str, ...], everywhere: bool, config: Config, as_json: bool) -> None:
    """Unlock the door once, for the usual time. This also works in lockdown, and without the store."""
    _at_each(config, names, everywhere, Operator.unlock, as_json)


@click.command()
@click.option("--minutes", type=NumberRange(0.01, 500_000), help="Lock again after this long.")
@_door_option
@_all_option
@config_option
@json_option
def hold_open(
    minutes: float | None, names: tuple[str, ...], everywhere: bool, config: Config, as_json: bool
) -> None:
    """Keep the door unlocked, until told otherwise or a restart."""
    _at_each(config, names, everywhere, _setting(DoorMode.HOLD_OPEN, minutes and 60 * minutes), as_json)


@click.command()
@config_option
@json_option
def badges(config: Config, as_json: bool) -> None:
    """Show the unknown badges of the last five minutes, as the reader gave them."""
    with operator(config, as_json) as daemon:
        for badge in (unknown := daemon.unknown_badges()):
            show({"badge": badge}, badge, as_json=as_json)
    if not unknown:
        warn("No unknown badge was shown in the last five minutes.")


@click.command()
@_door_option
@_all_option
@config_path_option
@json_option
def lockdown(names: tuple[str, ...], everywhere: bool, path: Path, as_json: bool) -> None:
    """Let nobody in. The exit button and the fire input still unlock."""
    configs = configs_for_locking(path)
    if names and not everywhere:
        return _at_each(configs[0], names, everywhere, _setting(DoorMode.LOCKDOWN), as_json)
    try:
        if everywhere:
            return _at_each(
                configs[0], names, everywhere, _setting(DoorMode.LOCKDOWN), as_json, is_lockdown=True
            )
        return _set_mode(configs, DoorMode.LOCKDOWN, as_json)
    except Unreachable as error:
        with failing_to("leave the lockdown for the daemon's next start"):
            set_mark(configs[0].store.lockdown_mark, present=True)
        warn("The daemon will lock down when it next runs. If it is stopped, run `facelatch door secure`.")
        if everywhere or not isinstance(error, NoDaemon):
            raise
        return _set_mode(configs, DoorMode.LOCKDOWN, as_json)  # in case it has started meanwhile


@click.command()
@_door_option
@_all_option
@config_path_option
@json_option
def normal(names: tuple[str, ...], everywhere: bool, path: Path, as_json: bool) -> None:
    """End a lockdown or a hold."""
    if names or everywhere:
        return _at_each(configs_for_locking(path)[0], names, everywhere, _setting(DoorMode.NORMAL), as_json)
    return _set_mode(configs_for_locking(path), DoorMode.NORMAL, as_json)


def _setting(mode: DoorMode, for_s: float | None = None) -> DoorOrder:
    return lambda daemon, name: daemon.set_mode(mode, for_s, name)


def _at_each(
    config: Config,
    names: tuple[str, ...],
    everywhere: bool,
    order: DoorOrder,
    as_json: bool,
    *,
    is_lockdown: bool = False,
) -> None:
    with operator(config, as_json) as daemon:
        if not (names := tuple(daemon.door_names(for_lockdown=is_lockdown)) if everywhere else names):
            return _show(order(daemon, None), as_json)
        outcomes = daemon.at_doors(names, order)
    for name, outcome in outcomes.items():
        if isinstance(outcome, Refusal):
            record = {
                "name": name,
                "reason": outcome.reason,
                "message": outcome.reason.sentence,
                "detail": outcome.detail,
            }
            show(record, f"{name}: {outcome.reason}: {outcome}", as_json=as_json)
        else:
            show({"name": name, **asdict(outcome)}, f"{name}: {describe(outcome)}", as_json=as_json)
    refusals = [each.reason for each in outcomes.values() if isinstance(each, Refusal)]
    raise SystemExit(max(map(exit_for, refusals), default=Exit.DONE))


def _set_mode(configs: list[Config], mode: DoorMode, as_json: bool) -> None:
    """Set the mode, trying each config's socket: the file may have changed since the daemon started."""
    *likely, last = configs
    for config in likely:
        with suppress(NoDaemon), operator(config, as_json) as daemon:
            return _show(replace(daemon, timeout_s=_ANSWER_S).set_mode(mode), as_json)
    with operator(last, as_json) as daemon:
        return _show(replace(daemon, timeout_s=_ANSWER_S).set_mode(mode), as_json)


def describe(status: DoorStatus) -> str:
    facts = (
        f"{status.state} ({status.cause})" if status.cause else status.state,
        {None: None, True: "open", False: "closed"}[status.open],
        f"mode {status.mode}",
        *(f"ALARM {alarm}" for alarm in status.alarms),
    )
    return ", ".join(filter(None, facts))


def _show(status: DoorStatus, as_json: bool) -> None:
    show(asdict(status), describe(status), as_json=as_json)
