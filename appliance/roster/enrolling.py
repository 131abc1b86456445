"""Enrols a roster's new people, and compares the other rows with whoever has their name."""

from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from click import format_filename
from msgspec.structs import replace

from appliance.access.identity import name_key
from appliance.access.records import DEFAULT_GROUP, Person, Timetable
from appliance.access.terms import on_terms
from appliance.protocol.connection import RequestRefused
from appliance.protocol.messages import Enrol
from appliance.protocol.operator import Operator
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.roster.differences import another_face, differences
from appliance.roster.results import RowOutcome
from appliance.roster.rows import Row
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit

_SHOWN = ("badge", "groups", "from", "until")


@dataclass(frozen=True)
class Enroller:
    """The handler of a roster's rows. `enrolled` holds those who were enrolled at the start, by name."""

    daemon: Operator
    enrolled: dict[str, list[Person]]
    timetable: Timetable
    former_names: set[str]
    zone: tzinfo | None
    consent: str | None
    unit: Unit | None
    dry_run: bool

    def handle(self, row: Row) -> tuple[RowOutcome, str]:
        problems = list(row.problems)
        if not row.name:
            return RowOutcome.REFUSED, " ".join(problems)
        if len(named := self.enrolled.get(name_key(row.name), [])) > 1:
            return RowOutcome.REFUSED, "Several people have this name. Tell them apart with `id` and --sync."
        if named:
            outcome, message = RowOutcome.SKIPPED, self._compare(row, named[0], problems)
        else:
            outcome, message = (
                RowOutcome.READY if self.dry_run else RowOutcome.ENROLLED,
                self._enrol(row, problems),
            )
        return (RowOutcome.REFUSED, " ".join(problems)) if problems else (outcome, message)

    def _compare(self, row: Row, person: Person, problems: list[str]) -> str:
        """Says what agrees. What does not is added to `problems`."""
        if problems:  # a cell that could not be read would seem to be empty
            return ""
        try:
            blank = Person(0, "", person.enrolled, person.enrolled)
            problems += differences(
                row, on_terms(blank, row.terms, self.timetable, self.zone), person, self.zone
            )
        except Refusal as refusal:
            problems.append(str(refusal))
        if person.scans and row.consents is not False:
            read_scans(row, self.daemon, self.unit, problems, appraise=True, of=person)
        said = "Enrolled already, as the row says."
        if person.scans and not row.scans:
            said += " There is no scan to compare their face with."
        return f"{said} They are suspended." if person.suspended else said

    def _enrol(self, row: Row, problems: list[str]) -> str:
        """Says what was enrolled, or would be. What stands in the way is added to `problems`."""
        order = Enrol(row.name, (), row.consent_or(self.consent), row.terms)
        problems += self._faults(row, order)
        if row.consents is False or (problems and not self.dry_run):
            return ""
        scans, read = read_scans(row, self.daemon, self.unit, problems, appraise=self.dry_run)
        facts = [*(f"{key} {row.cells[key]}" for key in _SHOWN if key in row.cells), *read]
        if not (problems or self.dry_run):
            facts += enrol_scans(row, self.daemon, order, scans, problems)
        return "; ".join(facts) or "Nothing stands in the way."

    def _faults(self, row: Row, order: Enrol) -> list[str]:
        """What can be known of a new person without opening a scan."""
        faults = list(row.missing)
        if row.name in self.former_names:
            faults.append(
                "Someone of this name was removed or renamed, so the row may be stale. "
                "Delete it, or if they are to be let in, enrol them with `facelatch enrol`."
            )
        if order.consent is None and not row.no_face:
            faults.append(
                "No face is kept without a yes under `consent`. "
                "For someone who declines, give a badge and a PIN, and write `no face` under `scans`."
            )
        try:
            self.daemon.enrol_with(replace(order, dry_run=True, planned_scans=len(row.scans)))
        except RequestRefused as refusal:
            said_here = (Reason.INCOMPLETE, Reason.NO_CONSENT if order.consent is None else None)
            faults += [str(each) for each in (refusal, *refusal.others) if each.reason not in said_here]
        if "groups" not in row.cells and self.timetable.groups.keys() != {DEFAULT_GROUP}:
            faults.append(
                "The row names no group. This site has groups of its own, so nobody gets all hours "
                "by default. Fill in `groups` from `facelatch group list`."
            )
        if row.no_face and not {"badge", "pin"} <= row.cells.keys():
            faults.append("Someone with no face needs a badge and a PIN.")
        return faults


def read_scans(
    row: Row,
    daemon: Operator,
    unit: Unit | None,
    problems: list[str],
    *,
    appraise: bool,
    of: Person | None = None,
) -> tuple[list[RawScan], list[str]]:
    """The row's scans, and how each was read. One that is unfit, or not `of` them, adds a problem."""
    from appliance.protocol.arrays import pack_scan
    from appliance.scan_files import load_scan

    scans, read = [], []
    for path in row.scans:
        try:
            scan, file_unit = load_scan(path, unit, daemon)
            scans.append(pack_scan(scan))
            read.append(f"{_file_name(path)} in {file_unit}")
            if appraise:
                daemon.appraise(scans[-1], of=of.name if of else None)
        except ScanError as error:
            problems.append(f"Export this scan again: {error}.")
        except RequestRefused as refusal:
            is_another = refusal.reason is Reason.SCANS_DISAGREE
            problems.append(f"{_file_name(path)}: {another_face(of) if of and is_another else refusal}")
    return scans, read


def enrol_scans(
    row: Row, daemon: Operator, order: Enrol, scans: list[RawScan], problems: list[str]
) -> list[str]:
    """Returns any warning. A refusal adds a problem."""
    try:
        resembles = daemon.enrol_with(
            replace(order, units=tuple(scan.unit for scan in scans)), scans
        ).resembles
    except RequestRefused as refusal:
        at = "" if refusal.scan is None else f"{_file_name(row.scans[refusal.scan])}: "
        problems.append(f"{at}{refusal}")
        return []
    return [f"closely resembles {', '.join(resembles)}: give them badges"] if resembles else []


def _file_name(path: Path) -> str:
    return format_filename(path, shorten=True)
