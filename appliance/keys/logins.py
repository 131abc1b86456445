"""Who may use the console. There is no login until someone on the board makes one."""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from appliance.access.roles import Role
from appliance.errors import SetupError
from appliance.keys.folder import Keys

LEAST_PASSWORD, MOST_PASSWORD = 10, 200


@dataclass(frozen=True)
class Account:
    """One login. Its file holds `role:hash`, or for an admin the hash alone."""

    role: Role
    hashed: str

    @classmethod
    def of(cls, stored: str) -> "Account":
        role, _, hashed = stored.rpartition(":")
        try:
            return cls(Role(role or Role.ADMIN), hashed)
        except ValueError:
            raise OSError(f"a login has the unknown role {role!r}") from None

    @property
    def stored(self) -> str:
        return self.hashed if self.role is Role.ADMIN else f"{self.role}:{self.hashed}"

    @property
    def stamp(self) -> str:
        """A token that changes with the password, and reveals nothing of it."""
        return hashlib.sha256(self.hashed.encode()).hexdigest()


@dataclass(frozen=True)
class Logins:
    """The console's logins, with their roles and password hashes. Methods raise `OSError`."""

    keys: Keys

    def read(self) -> dict[str, Account]:
        return {name: Account.of(stored) for name, stored in self.keys.read_list("logins").items()}

    def set(self, name: str, password: str | None, role: Role | None = None) -> None:
        with self.keys.editing_list("logins") as logins:
            set_in(logins, name, None if password is None else checked_hash(password), role)

    def remove(self, name: str) -> None:
        with self.keys.editing_list("logins") as logins:
            remove_from(logins, name)

    def check(self, name: str, password: str) -> Account | None:
        """The login, if the password is right. A name that is not known takes just as long."""
        if (account := self.read().get(login_name(name))) is None:
            _hashed(password)
            return None
        try:
            Argon2id.verify_phc_encoded(_encoded(password), account.hashed)
        except InvalidKey:
            return None
        return account


def checked_hash(password: str) -> str:
    if not LEAST_PASSWORD <= len(password) <= MOST_PASSWORD:
        raise SetupError(f"a password has {LEAST_PASSWORD} to {MOST_PASSWORD} characters")
    return _hashed(password)


def set_in(logins: dict[str, str], name: str, hashed: str | None, role: Role | None) -> None:
    """What is `None` stays as it is. A new login needs a password, and with no `role` is an admin."""
    old = Account.of(logins.get(login_name(name), ""))
    if not (hashed or old.hashed):
        raise SetupError(f"no login is named {name}")
    logins[login_name(name)] = Account(role or old.role, hashed or old.hashed).stored


def remove_from(logins: dict[str, str], name: str) -> None:
    if logins.pop(login_name(name), None) is None:
        raise SetupError(f"no login is named {name}")


def login_name(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().casefold()


def _hashed(password: str) -> str:
    hasher = Argon2id(salt=secrets.token_bytes(16), length=32, iterations=2, lanes=1, memory_cost=19 * 1024)
    return hasher.derive_phc_encoded(_encoded(password))


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode()
