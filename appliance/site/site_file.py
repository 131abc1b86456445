"""`site.json` in the folder of keys: all that a door needs to reach its site and to trust it."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from appliance.errors import SetupError
from appliance.site.door_keys import DoorKeys
from appliance.site.membership import Membership
from appliance.system.files import editing, write_whole

_ADDRESS = re.compile(r"([A-Za-z0-9.-]+):(\d{1,5})(?::(\d{1,5}))?")
_ROUTE_OFFSET = 2000  # as from NATS's usual 4222 to its usual 6222


class Node(msgspec.Struct, frozen=True):
    """One server of the broker. Its `route_port` is for the other servers of a cluster."""

    host: str
    port: int
    route_port: int

    @classmethod
    def of(cls, typed: str) -> "Node":
        if not (parts := _ADDRESS.fullmatch(typed.strip())) or not all(
            0 < int(n or 1) < 65_536 for n in parts.groups()[1:]
        ):
            raise SetupError(f"{typed!r} is no broker's address. Write it like door-1.example.org:4222.")
        return cls(parts[1], int(parts[2]), int(parts[3] or int(parts[2]) + _ROUTE_OFFSET))


class SiteFile(msgspec.Struct, frozen=True):
    """The file's content. Only managers have the `broker_key`, since only they may run the broker."""

    seed: bytes
    nodes: tuple[Node, ...]
    broker_certificate: str
    broker_key: str | None
    tag_key: bytes  # for keyed hashes that are the same at every door
    statements: tuple[bytes, ...]

    @classmethod
    def read(cls, keys: Path) -> "SiteFile":
        """Raises `OSError`."""
        try:
            return msgspec.json.decode(path_in(keys).read_bytes(), type=cls)
        except FileNotFoundError:
            raise OSError(f"there is no {path_in(keys)}, so this door belongs to no site") from None
        except msgspec.DecodeError as error:
            raise OSError(f"{path_in(keys)} is damaged: {error}") from error

    def write(self, keys: Path) -> None:
        write_whole(path_in(keys), msgspec.json.format(msgspec.json.encode(self)))

    def membership(self) -> Membership:
        return Membership.of(DoorKeys(self.seed), self.statements)


def path_in(keys: Path) -> Path:
    return keys / "site.json"


def add_statements(keys: Path, statements: Iterable[bytes]) -> Membership:
    """Keep those that are valid, and return the membership that results. Raises `OSError`."""
    with editing(keys):
        membership = (file := SiteFile.read(keys)).membership()
        if sum(map(membership.take, statements)):
            msgspec.structs.replace(file, statements=tuple(membership.statements)).write(keys)
    return membership
