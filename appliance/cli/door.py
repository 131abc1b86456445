"""`facelatch door`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
from msgspec.structs import asdict

from appliance.access.records import DoorMode
from appliance.cli.lazy import LazyGroup
from appliance.cli.output import json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.site import config_option, config_path_option
from appliance.config.fallback import configs_for_locking
from appliance.config.schema import Config
from appliance.errors import NoDaemon, Unreachable, failing_to
from appliance.protocol.messages import DoorStatus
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


@click.command()
@config_option
@json_option
def unlock(config: Config, as_json: bool) -> None:
    """Unlock the door once, for the usual time. This also works in lockdown, and without the store."""
    with operator(config, as_json) as daemon:
        _show(daemon.unlock(), as_json)


@click.command()
@click.option("--minutes", type=click.FloatRange(0.01, 500_000), help="Lock again after this long.")
@config_option
@json_option
def hold_open(minutes: float | None, config: Config, as_json: bool) -> None:
    """Keep the door unlocked, until told otherwise or a restart."""
    with operator(config, as_json) as daemon:
        _show(daemon.set_mode(DoorMode.HOLD_OPEN, minutes and 60 * minutes), as_json)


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
@config_path_option
@json_option
def lockdown(path: Path, as_json: bool) -> None:
    """Let nobody in. The exit button and the fire input still unlock."""
    configs = configs_for_locking(path)
    try:
        _set_mode(configs, DoorMode.LOCKDOWN, as_json)
    except Unreachable as error:
        with failing_to("leave the lockdown for the daemon's next start"):
            set_mark(configs[0].store.lockdown_mark, present=True)
        warn("The daemon will lock down when it next runs. If it is stopped, run `facelatch door secure`.")
        if not isinstance(error, NoDaemon):
            raise
        _set_mode(configs, DoorMode.LOCKDOWN, as_json)  # in case it has started meanwhile


@click.command()
@config_path_option
@json_option
def normal(path: Path, as_json: bool) -> None:
    """End a lockdown or a hold."""
    _set_mode(configs_for_locking(path), DoorMode.NORMAL, as_json)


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
