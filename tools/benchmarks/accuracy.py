"""Every error rate in the manual, beside the Open3D peer's, as Markdown tables.

    python -m tools.benchmarks.accuracy SHARED WORK

SHARED holds the yardstick in bench/ and the face models and real scans in data/. WORK keeps what is slow to
make, for the next run: about 35 GB of scans, the peer's results, and parameters trained without MakeHuman.
Needs the open3d extra, and opencv-python-headless for the cameras.
"""

from itertools import combinations
from pathlib import Path

import click

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.evaluation.trials import Method
from appliance.recognition import learned
from appliance.recognition.recogniser import Recogniser
from appliance.scan_files import scan_in
from tools.benchmarks.bench import ICT, MAKEHUMAN, SETS, Bench
from tools.benchmarks.cameras import cameras, real_cameras
from tools.benchmarks.doors import STRANGER_TITLES, run_doors
from tools.benchmarks.drift import drift
from tools.benchmarks.large import large
from tools.benchmarks.tables import head, percent, row

SIZES = (1, 5, 30, 166)


def pairs(bench: Bench) -> None:
    head("Set", "Genuine / impostor pairs", "Peer: EER / rejected", "EER", "Rejected", "Neutral: EER")
    for name in SETS:
        ours, peer = bench.evaluate(name, Method.FUSED, 1), bench.peer(name)["expression"]
        moved = ours["expression"]
        row(
            f"`{name}`",
            f"{moved.genuine_pairs:,} / {moved.impostor_pairs:,}",
            f"{peer['eer']:.1%} / {peer['fnmr_at_fmr_1e-3']:.0%}",
            *map(percent, (moved.eer, moved.rejected_at_fmr[1e-3], ours["neutral"].eer)),
        )


def papers(bench: Bench) -> None:
    head(
        "Matcher",
        "Enrolment scans",
        "Neutral: EER",
        "Neutral: rank 1",
        "Expression: EER",
        "Expression: rank 1",
        "All: rank 1",
    )
    for method, enrol_scans in ((Method.SFC, 1), (Method.SIGNATURE, 3), (Method.REGIONS, 1)):
        ours = bench.evaluate("studio", method, enrol_scans)
        rates = [rate for kind in ("neutral", "expression") for rate in (ours[kind].eer, ours[kind].rank_1)]
        row(
            f"`{method}`",
            enrol_scans,
            *(f"{rate.value:.2%}" for rate in (*rates, ours["all"].rank_1) if rate),
        )


def doors(bench: Bench) -> None:
    head("Set", "Gallery", "Neutral, admitted", "Expression, admitted", *STRANGER_TITLES)
    for name in SETS:
        for outcome in run_doors(bench.pool(name), bench.parameters(name == "makehuman"), SIZES):
            admitted = (percent(outcome.admitted[kind]) for kind in ("neutral", "expression"))
            row(f"`{name}`", outcome.size, *admitted, *outcome.stranger_cells)


def unseen(bench: Bench) -> None:
    head("Expressions of", "Matchers that learned them", "Admitted", "Neutral, admitted", *STRANGER_TITLES)
    for model in (ICT, MAKEHUMAN):
        dataset = bench.people("door", model, SIZES[-1], SIZES[-1], strong=True)
        for has_learned in (False, True):
            parameters = learned.shipped() if has_learned else bench.without_expressions_of(model)
            (outcome,) = run_doors(dataset, parameters, SIZES[-1:])
            admitted = (percent(outcome.admitted[kind]) for kind in ("expression", "neutral"))
            row(model.partition("-")[0], "yes" if has_learned else "no", *admitted, *outcome.stranger_cells)


def real(bench: Bench) -> None:
    recogniser = Recogniser()
    paths = [*sorted(bench.data.glob("real/[a-d]/*")), *sorted(bench.data.glob("average-faces/*"))]
    probes = {path: recogniser.describe(scan_in(None, path)) for path in paths}
    groups: dict[str, list[float]] = {}
    for a, b in combinations(paths, 2):
        if a.parent.name != "average-faces":
            other = (
                "an average face"
                if b.parent.name == "average-faces"
                else "themselves"
                if a.parent == b.parent
                else "another"
            )
            groups.setdefault(f"A real person and {other}", []).append(
                recogniser.either_way(probes[a], probes[b])
            )
    frames = {n: probes[bench.data / f"real/d/frame-0{n}.ply"] for n in (45, 50, 55, 65)}
    enrolled = [frames[n].features.tobytes() for n in (45, 55, 65)]
    groups["One depth-camera frame and an enrolment from three others"] = [
        recogniser.score(frames[50], enrolled)
    ]
    threshold = recogniser.matcher.calibration.threshold(DEFAULT_RISK, 1)
    head("Scans", "Pairs", "Scores", f"Matches (threshold {threshold:.0f})")
    for title, scores in groups.items():
        row(
            title,
            len(scores),
            f"{min(scores):.0f} to {max(scores):.0f}",
            sum(score >= threshold for score in scores),
        )


TABLES = {
    table.__name__: table
    for table in (cameras, real_cameras, pairs, papers, doors, large, unseen, real, drift)
}


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(TABLES)), multiple=True, help="Print just this table.")
def main(shared: Path, work: Path, only: tuple[str, ...]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for name in only or TABLES:
        TABLES[name](Bench(shared, work))


if __name__ == "__main__":
    main()
