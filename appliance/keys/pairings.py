"""The scanners that may connect over TCP."""

from dataclasses import dataclass
from pathlib import Path

import zmq
from zmq.utils import z85

from appliance.access.identity import name_key
from appliance.errors import SetupError
from appliance.keys.folder import Keys


@dataclass(frozen=True)
class Pairings:
    """The paired scanners' public keys, in ZeroMQ's Z85. Methods raise `OSError`."""

    keys: Keys

    @property
    def path(self) -> Path:
        return self.keys.list_path("scanners")

    def read(self) -> dict[str, str]:
        """Each scanner's public key, by name."""
        return self.keys.read_list("scanners")

    def add(self, name: str, public_key: str) -> None:
        """Also raises `SetupError`."""
        if not (len(public_key) == 40 and set(public_key.encode()) <= set(z85.Z85CHARS)):
            raise SetupError("a key is 40 characters of Z85.")
        with self.keys.editing_list("scanners") as scanners:
            if name_key(name) in map(name_key, scanners) or public_key in scanners.values():
                raise SetupError("that name or key is paired already. Revoke it first.")
            scanners[name] = public_key

    def remove(self, typed: str) -> str:
        """Revoke a scanner, and return its stored name. Also raises `SetupError`."""
        with self.keys.editing_list("scanners") as scanners:
            alike = (
                [typed]
                if typed in scanners
                else [each for each in scanners if name_key(each) == name_key(typed)]
            )
            if not alike:
                raise SetupError(f"no scanner is named {typed}. See `facelatch scanner list`.")
            if len(alike) > 1:
                raise SetupError(f"{typed} could be {' or '.join(alike)}. Spell it exactly.")
            del scanners[alike[0]]
        return alike[0]

    def own_secret(self) -> bytes:
        return bytes(z85.encode(self.keys.read("network")))

    def own_public(self) -> str:
        return zmq.curve_public(self.own_secret()).decode()
