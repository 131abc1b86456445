"""What all requests share, and the operator on whose behalf one is made."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flask import current_app, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from appliance.access.roles import Right
from appliance.config.fallback import as_served
from appliance.config.loading import parse_config, read_config
from appliance.config.schema import Config
from appliance.errors import SetupError, Unreachable
from appliance.protocol.kiosk import Kiosk
from appliance.protocol.messages import SiteDoor
from appliance.protocol.operator import Operator
from appliance.reasons import Reason, Refusal
from appliance.web.sessions import Sessions


@dataclass
class Site:
    """The state that all requests share: the config, the sessions and the rosters' columns."""

    config_path: Path
    _config: Config
    sessions: Sessions = field(default_factory=Sessions)
    columns: dict[tuple[str, ...], dict[str, str]] = field(default_factory=dict)  # last chosen, by headings
    _config_text: str | None = None

    @property
    def config(self) -> Config:
        """As the file now is, or as it last was without an error."""
        with suppress(SetupError):
            if (text := read_config(self.config_path)) != self._config_text:
                self._config, self._config_text = parse_config(text, self.config_path), text
        return as_served(self._config, self.config_path)


def site() -> Site:
    shared: Site = current_app.extensions["site"]
    return shared


def daemon() -> Operator:
    return Operator(site().config.sockets.operator, by="the console", login=g.get("login"))


def kiosk() -> Kiosk:
    return Kiosk(site().config.sockets.kiosk)


def may(right: str) -> bool:
    """Only for what a page shows. The daemon decides what is done."""
    return bool(g.get("login") and g.login.role.may(Right(right)))


def require(right: Right) -> None:
    if not may(right):
        raise Refusal(Reason.NOT_ALLOWED)


def is_from_a_script() -> bool:
    return request.headers.get("Sec-Fetch-Dest") == "empty"


def done(message: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    """Go to that page, and say there what was done. The message is in the past tense, so it stays true."""
    flash(message, "good")
    return redirect(url_for(endpoint, **values))


def site_doors() -> list[SiteDoor]:
    """None at a door on its own, or while the daemon does not answer."""
    if "doors" not in g:
        g.doors = []
        with suppress(Refusal, Unreachable):
            g.doors = daemon().doors()
    return list(g.doors)
