"""The site's folder of keys. It is apart from the store, so that a copy of the store alone tells nothing."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from appliance.system.files import editing, hand_over, write_whole

_BYTES = {"store": 32, "network": 32, "osdp": 16, "backup": 32}  # the last is a public key


@dataclass(frozen=True)
class Keys:
    """The folder that holds a site's keys, logins and pairings."""

    folder: Path

    def create(self, backup_key: bytes) -> None:
        """Never overwrites."""
        self.make_folder()
        for name, size in _BYTES.items():
            key = backup_key if name == "backup" else secrets.token_bytes(size)
            write_whole(self._path(name), f"{key.hex()}\n".encode())

    def make_folder(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True)
        hand_over(self.folder, like=self.folder.parent)

    def read(self, name: str) -> bytes:
        """Raises `OSError`."""
        path = self._path(name)
        try:
            key = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise OSError(f"cannot read the key {path}: {error.strerror}") from error
        except ValueError:
            key = b""
        if len(key) != _BYTES[name]:
            raise OSError(f"{path} is not a key of {2 * _BYTES[name]} hex digits")
        return key

    def read_list(self, name: str) -> dict[str, str]:
        """Paired scanners, or logins, by name. Raises `OSError`."""
        path = self.list_path(name)
        try:
            return msgspec.json.decode(path.read_bytes(), type=dict[str, str]) if path.exists() else {}
        except msgspec.DecodeError as error:
            raise OSError(f"{path} is damaged: {error}") from error

    @contextmanager
    def editing_list(self, name: str) -> Iterator[dict[str, str]]:
        """The list, which is written back at the end. Two edits at once take turns. Raises `OSError`."""
        with editing(self.folder):
            yield (entries := self.read_list(name))
            write_whole(self.list_path(name), msgspec.json.format(msgspec.json.encode(entries)))

    @property
    def tls_files(self) -> tuple[Path, Path]:
        """The console's certificate, and its key."""
        return self.folder / "console.crt", self.folder / "console.pem"

    def list_path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.key"
