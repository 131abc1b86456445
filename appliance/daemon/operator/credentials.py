"""The console's logins and the paired scanners. With no daemon running, the commands call this themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from appliance.access.identity import tidy_name
from appliance.config.schema import StoreConfig
from appliance.errors import SetupError
from appliance.keys.folder import Keys
from appliance.keys.logins import Logins, login_name
from appliance.keys.pairings import Pairings
from appliance.protocol import messages
from appliance.protocol.messages import CredentialChange, Login, Names
from appliance.reasons import Reason, Refusal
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
        with (
            _refusing(Reason.BAD_LOGIN if is_login else Reason.BAD_PAIRING),
            using_reserve(self._config.path),
        ):
            match order:
                case messages.SetLogin():
                    self._logins.set_password(name := login_name(tidy_name(order.name)), order.password)
                case messages.RemoveLogin():
                    self._logins.remove(name := login_name(order.name))
                case messages.PairScanner():
                    self._pairings.add(name := tidy_name(order.name), order.public_key)
                case messages.RevokeScanner():
                    name = self._pairings.remove(order.name)
        return Names([name])

    def login_names(self) -> Names:
        with _refusing(Reason.BAD_LOGIN):
            return Names(sorted(self._logins.read()))

    def sign_in(self, name: str, password: str) -> Login:
        """Check a password, which is slow on purpose."""
        with _refusing(Reason.BAD_LOGIN):
            if stamp := self._logins.check(name, password):
                return Login(login_name(name), stamp)
        raise Refusal(Reason.WRONG_PASSWORD)

    def asker(self, order: messages.Order) -> str:
        """Who asks, for the log. An order from the console is refused once its login has ended."""
        if not order.login:
            return order.by
        with _refusing(Reason.BAD_LOGIN):
            if self._logins.stamp_of(order.login.name) == order.login.stamp:
                return f"{order.login.name} (console)"
        raise Refusal(Reason.SIGNED_OUT)

    @property
    def _logins(self) -> Logins:
        return Logins(Keys(self._config.keys))

    @property
    def _pairings(self) -> Pairings:
        return Pairings(Keys(self._config.keys))


@contextmanager
def _refusing(reason: Reason) -> Iterator[None]:
    try:
        yield
    except (OSError, SetupError) as error:
        raise Refusal(reason, str(error)) from error
