"""How `login` and `scanner` reach the logins and the pairings: through the daemon, if one answers."""

from datetime import UTC, datetime

from appliance.access.records import EventKind
from appliance.cli.confirmation import warn_of_unconfirmed
from appliance.config.schema import Config
from appliance.daemon.operator.credentials import Credentials, login_change
from appliance.errors import NoDaemon, Unreachable
from appliance.keys.folder import Keys
from appliance.protocol.messages import CredentialChange, Names, RemoveLogin, RevokeScanner, SetLogin
from appliance.protocol.operator import Operator, local_user
from appliance.store.backlog import Backlog, Entry


def change_credentials(config: Config, order: CredentialChange) -> str:
    """Apply the change, and return the name as it is stored. Raises `Refusal`."""
    try:
        name = (daemon := Operator(config.sockets.operator)).ask(order, Names).names[0]
        if isinstance(order, SetLogin | RemoveLogin):
            warn_of_unconfirmed(daemon)
        return name
    except NoDaemon:
        if isinstance(order, SetLogin | RemoveLogin) and Keys(config.store.keys).list_path("site").exists():
            raise  # a site's logins are changed by its daemon
        name = Credentials(config.store).change(order).names[0]
        if isinstance(order, SetLogin | RemoveLogin):  # the daemon logs it at its next start
            entry = Entry(
                datetime.now(UTC), EventKind.LOGIN, None, None, login_change(name, order), local_user()
            )
            Backlog(config.store.path).add(entry)
        return name
    except Unreachable:
        if isinstance(order, RemoveLogin | RevokeScanner):  # so it applies when a hung daemon is restarted
            Credentials(config.store).change(order)
        raise
