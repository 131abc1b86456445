"""`facelatch scanner`: which scanners may connect over TCP."""

import socket
from contextlib import suppress
from pathlib import Path

import click
import msgspec
import zmq

from appliance.cli.credentials import change_credentials
from appliance.cli.output import json_option, show
from appliance.cli.refusals import exit_if_refused
from appliance.cli.site import config_option, config_path_option
from appliance.cli.text import text
from appliance.config.fallback import configs_for_locking
from appliance.config.schema import Config
from appliance.errors import NoDaemon, SetupError, failing_to
from appliance.keys.folder import Keys
from appliance.keys.pairings import Pairings
from appliance.protocol.connection import Pairing, RequestRefused
from appliance.protocol.messages import PairScanner, RevokeScanner
from appliance.protocol.operator import Operator
from appliance.system.files import whole_file


@click.group()
def scanner() -> None:
    """Scanners that connect over TCP."""


@scanner.command()
@click.argument("name", type=text)
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--host", type=text, help="This computer's name or address, as the scanner knows it.")
@click.option("--public-key", type=text, help="The scanner's own key, in Z85. Then FILE holds no secret.")
@config_option
@json_option
def pair(
    name: str, path: Path, host: str | None, public_key: str | None, config: Config, as_json: bool
) -> None:
    """Allow a scanner, and write the FILE that it connects with. Keep that as you would a key."""
    if not config.network.listen:
        raise SetupError("first say where to listen: facelatch config set network.listen tcp://0.0.0.0:5570")
    bound, _, port = config.network.listen.removeprefix("tcp://").rpartition(":")
    address = f"tcp://{host or (socket.gethostname() if bound in ('*', '0.0.0.0') else bound)}:{port}"
    public, secret = (public_key, "") if public_key else (key.decode() for key in zmq.curve_keypair())
    if path.exists():
        raise SetupError(f"{path} exists already.")
    with exit_if_refused(as_json=as_json), failing_to("pair the scanner"), whole_file(path) as file:
        pairing = Pairing(address, Pairings(Keys(config.store.keys)).own_public(), public, secret)
        file.write(msgspec.json.format(msgspec.json.encode(pairing)))
        name = change_credentials(config, PairScanner(name, public))
    line = f"Paired {name}, at {address}. Move {click.format_filename(path)} to the scanner."
    line += " Restart the daemon for it to listen." * _must_restart(config)
    show({"name": name, "address": address, "public_key": public}, line, as_json=as_json)


@scanner.command()
@click.argument("name", type=text)
@config_path_option
@json_option
def revoke(name: str, path: Path, as_json: bool) -> None:
    """Shut a scanner out, and end its connection."""
    config = configs_for_locking(path)[0]
    with exit_if_refused(as_json=as_json):
        name = change_credentials(config, RevokeScanner(name))
    show({"name": name}, f"Revoked {name}.", as_json=as_json)


@scanner.command("list")
@config_option
@json_option
def list_scanners(config: Config, as_json: bool) -> None:
    """Show the scanners that are paired."""
    with failing_to("read the pairings"):
        for name, key in Pairings(Keys(config.store.keys)).read().items():
            show({"name": name, "public_key": key}, f"{name}  {key}", as_json=as_json)


def _must_restart(config: Config) -> bool:
    """Whether the daemon started without the address at which it is now to listen."""
    with suppress(NoDaemon, RequestRefused):
        return "network" in Operator(config.sockets.operator).reload().after_restart
    return False
