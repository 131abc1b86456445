"""`facelatch present`."""

from dataclasses import dataclass
from pathlib import Path

import click

from appliance.cli.kiosk import describe
from appliance.cli.output import Exit, json_option, show
from appliance.cli.refusals import exit_if_refused
from appliance.cli.scans import scans_argument, units_option
from appliance.cli.site import config_path_option, pairing_option, usable_config
from appliance.cli.terms import pin_option
from appliance.cli.text import text
from appliance.protocol.arrays import pack_scan
from appliance.protocol.connection import Pairing
from appliance.protocol.messages import Decision
from appliance.protocol.scanner import Scanner
from appliance.reasons import Reason, Refusal
from appliance.scan.arrays import Scan
from appliance.scan.limits import ScanError
from appliance.scan.recordings import is_recording
from appliance.scan.units import Unit
from appliance.scan_files import load_approaches, load_scan


@dataclass(frozen=True)
class _Result:
    """The result of presenting one scan."""

    scan: str
    reason: Reason
    message: str
    granted: bool = False
    person: str | None = None
    units: Unit | None = None
    round_trip_ms: float | None = None


@click.command()
@scans_argument
@click.option("--badge", type=text, metavar="B", help="Compare only with this badge's holder.")
@pin_option("--pin", "The PIN that goes with the face. Without a value, it is asked for.")
@units_option
@config_path_option
@pairing_option
@json_option
def present(
    paths: tuple[Path, ...],
    badge: str | None,
    pin: str | None,
    unit: Unit | None,
    path: Path,
    pairing: Pairing | None,
    as_json: bool,
) -> None:
    """Send each file to the door as a scanner would, as an attempt of its own. A grant unlocks it."""
    scanner = Scanner(pairing or usable_config(path).sockets.scanner)
    with exit_if_refused(as_json=as_json):
        statuses = [_present_file(scanner, each, badge, pin, unit, as_json) for each in paths]
    raise SystemExit(max(statuses))


def _present_file(
    scanner: Scanner, path: Path, badge: str | None, pin: str | None, unit: Unit | None, as_json: bool
) -> Exit:
    name = click.format_filename(path)
    try:
        if is_recording(path):
            attempts, unit = load_approaches(path), Unit.MM
        else:
            scan, unit = load_scan(path, unit)
            attempts = [[scan]]
    except ScanError as error:
        show(_Result(name, Reason.BAD_SCAN, str(error)), f"unreadable: {error}", as_json=as_json)
        return Exit.WRONG_CALL
    except Refusal as refusal:
        result = _Result(name, refusal.reason, str(refusal), units=Unit.MM)
        show(result, f"{name}: nothing to send, {refusal.reason}: {refusal}", as_json=as_json)
        return Exit.REFUSED

    status = Exit.DONE
    for scans in attempts:
        begun_s = scanner.clock()
        decision = _attempt(scanner, scans, badge, pin)
        round_trip_ms = round((scanner.clock() - begun_s) * 1000, 1)
        result = _Result(
            name, decision.reason, decision.message, decision.granted, decision.person, unit, round_trip_ms
        )
        show(
            result, f"{name}: {describe(decision)} (read in {unit}, {round_trip_ms:.0f} ms)", as_json=as_json
        )
        status = status if decision.granted else Exit.REFUSED
    return status


def _attempt(scanner: Scanner, scans: list[Scan], badge: str | None, pin: str | None) -> Decision:
    """Send one person's scans until the attempt is over."""
    captured_s = scanner.clock()
    with scanner.attempt(badge, pin) as attempt:
        for scan in scans:
            attempt.send(pack_scan(scan), captured_s, last=scan is scans[-1])
            if (decision := attempt.decision()).over:
                break
            captured_s = scanner.clock()
    return decision
