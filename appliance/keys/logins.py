"""Who may use the console. There is no login until someone on the board makes one."""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from appliance.errors import SetupError
from appliance.keys.folder import Keys

LEAST_PASSWORD, MOST_PASSWORD = 10, 200


@dataclass(frozen=True)
class Logins:
    """The console's logins and their password hashes. Methods raise `OSError`."""

    keys: Keys

    def read(self) -> dict[str, str]:
        """Each login's password hash, by name."""
        return self.keys.read_list("logins")

    def set_password(self, name: str, password: str) -> None:
        if not LEAST_PASSWORD <= len(password) <= MOST_PASSWORD:
            raise SetupError(f"a password has {LEAST_PASSWORD} to {MOST_PASSWORD} characters")
        with self.keys.editing_list("logins") as logins:
            logins[login_name(name)] = _hashed(password)

    def remove(self, name: str) -> None:
        with self.keys.editing_list("logins") as logins:
            if logins.pop(login_name(name), None) is None:
                raise SetupError(f"no login is named {name}. See `facelatch login list`.")

    def check(self, name: str, password: str) -> str | None:
        """The login's stamp, if the password is right. A name that is not known takes just as long."""
        if (hashed := self.read().get(login_name(name))) is None:
            _hashed(password)
            return None
        try:
            Argon2id.verify_phc_encoded(_encoded(password), hashed)
        except InvalidKey:
            return None
        return _stamp(hashed)

    def stamp_of(self, name: str) -> str | None:
        """A token that changes with the password, and reveals nothing of it."""
        return _stamp(hashed) if (hashed := self.read().get(name)) else None


def login_name(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().casefold()


def _stamp(hashed: str) -> str:
    return hashlib.sha256(hashed.encode()).hexdigest()


def _hashed(password: str) -> str:
    hasher = Argon2id(salt=secrets.token_bytes(16), length=32, iterations=2, lanes=1, memory_cost=19 * 1024)
    return hasher.derive_phc_encoded(_encoded(password))


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode()
