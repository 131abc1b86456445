"""The console's logins and the paired scanners. With no daemon running, the commands call this themselves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from appliance.access.identity import tidy_name
from appliance.access.roles import Role
from appliance.config.schema import StoreConfig
from appliance.errors import SetupError
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins, checked_hash, login_name, remove_from, set_in
from appliance.keys.pairings import Pairings
from appliance.protocol import messages
from appliance.protocol.messages import CredentialChange, Login, LoginList, Names
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.system.reserve import using_reserve


@dataclass(frozen=True)
class Credentials:
    """The manager of console logins and scanner pairings. Its methods raise `Refusal`.

    They are files in the folder of keys, and so work with a damaged store.
    """

    _config: StoreConfig

    def change(self, order: CredentialChange) -> Names:
        """Apply the change, and return the name as it is stored."""
        is_login = isinstance(order, messages.SetLogin | messages.RemoveLogin)
        _require_still_admin(order)
        with (
            _refusing(Reason.BAD_LOGIN if is_login else Reason.BAD_PAIRING),
            using_reserve(self._config.path),
        ):
            match order:
                case messages.SetLogin():
                    self._logins.set(name := login_name(tidy_name(order.name)), order.password, order.role)
                case messages.RemoveLogin():
                    self._logins.remove(name := login_name(order.name))
                case messages.PairScanner():
                    self._pairings.add(name := tidy_name(order.name), order.public_key)
                case messages.RevokeScanner():
                    name = self._pairings.remove(order.name)
        return Names([name])

    def change_for_site(self, order: messages.SetLogin | messages.RemoveLogin) -> Callable[[Store], Names]:
        """The same change as work for the store, where a site keeps its logins. Hashing is done here."""
        _require_still_admin(order)
        with _refusing(Reason.BAD_LOGIN):
            is_set = isinstance(order, messages.SetLogin) and order.password is not None
            hashed = checked_hash(getattr(order, "password", "")) if is_set else None

        def work(store: Store) -> Names:
            logins, name = dict(store.logins.get()), login_name(tidy_name(order.name))
            with _refusing(Reason.BAD_LOGIN):
                if isinstance(order, messages.SetLogin):
                    set_in(logins, name, hashed, order.role)
                else:
                    remove_from(logins, name)
            store.logins.put(logins)
            return Names([name])

        return work

    def list_logins(self) -> LoginList:
        with _refusing(Reason.BAD_LOGIN):
            roles = {name: account.role for name, account in sorted(self._logins.read().items())}
        return LoginList(list(roles), roles)

    def sign_in(self, name: str, password: str) -> Login:
        """Check a password, which is slow on purpose."""
        with _refusing(Reason.BAD_LOGIN):
            if account := self._logins.check(name, password):
                return Login(login_name(name), account.stamp, account.role)
        raise Refusal(Reason.WRONG_PASSWORD)

    def as_it_now_is(self, login: Login) -> Login:
        """With its current role. It is refused once it has been removed, or given a new password."""
        with _refusing(Reason.BAD_LOGIN):
            if (account := self._logins.read().get(login.name)) and account.stamp == login.stamp:
                return Login(login.name, login.stamp, account.role)
        raise Refusal(Reason.SIGNED_OUT)

    @property
    def _logins(self) -> Logins:
        return Logins(Keys(self._config.keys))

    @property
    def _pairings(self) -> Pairings:
        return Pairings(Keys(self._config.keys))


def login_change(name: str, order: messages.SetLogin | messages.RemoveLogin) -> str:
    """For the log."""
    if isinstance(order, messages.RemoveLogin):
        return f"{name} is removed"
    facts = (order.password and "a new password", order.role and f"the role {order.role}")
    return f"{name} has {' and '.join(filter(None, facts)) or 'not changed'}"


def _require_still_admin(order: CredentialChange) -> None:
    """So that the console always keeps an admin."""
    demotes = isinstance(order, messages.SetLogin) and order.role not in (None, Role.ADMIN)
    if (
        (demotes or isinstance(order, messages.RemoveLogin))
        and order.login
        and login_name(order.name) == order.login.name
    ):
        raise Refusal(Reason.NOT_ALLOWED, "only another admin can remove it or change its role")


@contextmanager
def _refusing(reason: Reason) -> Iterator[None]:
    try:
        yield
    except (OSError, SetupError) as error:
        raise Refusal(reason, str(error)) from error
