"""`facelatch roster`. The geometry is imported late, so that the shell completes its options at once."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from datetime import tzinfo
from enum import StrEnum
from pathlib import Path

import click
from msgspec.structs import replace

from appliance.access.identity import MAX_NAME_LENGTH, YES, name_key
from appliance.access.records import DEFAULT_GROUP, Person, Timetable
from appliance.access.terms import on_terms
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.scans import units_option
from appliance.cli.site import config_option
from appliance.cli.text import as_cell, text
from appliance.config.schema import Config
from appliance.errors import failing_to
from appliance.protocol.connection import RequestRefused
from appliance.protocol.messages import Enrol
from appliance.protocol.operator import Operator
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.roster.differences import another_face, differences
from appliance.roster.rows import Row
from appliance.roster.scans import find_scans
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit
from appliance.system.files import write_whole


class RowOutcome(StrEnum):
    """What happened to a row of the roster."""

    ENROLLED = "enrolled"
    READY = "ready"
    SKIPPED = "skipped"
    REFUSED = "refused"


@dataclass(frozen=True)
class Result:
    """The result for one row, as it is printed and reported."""

    row: int
    name: str
    outcome: RowOutcome
    message: str


@click.command()
@click.argument("path", metavar="CSV", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check every row and scan, and change nothing.")
@click.option(
    "--report",
    metavar="CSV",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write each row's outcome.",
)
@click.option(
    "--consent",
    type=text,
    metavar="TEXT",
    help="Rows that do not say have consented, and TEXT is the reference.",
)
@units_option
@config_option
@json_option
def roster(
    path: Path,
    folder: Path,
    dry_run: bool,
    report: Path | None,
    consent: str | None,
    unit: Unit | None,
    config: Config,
    as_json: bool,
) -> None:
    """Enrol the people in a spreadsheet, from their scans in FOLDER. It changes nobody who is enrolled."""
    from appliance.roster.sheet import read_roster
    from appliance.scan.files import SUFFIXES

    with failing_to("read the roster"):
        rows = read_roster(path)
        find_scans(rows, folder, SUFFIXES)
    if report and report.exists() and (report.suffix.lower() != ".csv" or report.samefile(path)):
        raise click.UsageError(f"The report would replace {report}. Name another file.")

    results: list[Result] = []
    with operator(config, as_json) as daemon:
        former = daemon.former_names(row.name[:MAX_NAME_LENGTH] for row in rows)
        enrolled = {name_key(person.name): person for person in daemon.people()}
        enroller = _Enroller(
            daemon, enrolled, daemon.timetable(), former, config.site.time_zone, consent, unit, dry_run
        )
        _write_report(report, results)  # find out now if it cannot be written
        try:
            for count, row in enumerate(rows, 1):
                results.append(result := Result(row.number, row.name, *enroller.handle(row)))
                said = f"row {row.number}, {row.name!r}: {result.outcome}. {result.message}"
                show(result, f"[{count}/{len(rows)}] {said}", as_json=as_json)
        finally:
            _write_report(report, results)
    counts = Counter(result.outcome for result in results)
    warn(
        ", ".join(f"{n} {each}" for each, n in counts.items())
        + (". Nothing was changed." if dry_run else ".")
    )
    raise SystemExit(Exit.REFUSED if counts[RowOutcome.REFUSED] else Exit.DONE)


@dataclass(frozen=True)
class _Enroller:
    """The handler of a roster's rows. `enrolled` holds those who were enrolled at the start, by name."""

    daemon: Operator
    enrolled: dict[str, Person]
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
        if person := self.enrolled.get(name_key(row.name)):
            outcome, message = RowOutcome.SKIPPED, self._compare(row, person, problems)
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
            self._scans(row, problems, of=person)
        said = "Enrolled already, as the row says."
        if person.scans and not row.scans:
            said += " There is no scan to compare their face with."
        return f"{said} They are suspended." if person.suspended else said

    def _enrol(self, row: Row, problems: list[str]) -> str:
        """Says what was enrolled, or would be. What stands in the way is added to `problems`."""
        order = Enrol(row.name, (), self._consent(row), row.terms)
        problems += self._faults(row, order)
        if row.consents is False or (problems and not self.dry_run):
            return ""
        scans, read = self._scans(row, problems)
        facts = [*(f"{key} {row.cells[key]}" for key in _SHOWN if key in row.cells), *read]
        if not (problems or self.dry_run):
            try:
                if resembles := self.daemon.enrol(order.name, scans, order.consent, order.terms).resembles:
                    facts.append(f"closely resembles {', '.join(resembles)}: give them badges")
            except RequestRefused as refusal:
                at = "" if refusal.scan is None else f"{_file_name(row.scans[refusal.scan])}: "
                problems.append(f"{at}{refusal}")
        return "; ".join(facts)

    def _consent(self, row: Row) -> str | None:
        """The reference to keep, if there is consent."""
        if row.consents is None:
            return self.consent
        return row.cells.get("consent_reference", YES[0]) if row.consents else None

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

    def _scans(
        self, row: Row, problems: list[str], of: Person | None = None
    ) -> tuple[list[RawScan], list[str]]:
        """The row's scans, and how each was read. One that is unfit, or not `of` them, adds a problem."""
        from appliance.protocol.arrays import pack_scan
        from appliance.scan_files import load_scan

        scans, read = [], []
        for path in row.scans:
            try:
                scan, unit = load_scan(path, self.unit)
                scans.append(pack_scan(scan))
                read.append(f"{_file_name(path)} in {unit}")
                if of or self.dry_run:
                    self.daemon.appraise(scans[-1], of=of.name if of else None)
            except ScanError as error:
                problems.append(f"Export this scan again: {error}.")
            except RequestRefused as refusal:
                is_another = refusal.reason is Reason.SCANS_DISAGREE
                problems.append(f"{_file_name(path)}: {another_face(of) if of and is_another else refusal}")
        return scans, read


def _file_name(path: Path) -> str:
    return click.format_filename(path, shorten=True)


_SHOWN = ("badge", "groups", "from", "until")


def _write_report(path: Path | None, results: Sequence[Result]) -> None:
    if path:
        writer = csv.writer(table := io.StringIO())
        writer.writerow(each.name for each in fields(Result))
        writer.writerows([as_cell(str(value)) for value in astuple(result)] for result in results)
        with failing_to(f"write {path}"):
            write_whole(path, table.getvalue().encode("utf-8-sig"))
