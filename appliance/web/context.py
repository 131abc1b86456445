"""What all requests share, and the operator on whose behalf one is made."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from flask import current_app, flash, g

from appliance.config.loading import load_config
from appliance.config.schema import Config
from appliance.errors import SetupError
from appliance.protocol.kiosk import Kiosk
from appliance.protocol.operator import Operator
from appliance.reasons import Refusal
from appliance.web.sessions import Sessions


@dataclass
class Site:
    """The state that all requests share: the config and the sessions."""

    config_path: Path
    _config: Config
    sessions: Sessions = field(default_factory=Sessions)

    @property
    def config(self) -> Config:
        """As the file now is, or as it last was without an error."""
        with suppress(SetupError):
            self._config = load_config(self.config_path)
        return self._config


def site() -> Site:
    shared: Site = current_app.extensions["site"]
    return shared


def daemon() -> Operator:
    return Operator(site().config.sockets.operator, by="the console", login=g.get("login"))


def kiosk() -> Kiosk:
    return Kiosk(site().config.sockets.kiosk)


@contextmanager
def reporting(done: str) -> Iterator[None]:
    """Say on the next page how it went."""
    try:
        yield
    except Refusal as refusal:
        flash(worded(refusal), "bad")
    else:
        flash(done, "good")


def worded(refusal: Refusal) -> str:
    """A refusal's message, without the advice that is meant for the command line."""
    first, *rest = refusal.reason.sentence.split(". ")
    sentence = f"{first}." if any(mark in "".join(rest) for mark in ("--", "`")) else refusal.reason.sentence
    return f"{sentence} ({refusal.detail})" if refusal.detail else sentence
