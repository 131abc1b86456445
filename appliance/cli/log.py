"""`facelatch log`."""

import codecs
import csv
import sqlite3
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import tzinfo
from functools import partial
from pathlib import Path

import click

from appliance.access.records import Event, EventFilter
from appliance.cli.files import OutputFile
from appliance.cli.output import Exit, json_option, show, show_all
from appliance.cli.refusals import operator
from appliance.cli.site import config_option
from appliance.cli.text import text
from appliance.config.schema import Config
from appliance.errors import failing_to
from appliance.spreadsheet_cells import as_cell
from appliance.system.files import whole_file


@click.command()
@click.option("--last", metavar="N", type=click.IntRange(0, 2**62), help="Only the newest N events.")
@click.option(
    "--person", type=text, metavar="NAME", help="Only this person's events. Their number serves too."
)
@click.option("--since", type=text, metavar="TIME", help="From this date or time, or today or yesterday.")
@click.option("--until", type=text, metavar="TIME", help="Up to this time. A date is included.")
@click.option(
    "--outcome", "outcomes", type=text, multiple=True, help="A kind of event, a reason or an alarm."
)
@click.option("--door", type=text, metavar="NAME", help="In a site: only this door's events.")
@click.option("--follow", is_flag=True, help="Go on showing events as they come. It starts with the last 10.")
@click.option(
    "--csv",
    "csv_path",
    metavar="FILE",
    type=OutputFile(".csv", allow_dash=True),
    help="Write them to a spreadsheet's file.",
)
@click.option("--verify", is_flag=True, help="Check the whole log for an edit, a gap or a cut.")
@config_option
@json_option
def log(
    last: int | None,
    person: str | None,
    since: str | None,
    until: str | None,
    outcomes: tuple[str, ...],
    door: str | None,
    follow: bool,
    csv_path: Path | None,
    verify: bool,
    config: Config,
    as_json: bool,
) -> None:
    """Show the event log, oldest first."""
    if verify + follow + bool(csv_path) > 1:
        raise click.UsageError("Give only one of --verify, --follow and --csv.")
    if verify:
        raise SystemExit(_verify(config, as_json))
    zone, only = config.site.time_zone, EventFilter(person, since, until, outcomes, door)
    with operator(config, as_json) as daemon:
        events = daemon.log(10 if follow and last is None and not since else last, only, follow)
        if csv_path:
            _write_csv(events, csv_path, zone)
        else:
            show_all(events, partial(_describe, zone), as_json=as_json, at_once=follow)


def _verify(config: Config, as_json: bool) -> Exit:
    """Verify from the files, so that it works with the daemon down, and a long log never slows the door."""
    from appliance.store.database import read_store

    with failing_to("read the log"):
        try:
            with read_store(config) as store:
                count, problems = store.log.verify()
        except sqlite3.DatabaseError as error:
            count, problems = 0, [str(error)]
    shown = problems if len(problems) <= 20 else [*problems[:20], f"and {len(problems) - 20:,} more"]
    line = "\n".join(shown) or f"The log is whole: {count:,} events."
    show({"whole": not problems, "events": count, "problems": shown}, line, as_json=as_json)
    return Exit.REFUSED if problems else Exit.DONE


def _write_csv(events: Iterable[Event], path: Path, zone: tzinfo | None) -> None:
    """Write CSV with a byte-order mark, without which spreadsheets garble accents."""
    opened = nullcontext(sys.stdout.buffer) if str(path) == "-" else whole_file(path)
    with failing_to(f"write {path}"), opened as file:
        rows = csv.writer(codecs.getwriter("utf-8-sig")(file))
        rows.writerow(
            ("id", "time", "event", "person", "person_id", "reason", "score", "detail", "by", "door")
        )
        for e in events:
            time = e.time.astimezone(zone).isoformat(" ", "seconds")
            person, detail, by = map(as_cell, (e.person or "", e.detail, e.by))
            rows.writerow(
                (
                    e.id,
                    time,
                    e.event,
                    person,
                    e.person_id,
                    e.reason,
                    e.score,
                    detail,
                    by,
                    as_cell(e.door or ""),
                )
            )


def _describe(zone: tzinfo | None, event: Event) -> str:
    who = event.person or (f"(removed person {event.person_id})" if event.person_id else None)
    why = None if event.reason == event.event.value else event.reason
    time = event.time.astimezone(zone).isoformat(" ", "seconds")
    words = (time, event.door, event.event.ljust(14), who, why, event.detail, event.by and f"({event.by})")
    return "  ".join(filter(None, words)).rstrip()
