"""`facelatch roster`. The geometry is imported late, so that the shell completes its options at once."""

import csv
import io
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from appliance.access.identity import MAX_NAME_LENGTH, name_key
from appliance.cli.confirmation import warn_of_unconfirmed
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.refusals import operator
from appliance.cli.scans import units_option
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import failing_to
from appliance.protocol.operator import Operator
from appliance.roster.columns import COLUMNS, Columns, heading_key
from appliance.roster.enrolling import Enroller
from appliance.roster.results import Result, RowOutcome, summary
from appliance.roster.rows import Row
from appliance.roster.scans import find_scans
from appliance.roster.sync import Sync, SyncOptions
from appliance.scan.units import Unit
from appliance.spreadsheet_cells import as_cell
from appliance.system.files import write_whole


def _mapping(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    mapped = {}
    for pair in pairs:
        ours, equals, theirs = pair.partition("=")
        if not equals or heading_key(ours) not in COLUMNS or heading_key(ours) in mapped:
            raise click.BadParameter(f"Write it like until='End date', once for any of {', '.join(COLUMNS)}.")
        mapped[heading_key(ours)] = theirs.strip()
    return mapped


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sync", is_flag=True, help="Make the people whom the roster manages agree with it, by `id`.")
@click.option("--adopt", is_flag=True, help="With --sync: take over enrolled people whom a row names.")
@click.option("--yes", is_flag=True, help="With --sync: apply it even if it is old, or shuts out many.")
@click.option(
    "--column",
    "mapped",
    metavar="COLUMN=HEADING",
    type=text,
    multiple=True,
    callback=_mapping,
    help="The file's own heading for a column. May be repeated.",
)
@click.option(
    "--ignore", "ignored", metavar="HEADING", type=text, multiple=True, help="Do not read this column."
)
@click.option("--ignore-others", is_flag=True, help="Do not read any column that is not known or mapped.")
@click.option(
    "--only", metavar="HEADING=VALUE", type=text, multiple=True, help="Read only rows that have this."
)
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="The order of a date such as 01/02/2027.")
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
    folder: Path | None,
    sync: bool,
    adopt: bool,
    yes: bool,
    mapped: dict[str, str],
    ignored: tuple[str, ...],
    ignore_others: bool,
    only: tuple[str, ...],
    dates: str | None,
    dry_run: bool,
    report: Path | None,
    consent: str | None,
    unit: Unit | None,
    config: Config,
    as_json: bool,
) -> None:
    """Enrol the people in a CSV or .xlsx FILE, from their scans in FOLDER. Only --sync changes anyone."""
    from appliance.roster.sheet import read_roster
    from appliance.roster.table import RosterFile

    if not sync and (adopt or not folder):
        raise click.UsageError("Without --sync, give the FOLDER of scans, and no --adopt.")
    if (
        report
        and report.exists()
        and (report.suffix.lower() != ".csv" or (path.exists() and report.samefile(path)))
    ):
        raise click.UsageError(f"The report would replace {report}. Name another file.")
    with failing_to("read the roster"), path.open("rb") as opened:
        dated = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        file = RosterFile.read(click.format_filename(path), opened)
    columns = Columns(mapped, ignored, ignore_others, [pair.partition("=")[::2] for pair in only], dates)
    rows = read_roster(file, columns, by_id=sync)
    if consent and "consent" not in (*rows[0].columns, *mapped) and (ignored or ignore_others):
        raise click.UsageError(
            "An ignored column may say no. Give --column consent=HEADING, or --column consent="
        )

    options, doubt = SyncOptions(dated, adopt, folder, consent, unit), None
    with operator(config, as_json) as daemon, failing_to("read the scans"):
        if not sync:
            coming = _enrol(daemon, rows, config, options, dry_run)
        else:
            run = Sync(daemon, rows, config.site.time_zone, options)
            doubt = None if yes or (run.doubt and not dry_run and _confirmed(run.doubt)) else run.doubt
            coming = run.run(dry_run=dry_run or bool(doubt))
            coming = map(_held, coming) if doubt and not dry_run else coming
        results = _show(coming, None if sync else len(rows), report, as_json)
        if sync and not (dry_run or doubt):
            warn_of_unconfirmed(daemon)
    warn(f"{summary(results)}.{' Nothing was changed.' * bool(dry_run or doubt)}")
    if doubt:
        warn(f"{doubt} If the file is right, confirm it with --yes.")
    is_refused = doubt or any(result.outcome is RowOutcome.REFUSED for result in results)
    raise SystemExit(Exit.REFUSED if is_refused else Exit.DONE)


def _enrol(
    daemon: Operator, rows: Sequence[Row], config: Config, options: SyncOptions, dry_run: bool
) -> Iterator[Result]:
    from appliance.scan.files import SUFFIXES

    assert options.folder
    find_scans(rows, options.folder, SUFFIXES)
    former, enrolled = daemon.former_names(row.name[:MAX_NAME_LENGTH] for row in rows), defaultdict(list)
    for person in daemon.people():
        enrolled[name_key(person.name)].append(person)
    zone = config.site.time_zone
    enroller = Enroller(
        daemon, enrolled, daemon.timetable(), former, zone, options.consent, options.unit, dry_run
    )
    return (Result(row.number, row.name, *enroller.handle(row)) for row in rows)


def _confirmed(doubt: str) -> bool:
    return sys.stdin.isatty() and click.confirm(f"{doubt} Apply it?", err=True)


def _held(result: Result) -> Result:
    return replace(result, outcome=RowOutcome.HELD) if result.outcome is RowOutcome.READY else result


def _show(coming: Iterable[Result], total: int | None, report: Path | None, as_json: bool) -> list[Result]:
    """Print each result as it comes. The report is written even if the run is interrupted."""
    results: list[Result] = []
    _write_report(report, results)  # find out now if it cannot be written
    try:
        for result in coming:
            results.append(result)
            place = ", ".join(
                filter(None, (f"row {result.row}" if result.row else None, result.id and f"id {result.id}"))
            )
            progress = f"[{len(results)}/{total}] " if total else ""
            if as_json or result.message:
                show(
                    result,
                    f"{progress}{place}, {result.name!r}: {result.outcome}. {result.message}",
                    as_json=as_json,
                )
    finally:
        _write_report(report, results)
    return results


def _write_report(path: Path | None, results: Sequence[Result]) -> None:
    if path:
        writer = csv.writer(table := io.StringIO())
        writer.writerow(("row", "name", "outcome", "message", "id"))
        for each in results:
            writer.writerow(
                (each.row, as_cell(each.name), each.outcome, *map(as_cell, (each.message, each.id or "")))
            )
        with failing_to(f"write {path}"):
            write_whole(path, table.getvalue().encode("utf-8-sig"))
