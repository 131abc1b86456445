"""The operator's orders about logins and paired scanners."""

from typing import Annotated

import msgspec

from appliance.access.roles import Role
from appliance.protocol.messages.base import Names, Order


class SignIn(Order, frozen=True, tag="sign_in"):
    """A request to sign in to the console. `address` is that of the computer, for the log."""

    name: str
    password: str
    address: Annotated[str, msgspec.Meta(max_length=200)] = ""


class CheckLogin(Order, frozen=True, tag="check_login"):
    """A request for its own `login` as it now is. It is refused if that has ended."""


class SignOut(Order, frozen=True, tag="sign_out"):
    """An order to log that its `login` has signed out."""


class ListLogins(Order, frozen=True, tag="list_logins"):
    """A request for the logins."""


class LoginList(Names, frozen=True, tag="names"):
    """The reply to `ListLogins`, with each one's role."""

    roles: dict[str, Role] = {}


class SetLogin(Order, frozen=True, tag="set_login"):
    """An order to make a login, or to change its password or role. A new one with no `role` is an admin."""

    name: str
    password: str | None = None
    role: Role | None = None


class RemoveLogin(Order, frozen=True, tag="remove_login"):
    """An order to remove a login."""

    name: str


class PairScanner(Order, frozen=True, tag="pair_scanner"):
    """An order to let a scanner connect over TCP."""

    name: str
    public_key: str


class RevokeScanner(Order, frozen=True, tag="revoke_scanner"):
    """An order to revoke a scanner's pairing."""

    name: str


CredentialChange = SetLogin | RemoveLogin | PairScanner | RevokeScanner
CredentialRequest = CredentialChange | SignIn | SignOut | CheckLogin | ListLogins
