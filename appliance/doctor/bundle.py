"""A file for support. It is built from what is known to be harmless, and never from copies of files."""

import io
import platform
import re
import zipfile
from collections.abc import Sequence
from importlib.metadata import distributions

import msgspec

from appliance.access.records import Alarm, Cause, DoorMode, Event, EventKind
from appliance.config.schema import flattened
from appliance.doctor.findings import Check
from appliance.doctor.survey import Records, Survey

_FIXED_WORDS = {*Alarm, *Cause, *DoorMode}
_USERS_FOLDER = re.compile(rb'(/home|/media)/[^/"]+')


def bundle(checks: Sequence[Check], site: Survey | None) -> bytes:
    parts: dict[str, object] = {
        "versions": dict(sorted((each.name or "", each.version) for each in distributions())),
        "platform": {"system": platform.platform(), "python": platform.python_version()},
        "checks": checks,
    }
    if site:
        parts |= {"config": flattened(site.config), "status": site.health}
    if site and site.records:
        parts |= {"counts": _counts(site.records), "events": list(map(_nameless, site.records.events[::-1]))}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as contents:
        for name, part in parts.items():
            text = _USERS_FOLDER.sub(rb"\1/USER", msgspec.json.format(msgspec.json.encode(part)))
            # With a bare name, zip uses the current date, and refuses it if the board's clock says 1970.
            contents.writestr(zipfile.ZipInfo(f"{name}.json"), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _counts(records: Records) -> dict[str, int]:
    having = ("scans", "badge", "has_pin", "suspended", "needs_badge", "valid_until")
    return {
        "people": len(records.people),
        "groups": len(records.timetable.groups),
        "holidays": len(records.timetable.holidays),
        **{term: sum(bool(getattr(person, term)) for person in records.people) for term in having},
    }


def _nameless(event: Event) -> dict[str, object]:
    """An event without names. Most details are dropped: they can name a login, a group or a scanner."""
    harmless = event.event is EventKind.FAULT or event.detail in _FIXED_WORDS
    kept = {name: getattr(event, name) for name in ("id", "time", "event", "person_id", "reason", "score")}
    return kept | {"detail": event.detail if harmless else None}
