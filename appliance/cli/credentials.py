"""How `login` and `scanner` reach the logins and the pairings: through the daemon, if one answers."""

from appliance.config.schema import Config
from appliance.daemon.operator.credentials import Credentials
from appliance.errors import NoDaemon, Unreachable
from appliance.protocol.messages import CredentialChange, Names, RemoveLogin, RevokeScanner
from appliance.protocol.operator import Operator


def change_credentials(config: Config, order: CredentialChange) -> str:
    """Apply the change, and return the name as it is stored. Raises `Refusal`."""
    try:
        return Operator(config.sockets.operator).ask(order, Names).names[0]
    except NoDaemon:
        return Credentials(config.store).change(order).names[0]
    except Unreachable:
        if isinstance(order, RemoveLogin | RevokeScanner):  # so it applies when a hung daemon is restarted
            Credentials(config.store).change(order)
        raise
