"""Tells the operator which of a site's doors have not yet confirmed a change that takes access away."""

from contextlib import suppress

from appliance.cli.output import warn
from appliance.errors import Unreachable
from appliance.protocol.operator import Operator
from appliance.reasons import Refusal


def warn_of_unconfirmed(daemon: Operator) -> None:
    with suppress(Refusal, Unreachable):  # the change itself has been made
        if late := [door.name for door in daemon.doors(wait_s=2) if not door.confirmed]:
            warn(f"Warning: not yet confirmed by {', '.join(late)}. Until it is, nothing has changed there.")
