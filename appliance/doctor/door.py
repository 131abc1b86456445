"""Checks that the door, as it is set up, can let its people in."""

from appliance.access.records import DoorMode, EventKind, Person, Timetable
from appliance.config.schema import Asks, Driver
from appliance.doctor.findings import Findings, failed, note, passed
from appliance.doctor.survey import Records, Survey
from appliance.hours import is_always
from appliance.reasons import Reason

_QUIET_S = 4 * 86_400  # a long weekend
_ASKED_IN_VAIN = 5  # one or two may have forgotten their badge
_CALIBRATE = (
    "Calibrate the scanner, or correct the focal length that its program uses. "
    "If the scanner that they were enrolled on was the wrong one, take new scans."
)
_JOURNAL = "Read the daemon's journal (`journalctl -u facelatch`), mend what it names, and restart it."


def daemon(site: Survey) -> Findings:
    if not (health := site.health):
        yield failed(site.daemon_error, "Start it, with `systemctl start facelatch` or `facelatch serve`.")
        return
    if health.faults.keys() <= {Reason.CAMERA_FAULT}:
        yield passed("ready" if health.ready else "running")
    for reason, fault in health.faults.items():
        if reason is Reason.CAMERA_FAULT:  # each camera has a check of its own
            continue
        fix = "Wait: the first start can take a minute." if reason is Reason.NOT_READY else _JOURNAL
        yield failed(f"{reason}: {fault}", fix)
    if waiting := health.warnings.get("restart"):
        yield note(waiting, "Restart the daemon to put that in force.")
    if cause := health.warnings.get("erasure"):
        fix = "Make room on the disk, or close any program that reads the store."
        yield note(f"a removed face may still be in the store's files: {cause}", fix)
    if "review" in health.warnings:
        yield note("the site was restored from a backup", "Check who may enter. Run `facelatch reviewed`.")
    if health.door.mode is not DoorMode.NORMAL:
        yield note(f"the door is in {health.door.mode}", "`facelatch door normal` ends that.")


def scanner(site: Survey) -> Findings:
    fix = "Step up to it. If this stays, check its power and that its program or bridge runs."
    if not site.health:
        yield note("not checked, since the daemon does not answer")
    elif (ago_s := site.health.last_frame_s) is None:
        yield note("nothing has come since the daemon started", fix)
    elif passing := site.health.warnings.get("passing_by"):
        yield failed(passing, "Step up to it. If this stays, correct that limit or `scanner.position_mm`.")
    elif stretched := site.health.warnings.get("scale"):
        yield failed(stretched, _CALIBRATE)
    elif ago_s > _QUIET_S:
        yield failed(f"nothing has come for {ago_s / 86_400:.0f} days", fix)
    else:
        yield passed(f"the last frame came {ago_s:,.0f} s ago")


def clock(site: Survey) -> Findings:
    fix = "Run `facelatch clock set TIME`. For good, fit a battery clock or give the computer a time source."
    if not (records := site.records):
        yield note("not checked, since the store cannot be read")
    elif not (doubt := records.clock_doubt):
        yield passed("trusted")
    elif site.config.door.free_passage or any(_is_timed(each, records.timetable) for each in records.people):
        yield failed(f"not trusted, so hours, dates and free passage open nothing: {doubt}", fix)
    else:
        yield note(f"not trusted, though no rule depends on it: {doubt}", fix)


def mode(site: Survey) -> Findings:
    asks = site.config.door.mode
    if site.config.door.trial:
        yield note(
            "the door is on trial, and unlocks for nobody", "Set `door.trial` to false when it is over."
        )
    if not (records := site.records):
        yield note("not checked, since the store cannot be read")
        return
    faces = [person for person in records.people if person.scans and not person.suspended]
    found = []
    if (asks.badge or site.config.osdp.port) and (count := sum(not p.badge for p in faces)):
        fix = "Find them with `facelatch people`, and run `facelatch change NAME --badge B`."
        found.append(failed(f"this door needs a badge, and {count} of its people have none", fix))
    if asks.pin and (count := sum(not person.has_pin for person in faces)):
        fix = "Find them with `facelatch people`, and run `facelatch change NAME --pin`."
        found.append(failed(f"this door needs a PIN, and {count} of its people have none", fix))
    if count := sum(not each.has_a_way_in for each in records.people):
        fix = "Give them a badge and a PIN, enrol their face, or remove them."
        found.append(note(f"{count} with no face lack a badge or a PIN", fix))
    if count := sum(bool(person.scans_due) for person in faces):
        fix = (
            "Find them with `facelatch people --scans-due`, and run `facelatch enrol NAME --live --replace`."
        )
        found.append(note(f"{count} are often refused or barely pass", fix))
    if asks is not Asks.FACE:
        found += _way_to_enter(records, "badge" if asks.badge else "PIN")
    yield from found or [passed(f"{asks}: everyone has what it asks for")]


def inputs(site: Survey) -> Findings:
    config, found = site.config, []
    wires = config.inputs.wires
    if config.relay.alarm_channel and not wires.keys() & {"contact", "fire", "tamper"}:
        fix = "Wire and set `inputs.contact`, `inputs.fire` or `inputs.tamper`, or unset the channel."
        found.append(failed("`relay.alarm_channel` is set, but no input can raise an alarm", fix))
    if (
        config.relay.duress_channel
        and site.records
        and not any(p.has_duress_pin for p in site.records.people)
    ):
        fix = "Run `facelatch change NAME --duress-pin`."
        found.append(note("`relay.duress_channel` is set, but nobody has a duress PIN", fix))
    if config.door.relock_on_close and config.relay.driver is Driver.MODBUS and "contact" not in wires:
        fix = "Wire and set `inputs.contact`, or set `door.relock_on_close` to false."
        found.append(note("with no contact, the door cannot relock as it closes", fix))
    if "contact" in wires and "exit" not in wires:
        fix = "Wire the exit button or the handle's switch, and set `inputs.exit`."
        found.append(note("with a contact and no exit input, leaving counts as forcing the door", fix))
    yield from found or [passed(", ".join(wires) or "none is needed")]


def _way_to_enter(records: Records, what: str) -> Findings:
    """Check from the log that a badge or PIN can be entered. Readers and keypads are other programs."""
    asked = (Reason.BADGE_NEEDED, Reason.PIN_NEEDED)
    recent = [e for e in records.events if e.event is EventKind.GRANTED or e.reason in asked][:_ASKED_IN_VAIN]
    fix = f"Show the kiosk screen of `facelatch web` at the door, or have the scanner send the {what}."
    if sum(event.reason in asked for event in recent) == _ASKED_IN_VAIN:
        yield failed(f"the last {_ASKED_IN_VAIN} to try were asked for a {what}, and gave none", fix)
    elif not recent or recent[0].reason in asked:
        yield note(f"the log does not show that a {what} can be entered", fix)


def _is_timed(person: Person, timetable: Timetable) -> bool:
    hours = [span for group in person.groups for span in timetable.groups.get(group, ())]
    return bool(person.valid_from or person.valid_until or (hours and not is_always(hours)))
