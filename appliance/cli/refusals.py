"""How a command reports that it was refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from appliance.cli.output import Exit, show, warn
from appliance.config.schema import Config
from appliance.protocol.connection import RequestRefused
from appliance.protocol.operator import Operator
from appliance.reasons import Reason, Refusal

_WRONG_CALLS = {
    Reason.BAD_MESSAGE,
    Reason.BAD_NAME,
    Reason.BAD_BADGE,
    Reason.BAD_PIN,
    Reason.BAD_TIME,
    Reason.BAD_HOURS,
    Reason.BAD_CONFIG,
    Reason.BAD_OUTCOME,
    Reason.UNKNOWN_GROUP,
    Reason.GROUP_IN_USE,
    Reason.INCOMPLETE,
    Reason.NO_RELAY,
    Reason.NO_CONSENT,
    Reason.NAME_TAKEN,
    Reason.BADGE_TAKEN,
    Reason.UNKNOWN_PERSON,
    Reason.SHARED_NAME,
    Reason.NO_SITE,
    Reason.UNKNOWN_DOOR,
    Reason.BAD_LOGIN,
    Reason.BAD_PAIRING,
    Reason.TOO_MANY_SCANS,
}


def exit_for(reason: Reason) -> Exit:
    return Exit.WRONG_CALL if reason in _WRONG_CALLS else Exit.REFUSED


@contextmanager
def exit_if_refused(paths: Sequence[Path] = (), *, as_json: bool) -> Iterator[None]:
    """`paths` are the scan files that the request carries."""
    try:
        yield
    except Refusal as refusal:
        reason = refusal.reason
        index = refusal.scan if isinstance(refusal, RequestRefused) else None
        scan = click.format_filename(paths[index]) if paths and index is not None else None
        if as_json:
            record = {"scan": scan, "reason": reason, "message": reason.sentence, "detail": refusal.detail}
            show(record, "", as_json=True)
        else:
            warn(": ".join(filter(None, (scan, reason, str(refusal)))))
        raise SystemExit(exit_for(reason)) from refusal


@contextmanager
def operator(config: Config, as_json: bool, paths: Sequence[Path] = ()) -> Iterator[Operator]:
    """A client of the operator's socket, whose refusals end the command."""
    with exit_if_refused(paths, as_json=as_json):
        yield Operator(config.sockets.operator)
