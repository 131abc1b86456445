"""`facelatch enrol`. The geometry is imported late, so that the shell completes its options at once."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import click
from msgspec import UNSET
from msgspec.structs import asdict
from msgspec.structs import replace as replaced

from appliance.access.entry.hints import Hint
from appliance.access.records import DEFAULT_GROUP
from appliance.access.terms import Terms
from appliance.cli.numbers import NumberRange
from appliance.cli.output import Exit, confirm, json_option, show, warn, yes_option
from appliance.cli.people import describe
from appliance.cli.refusals import operator
from appliance.cli.scans import SCAN_FILE, units_option
from appliance.cli.site import config_option
from appliance.cli.terms import terms_options
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import Unreachable
from appliance.protocol.kiosk import notices
from appliance.protocol.messages import SCANS_IN_A_TURN, CaptureScans, Enrol, Enrolled, EnrolMode, Guidance
from appliance.protocol.operator import Operator
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import MAX_CAPTURES
from appliance.scan.limits import ScanError
from appliance.scan.units import Unit


@click.command()
@click.argument("name", type=text)
@click.argument("paths", metavar="SCAN...", nargs=-1, type=SCAN_FILE)
@click.option(
    "--consent",
    type=text,
    metavar="TEXT",
    help="They consented, and TEXT is the reference. A new face needs it.",
)
@click.option(
    "--no-face", is_flag=True, help="Add someone who declines, with --badge and --pin and no scans."
)
@click.option(
    "--lookalike", is_flag=True, help="Allow a face that is enrolled already. Both then need a badge."
)
@click.option("--namesake", is_flag=True, help="Allow a name that someone else has.")
@click.option("--live", is_flag=True, help="Take the scans from the door's scanner. They open nothing.")
@click.option(
    "--count",
    type=click.IntRange(1, MAX_CAPTURES),
    default=3,
    help=f"Live scans to take. A depth camera's turn of the head counts as {SCANS_IN_A_TURN}. Default: 3.",
)
@click.option(
    "--timeout",
    "timeout_s",
    type=NumberRange(0.1, 120),
    default=30,
    help="Seconds to wait. Default: 30.",
)
@yes_option
@terms_options
@click.option("--add", is_flag=True, help="Add these scans to an enrolled person's.")
@click.option("--replace", is_flag=True, help="Put these scans in the place of an enrolled person's.")
@click.option("--changed-face", is_flag=True, help="With --replace: it is them, though the old scans differ.")
@units_option
@config_option
@json_option
def enrol(
    name: str,
    paths: tuple[Path, ...],
    consent: str | None,
    no_face: bool,
    lookalike: bool,
    namesake: bool,
    live: bool,
    count: int,
    timeout_s: float,
    yes: bool,
    terms: Terms,
    add: bool,
    replace: bool,
    changed_face: bool,
    unit: Unit | None,
    config: Config,
    as_json: bool,
) -> None:
    """Add a person from scans of their face. If any scan is refused, nothing changes."""
    if add and replace:
        raise click.UsageError("Give --add or --replace, not both.")
    if bool(paths) + live + no_face != 1:
        raise click.UsageError("Give scan files, or else --live or --no-face.")
    if live and not (yes or sys.stdin.isatty()):
        raise click.UsageError("With no terminal to confirm the scans on, --live needs --yes.")
    mode = EnrolMode.ADD if add else EnrolMode.REPLACE if replace else EnrolMode.NEW

    with operator(config, as_json, paths) as daemon:
        scans, units = _read(paths, unit, daemon, as_json)
        order = Enrol(
            name,
            tuple(scan.unit for scan in scans),
            consent,
            terms,
            mode,
            lookalike,
            changed_face=changed_face,
            namesake=namesake,
        )
        if mode is not EnrolMode.NEW:  # so that any question is answered about this person, as they are now
            (person,) = daemon.people(name)
            order = replaced(order, id=person.id, revision=person.revision)
        elif terms.groups is UNSET and sys.stdin.isatty():
            _confirm_default_group(daemon, name, yes)
        if live:
            daemon.enrol_with(replaced(order, dry_run=True, planned_scans=count))
            capture = CaptureScans(count, timeout_s, not lookalike, order.id)
            order = replaced(order, surfaces=_capture(daemon, capture, config.sockets.events))
            confirm(f"Save these as the face of {name}?", yes)
        enrolled = _enrol(daemon, order, scans, may_ask=sys.stdin.isatty())
    person = enrolled.person
    record = {**asdict(person), "units": units, "resembles": enrolled.resembles}
    read_in = f" (read in {', '.join(dict.fromkeys(units))})" if units else ""
    line = f"Enrolled{read_in}: {describe(person, config)}"
    show(record, line, as_json=as_json)
    if enrolled.resembles and not person.needs_badge:
        warn(f"Warning: {person.name} closely resembles {', '.join(enrolled.resembles)}. Give them badges.")


def _confirm_default_group(daemon: Operator, name: str, yes: bool) -> None:
    """Where a site has narrower groups, a missing `--group` may well be a slip."""
    groups = daemon.timetable().groups
    if DEFAULT_GROUP in groups and (others := ", ".join(sorted(groups.keys() - {DEFAULT_GROUP}))):
        confirm(f"With no --group, {name} joins {DEFAULT_GROUP}, and none of: {others}. Go on?", yes)


def _enrol(daemon: Operator, order: Enrol, scans: list[RawScan], *, may_ask: bool) -> Enrolled:
    try:
        return daemon.enrol_with(order, scans)
    except Refusal as refusal:
        if not (may_ask and refusal.reason is Reason.CHANGED_FACE):
            raise
    question = f"These scans do not match the old ones of {order.name}. Have you checked that it is them?"
    click.confirm(question, abort=True, err=True)
    return daemon.enrol_with(replaced(order, changed_face=True), scans)


def _read(
    paths: tuple[Path, ...], unit: Unit | None, daemon: Operator, as_json: bool
) -> tuple[list[RawScan], list[Unit]]:
    from appliance.protocol.arrays import pack_scan
    from appliance.scan_files import load_scan

    scans, units = [], []
    for path in paths:
        try:
            scan, file_unit = load_scan(path, unit, daemon)
        except ScanError as error:
            fault = {"scan": click.format_filename(path), "reason": Reason.BAD_SCAN, "message": str(error)}
            show(fault, f"unreadable: {error}", as_json=as_json)
        else:
            scans.append(pack_scan(scan))
            units.append(file_unit)
    if len(scans) < len(paths):
        raise SystemExit(Exit.WRONG_CALL)
    return scans, units


def _capture(daemon: Operator, order: CaptureScans, events: Path) -> tuple[bytes, ...]:
    """Shows each scan that was taken, and returns their surfaces."""
    from appliance.pictures.preview import preview_text

    meanwhile = "Others can still enter." if order.skip_enrolled else "The first to step up is taken."
    warn(f"Taking {order.count} within {order.timeout_s:g} s. Have them face the scanner. {meanwhile}")
    with ThreadPoolExecutor() as pool:
        capture = pool.submit(daemon.capture_with, order)
        try:
            _show_progress(events, capture.done)
            taken = capture.result()
        except KeyboardInterrupt:
            daemon.capture_with(CaptureScans(0))
            raise
    for number, portrait in enumerate(taken.portraits, 1):
        if sys.stderr.isatty():
            warn(preview_text(portrait.surface))
        warn(f"Scan {number}: {portrait.skin:.0%} of the face, noise {portrait.noise_mm:.2f} mm")
    if taken.missing:
        came = order.count - taken.missing
        warn(f"Warning: only {came} of the {order.count} scans came. More can be taken with --live --add.")
    elif len(taken.portraits) < order.count:
        warn(f"A turn of the head counts as {SCANS_IN_A_TURN} scans.")
    return tuple(portrait.surface for portrait in taken.portraits)


def _show_progress(events: Path, is_done: Callable[[], bool]) -> None:
    """Print a line for each 10% of the capture."""
    shown = 0
    with suppress(Unreachable), notices(events) as stream:
        while not is_done():
            notice = stream.next_within(0.05)
            if not (isinstance(notice, Guidance) and notice.captured is not None and notice.captured < 1):
                continue
            if (tenths := int(10 * notice.captured)) != shown:
                shown = tenths
                turning = " They are asked to turn their head slowly." * (notice.hint is Hint.TURN_HEAD)
                warn(f"{notice.captured:.0%} done.{turning}")
