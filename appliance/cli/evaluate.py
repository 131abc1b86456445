"""`facelatch evaluate`."""

from __future__ import annotations

import csv
import multiprocessing
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from multiprocessing.sharedctypes import SynchronizedArray
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.progress import track
from rich.table import Table

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.cli.files import OutputFile
from appliance.cli.output import Exit, json_option, show, warn
from appliance.cli.scans import units_option
from appliance.errors import failing_to
from appliance.evaluation import plots
from appliance.evaluation.dataset import Dataset, read_dataset
from appliance.evaluation.rates import Rate
from appliance.evaluation.summary import Summary, kinds_of, summarise
from appliance.evaluation.trials import PROFILES, Method, Trials, run_trials
from appliance.reasons import Reason
from appliance.recognition.compiled import Floats, Ints, Mask
from appliance.recognition.recogniser import Recogniser
from appliance.scan.arrays import Scan
from appliance.scan.recordings import is_recording
from appliance.scan.units import Unit
from appliance.scan_files import load_scan
from appliance.spreadsheet_cells import as_cell


def _output(ctx: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """Check that the file can be written now, and not after an hour's work."""
    if path and not ctx.resilient_parsing and not os.path.lexists(path):
        with failing_to(f"write {click.format_filename(path)}"):
            path.touch()
            path.unlink()
    return path


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--method",
    type=click.Choice(Method, case_sensitive=False),
    default=Method.FUSED,
    help="Score with one matcher alone. The default, fused, is the door's.",
)
@click.option(
    "--enrol-scans", type=click.IntRange(1), metavar="K", help="Enrol each person from their first K only."
)
@click.option(
    "--scores",
    "csv_path",
    type=OutputFile(".csv"),
    callback=_output,
    metavar="CSV",
    help="Write every pair's score.",
)
@click.option("--png", type=OutputFile(".png"), callback=_output, help="Draw the DET and CMC plots.")
@units_option
@json_option
def evaluate(
    folder: Path,
    method: Method,
    enrol_scans: int | None,
    csv_path: Path | None,
    png: Path | None,
    unit: Unit | None,
    as_json: bool,
) -> None:
    """Measure error rates on DIR/<person>/<scan>. Files named enrol* enrol; the rest are probes."""
    dataset = read_dataset(folder, enrol_scans)
    for suffix, example in {path.suffix: path for path in reversed(dataset.passed_over)}.items():
        count = sum(path.suffix == suffix for path in dataset.passed_over)
        warn(f"Passed over, as not DIR/<person>/<scan>: {count} like {click.format_filename(example)}")
    read_in = multiprocessing.get_context("spawn").Array("i", len(Unit))
    trials = run_trials(dataset, Recogniser(), partial(_load, unit, read_in), method, DEFAULT_RISK, progress)
    kinds = kinds_of(dataset)
    summaries = {kind: summarise(dataset, trials, chosen) for kind, chosen in kinds.items()}
    overall = summarise(dataset, trials)

    problems = trials.enrolment_problems + trials.probe_problems
    for problem in problems:
        name = click.format_filename(problem.scan)
        warn(f"{name}: {problem.reason}: {problem.message.removeprefix(f'{name}: ')}")
    record = {
        "method": method,
        "people": len(dataset.enrolment),
        "strangers": len({owner for owner, _ in dataset.probes} - dataset.enrolment.keys()),
        "units": {each: count for each, count in zip(Unit, read_in[:], strict=True) if count},
        "failed_enrolments": [click.format_filename(name) for name in trials.failed_enrolments],
        "refusals": Counter(problem.reason for problem in problems),
        **asdict(overall),
        "kinds": {click.format_filename(kind): summary for kind, summary in summaries.items()},
    }
    show(record, _table(record, {"all probes": overall} | record["kinds"]), as_json=as_json)

    if csv_path:
        with failing_to(f"write {click.format_filename(csv_path)}"):
            _write_scores(dataset, trials, csv_path)
    if png:
        title = f"Method: {method}. People: {len(dataset.enrolment):,}. Probes: {overall.probes:,}."
        with failing_to(f"write {click.format_filename(png)}"):
            plots.draw(_curves(trials, method, kinds), title).savefig(png, format="png")
    raise SystemExit(Exit.WRONG_CALL if any(p.reason is Reason.BAD_SCAN for p in problems) else Exit.DONE)


def progress(results: Iterator[Any], total: int, title: str) -> Iterable[Any]:
    return track(results, title, total, console=Console(stderr=True))


def _load(unit: Unit | None, read_in: SynchronizedArray[int], path: Path) -> Scan:
    """`read_in` counts the mesh files in each unit, over all processes."""
    scan, unit = load_scan(path, unit)
    with read_in.get_lock():
        read_in[list(Unit).index(unit)] += not is_recording(path)
    return scan


def _curves(trials: Trials, method: Method, kinds: dict[str, Mask]) -> dict[str, tuple[Floats, Ints]]:
    if method is Method.SFC:
        names = ["combination", *(f"{name} profile" for name in PROFILES)]
        return {name: (scores, trials.owners) for name, scores in zip(names, trials.scores, strict=True)}
    return {"all probes": (trials.scores[0], trials.owners)} | {
        click.format_filename(kind): (trials.scores[0][chosen], trials.owners[chosen])
        for kind, chosen in kinds.items()
    }


def _write_scores(dataset: Dataset, trials: Trials, path: Path) -> None:
    people = [as_cell(name) for name in dataset.enrolment]
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(["probe", "person", "score", "accepted"])
        for (_, scan), scores, accepted in zip(
            dataset.probes, trials.scores[0], trials.accepted, strict=True
        ):
            probe = as_cell(scan.relative_to(dataset.folder).as_posix())
            cells = np.where(np.isinf(scores), "", scores.astype(str)).tolist()  # rounding would make ties
            writer.writerows(
                zip([probe] * len(people), people, cells, accepted.astype(int).tolist(), strict=True)
            )


def _table(record: dict[str, Any], columns: dict[str, Summary]) -> str:
    table = Table("", *map(escape, columns), box=None)
    summaries = columns.values()
    table.add_row("Probes", *(f"{s.probes:,}" for s in summaries))
    table.add_row("Genuine pairs", *(f"{s.genuine_pairs:,}" for s in summaries))
    table.add_row("Impostor pairs", *(f"{s.impostor_pairs:,}" for s in summaries))
    table.add_row("Failed to acquire", *(_percent(s.failed_to_acquire) for s in summaries))
    table.add_row("Equal error rate", *(_percent(s.eer) for s in summaries))
    for rate in record["rejected_at_fmr"]:
        table.add_row(
            f"Rejected at {100 * rate:g}% false matches",
            *(_percent(s.rejected_at_fmr.get(rate)) for s in summaries),
        )
    table.add_row("Rank 1", *(_percent(s.rank_1) for s in summaries))
    table.add_row("Door: enrolled, admitted", *(_percent(s.admitted) for s in summaries))
    table.add_row("Door: taken for another", *(_percent(s.mistaken) for s in summaries))
    table.add_row("Door: strangers admitted", *(_percent(s.strangers_admitted) for s in summaries))
    console = Console(emoji=False)
    console.width = max(console.width, 32 + 16 * len(columns))  # a cell may wrap, but no figure is cut
    with console.capture() as drawn:
        console.print(table)
    failed = ", ".join(record["failed_enrolments"]) or "nobody"
    return (
        f"Method: {record['method']}. People: {record['people']}. Strangers: {record['strangers']}. "
        f"Failed to enrol: {failed}.\n"
        f"Scan files read: {_counts(record['units'], 'in ')}. Refused: {_counts(record['refusals'])}.\n\n"
        f"{drawn.get()}\nIn brackets: 95% bounds, by person. The door is at its default setting."
    )


def _counts(counts: dict[str, int], joint: str = "") -> str:
    return ", ".join(f"{count:,} {joint}{name}" for name, count in counts.items()) or "none"


def _percent(rate: Rate | None) -> str:
    return f"{rate.value:.2%} ({100 * rate.low:.2f}-{100 * rate.high:.2f})" if rate else "-"
