"""The console's wording of codes, alarms, events and obstacles."""

import re

from markupsafe import Markup, escape

from appliance.access.records import Alarm, Event, EventKind
from appliance.explanations import EXPLANATIONS
from appliance.protocol.messages import Access
from appliance.reasons import Reason

NO_DAEMON = "The door's daemon is not answering. Call a technician."

# Each alert's title, and what to do.
ALERTS = {
    "duress": (
        "Duress PIN",
        "They may be under threat. Call security or the police. Do not confront anyone.",
    ),
    Alarm.ENTERED_TWICE: (
        "Entered twice",
        "They came in again without having left. Their badge may have been passed back.",
    ),
    Alarm.FIRE: ("Fire alarm", "The door unlocks while the alarm is on. Follow the building's fire plan."),
    Alarm.FORCED_OPEN: (
        "Door forced open",
        "Someone may have got in. Send a guard to check the door and its lock.",
    ),
    Alarm.HELD_OPEN: ("Door left open", "Have someone close it, and see that nothing props it open."),
    Alarm.TAMPER: ("Enclosure opened", "Unless a technician is at work on it, send a guard to look."),
    Alarm.REPEATED_FAILURES: (
        "Many failed tries",
        "Someone may be trying badges, PINs or faces. Look at the door and the log.",
    ),
}
_OBSTACLES = {
    Reason.SUSPENDED: "They are suspended.",
    Reason.NO_GROUP: "They are in no group that opens this door.",
    Reason.NOT_YET_VALID: "Their access has not begun.",
    Reason.EXPIRED: "Their access has ended.",
    Reason.OUTSIDE_HOURS: "It is outside their hours.",
    Reason.CLOCK_UNTRUSTED: "Their access depends on the time, and the door is unsure of it.",
    Reason.AWAITS_FACE: "Their face is not enrolled yet.",
    Reason.INCOMPLETE: "With no face, they need both a badge and a PIN.",
    Reason.BADGE_NEEDED: "This door asks for a badge, and they have none.",
    Reason.PIN_NEEDED: "This door asks for a PIN, and they have none.",
    Reason.NO_BADGE: "They have no badge that the access panel can take.",
    Reason.BACKED_OFF: "After several failed tries, they must wait.",
    Reason.LOCKDOWN: "The door is in lockdown.",
    Reason.TRIAL: "The door is on trial, and opens for nobody.",
}
_CODES = {
    "mode_set": "mode",
    "timetable_set": "hours changed",
    "scale": "scanner",
    "valid_from": "access begins",
    "valid_until": "access ends",
    "long_unlock": "more time at the door",
    "duress_pin": "duress PIN",
    "pin": "PIN",
    "wrong_pin": "wrong PIN",
    "pin_needed": "PIN needed",
    "backed_off": "too many failed tries",
    "awaits_face": "face not enrolled yet",
    "clock_untrusted": "clock in doubt",
    "store_fault": "records fault",
    "worker_fault": "recognition fault",
    "config_fault": "settings fault",
    "True": "yes",
    "False": "no",
}
_CODED_DETAILS = {
    *(EventKind.ALARM, EventKind.ALARM_ENDED, EventKind.ACKNOWLEDGED, EventKind.MODE_SET),
    *(EventKind.CHANGED, EventKind.ENROLLED, EventKind.SCANS_ADDED, EventKind.SCANS_REPLACED),
}


def of_code(code: str, *, capital: bool = False) -> str:
    said = _CODES.get(code, code.replace("_", " "))
    return said[:1].upper() + said[1:] if capital else said


def plain(text: str) -> str:
    """Without the marks and options that are meant for a terminal."""
    return re.sub(r" \(`--[a-z-]+`\)|`", "", text)


def with_commands(text: str) -> Markup:
    """For a technician's notes: escaped, with each command set as code."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", escape(text)))


def details(event: Event) -> str:
    if event.event in _CODED_DETAILS:
        return re.sub(r"[\w-]+", lambda word: of_code(word[0]), event.detail)
    reason = of_code(event.reason) if event.reason and event.reason != event.event.value else ""
    return plain(": ".join(filter(None, (reason, event.detail))))


def why(event: Event) -> str:
    if event.reason is None:
        return ""
    return EXPLANATIONS[event.reason].for_console(event.person, has_person=event.person_id is not None)


def obstacle(access: Access) -> str | None:
    """What keeps a person out now, if anything does."""
    if access.reason is Reason.GRANTED:
        return None
    said = _OBSTACLES.get(access.reason, f"The door has a {of_code(access.reason)}.")
    has_detail = access.reason in (Reason.OUTSIDE_HOURS, Reason.BACKED_OFF)
    return f"{said} ({access.detail.replace('it was', 'it is', 1)})" if has_detail else said
