"""`backup`, `restore` and `reviewed`."""

from contextlib import suppress
from pathlib import Path

import click

from appliance.backup.make import back_up
from appliance.backup.restore import restoration
from appliance.cli.output import Exit, confirm, json_option, show, yes_option
from appliance.cli.refusals import operator
from appliance.cli.secret import secret_option
from appliance.cli.site import config_option, config_path_option, usable_config
from appliance.config.schema import Config
from appliance.errors import Unreachable, failing_to
from appliance.protocol.connection import RequestRefused
from appliance.protocol.messages import LogNote, Noted
from appliance.protocol.operator import Operator, local_user


@click.command()
@click.argument("target", required=False, type=click.Path())
@click.option("--rolling", is_flag=True, help="In a folder, let it expire once there are two newer backups.")
@config_path_option
@json_option
def backup(target: str | None, rolling: bool, path: Path, as_json: bool) -> None:
    """Write the store, config and keys to one encrypted file. The daemon may go on running.

    TARGET is a new file, or a folder, from which old backups then expire. Default: `backup.folder`.
    """
    config = usable_config(path)
    if not target and not (config.backup.folder and config.backup.folder.is_dir()):
        raise click.UsageError("Give TARGET, or set `backup.folder` to a folder that is there.")
    if not target and config.backup.folder and _is_bare_mount_point(config.backup.folder, config.store.path):
        raise click.UsageError(
            f"{config.backup.folder} is root's, and not the daemon's. Is its disk mounted?"
        )
    if target and target.endswith("/") and not Path(target).is_dir():
        raise click.UsageError(f"There is no folder {target}. Is its disk mounted?")
    with failing_to("make the backup"):
        made = back_up(path, Path(target or config.backup.folder or ""), rolling=rolling)
    with suppress(Unreachable, RequestRefused):
        Operator(config.sockets.operator).ask(LogNote("backed_up"), Noted)
    name = click.format_filename(made.path)
    line = f"Wrote {name}. It opens with the site's recovery secret."
    lines = [line, *(f"Deleted {click.format_filename(old)}, which had expired." for old in made.expired)]
    lines += [f"But {damage}, so older backups are kept." for damage in made.damage]
    show(
        {"file": name, "expired": len(made.expired), "damage": made.damage}, "\n".join(lines), as_json=as_json
    )
    raise SystemExit(Exit.REFUSED if made.damage else Exit.DONE)


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@secret_option
@yes_option
@json_option
def restore(path: Path, folder: Path, secret: str, yes: bool, as_json: bool) -> None:
    """Bring a site back from a backup, with its config in DIR. No daemon may be running on it."""
    with failing_to("restore"), restoration(path, secret, folder) as plan:
        made = f"{plan.about.made.astimezone(plan.config.site.time_zone):%F %T %Z}"
        replaced = "".join(f"\n{each} will be set aside." for each in plan.in_the_way)
        confirm(
            f"This backup is from {made}, and holds {plan.about.people} people. Whoever was removed, "
            f"suspended or revoked since then comes back, unless the old store is there and can be read."
            f"{replaced}\nRestore it?",
            yes,
        )
        done = plan.apply(local_user())
    config, aside = click.format_filename(plan.config_path), list(map(click.format_filename, done.set_aside))
    lines = [
        f"Restored {config} as of {made}.",
        *(f"Set aside, to delete when sure: {each}" for each in aside),
        *([f"The daemon deletes the old store after {plan.config.backup.keep_days} days."] if aside else []),
        *(f"Carried over: {each}" for each in done.carried_over or ()),
        *(["No later change could be carried over. Repeat them."] if done.carried_over is None else []),
        "Start the daemon, check who may enter, and run `facelatch reviewed`.",
    ]
    record = {"config": config, "made": plan.about.made, "people": plan.about.people, "set_aside": aside}
    show(record | {"carried_over": done.carried_over}, "\n".join(lines), as_json=as_json)


@click.command()
@config_option
@json_option
def reviewed(config: Config, as_json: bool) -> None:
    """Say that you have checked who may enter since the restore, so that `status` stops asking."""
    with operator(config, as_json) as daemon:
        daemon.ask(LogNote("reviewed"), Noted)
    show({"reviewed": True}, "The review is logged.", as_json=as_json)


def _is_bare_mount_point(folder: Path, store: Path) -> bool:
    """Whether it looks like an unmounted mount point, where a backup would be hidden and never expire."""
    with failing_to("make the backup"):
        place, stored = folder.stat(), store.stat()
    return place.st_dev == stored.st_dev and place.st_uid == 0 and stored.st_uid != 0
