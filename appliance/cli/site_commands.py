"""`facelatch site`: several doors as one. Its libraries are imported late, as few doors need them."""

from pathlib import Path

import click
import msgspec

from appliance.cli.door import describe
from appliance.cli.output import json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.stopping import until_stopped
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import SetupError, failing_to
from appliance.protocol.messages import Names, RevokeDoor, SiteDoor
from appliance.protocol.operator import local_user
from appliance.reasons import Reason, Refusal
from appliance.system.files import whole_file

_MOST_INVITATION_BYTES = 64 << 20


@click.group()
def site() -> None:
    """Several doors as one site, with one list of people and one log."""


@site.command()
@click.option("--door", required=True, type=text, metavar="NAME", help="This door's name.")
@click.option(
    "--broker",
    "brokers",
    required=True,
    multiple=True,
    type=text,
    metavar="HOST:PORT",
    help="Where doors reach the broker. Give three for a cluster.",
)
@config_option
@json_option
def create(door: str, brokers: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Make this door a site's first manager. It keeps its people. Stop its daemon first."""
    from appliance.site import setting_up
    from appliance.site.site_file import Node

    nodes = [Node.of(each) for listed in brokers for each in listed.split(",")]
    with failing_to("make the site"):
        setting_up.create(config, door, nodes, local_user())
    show(
        {"name": door},
        f"{door} is the site's first manager. Run `facelatch site broker`, and start the daemon.",
        as_json=as_json,
    )


@site.command()
@click.option("--node", type=click.IntRange(1, 3), default=1, help="Which of a cluster's three this is.")
@click.option(
    "--write",
    "folder",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only write its config and certificate, for a server of your own.",
)
@config_option
def broker(node: int, folder: Path | None, config: Config) -> None:
    """Run the site's nats-server, until SIGTERM. It follows invitations and revocations."""
    from appliance.site.broker import data_folder, run_server, write_server_files

    with until_stopped(), failing_to("run the broker"):
        if folder:
            warn(f"Run `nats-server --config {write_server_files(config.store.keys, node - 1, folder)}`.")
        else:
            raise SystemExit(
                run_server(config.store.keys, node - 1, data_folder(config.store.path, node - 1)) or 1
            )


@site.command()
@click.argument("name", type=text)
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--manager", is_flag=True, help="It may change people, and work the other doors.")
@config_option
@json_option
def invite(name: str, path: Path, manager: bool, config: Config, as_json: bool) -> None:
    """Write the FILE with which a door joins. Under an old door's NAME, it takes that door's place."""
    from appliance.site import setting_up

    if path.exists():
        raise SetupError(f"{path} exists already.")
    with failing_to("invite that door"), whole_file(path) as file:
        file.write(msgspec.json.encode(invitation := setting_up.invite(config, name, is_manager=manager)))
    joined = invitation.site.membership()
    if sum(each.name == joined.me.name for each in joined.members) > 1:
        warn(f"Warning: {joined.me.name} was invited before. The board that joins now takes its place.")
    line = f"Run `facelatch site join {path.name}` at {name}. "
    line += "The file is that door's key: carry it safely, and then delete it."
    show({"name": name, "file": click.format_filename(path), "manager": manager}, line, as_json=as_json)


@site.command()
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
@json_option
def join(path: Path, config: Config, as_json: bool) -> None:
    """Make this door part of a site. It keeps its people, or says what conflicts. Stop its daemon first."""
    from appliance.site import setting_up

    with failing_to("join the site"), path.open("rb") as file:
        try:
            invitation = msgspec.json.decode(file.read(_MOST_INVITATION_BYTES), type=setting_up.Invitation)
            name = invitation.site.membership().me.name
        except (msgspec.DecodeError, KeyError) as error:
            raise SetupError(f"{path} is not a whole invitation from `facelatch site invite`.") from error
        notes = setting_up.join(config, invitation, local_user())
    lines = [f"This door is now {name}. Start its daemon. It opens only for groups that name it.", *notes]
    show({"name": name, "notes": notes}, "\n".join(lines), as_json=as_json)


@site.command()
@config_option
@json_option
def doors(config: Config, as_json: bool) -> None:
    """Show each door's state, and whether it has confirmed the latest change."""
    with operator(config, as_json) as daemon:
        if not (found := daemon.doors(wait_s=1)):
            raise Refusal(Reason.NO_SITE)
    for each in found:
        show(each, _describe(each, max(len(door.name) for door in found)), as_json=as_json)


@site.command()
@click.argument("name", type=text)
@config_option
@json_option
def revoke(name: str, config: Config, as_json: bool) -> None:
    """Shut a lost or stolen board out of all that follows. The others get a new key."""
    with operator(config, as_json) as daemon:
        (name,) = daemon.ask(RevokeDoor(name), Names).names
    line = f"{name} is revoked. It still holds the faces and logins that it had, so change the passwords."
    show({"name": name}, line, as_json=as_json)


def _describe(door: SiteDoor, width: int) -> str:
    away = "OFFLINE" if door.heard_s is None else f"OFFLINE for {door.heard_s / 60:.0f} min"
    facts = (
        f"{door.name:{width}}",
        "manager" if door.manager else None,
        describe(door.door) if door.door else away,
        *(f"FAULT {fault}" for fault in door.faults),
        None if door.confirmed else "NOT CONFIRMED",
    )
    return "  ".join(filter(None, facts))
