"""Who gets in with a stereo depth camera, beside the yardstick's baseline for fusing its frames."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from appliance.access.entry.attempt import DEFAULT_RISK
from appliance.evaluation.dataset import Dataset, read_dataset
from appliance.evaluation.trials import compared
from appliance.recognition.face.pose import moved
from appliance.recognition.recogniser import Recogniser
from appliance.scan_files import scan_in
from tools.benchmarks.bench import ICT, MAKEHUMAN, POOL, Bench
from tools.benchmarks.doors import STRANGER_TITLES, run_doors
from tools.benchmarks.tables import head, percent, row
from tools.benchmarks.yardstick import CAMERAS

GALLERY, ENROLLED = 40, 120
OTHER_POOL = 600  # of the second population, since its recordings are slow to make
SIZES = (1, 5, GALLERY, 166)
KINDS = ("neutral", "expression", "glasses")
REAL_ROUNDS = 4  # of the yardstick's, each with an enrolment and four approaches


def cameras(bench: Bench) -> None:
    wide, narrow = (
        bench.people("wide", ICT, ENROLLED, POOL),
        bench.people("narrow", MAKEHUMAN, ENROLLED, OTHER_POOL),
    )
    at_a_rig = bench.people("door", ICT, ENROLLED, ENROLLED).enrolment
    shipped, left_out = bench.parameters(without_makehuman=False), bench.parameters(without_makehuman=True)
    head("Set", "Gallery", "Neutral", "Expression", "Glasses", *STRANGER_TITLES)
    for title, dataset, parameters, sizes in (
        ("`wide`", wide, shipped, SIZES),
        ("`wide`, fused by the baseline", _by_the_baseline(bench, wide), shipped, (GALLERY,)),
        ("`wide`, enrolled on `door` scans", replace(wide, enrolment=at_a_rig), shipped, (GALLERY,)),
        ("`wide`, left out", bench.people("wide", MAKEHUMAN, ENROLLED, OTHER_POOL), left_out, SIZES),
        ("`narrow`", narrow, shipped, SIZES),
        ("`narrow`, fused by the baseline", _by_the_baseline(bench, narrow), shipped, (GALLERY,)),
        ("`narrow`, left out", narrow, left_out, SIZES),
    ):
        for outcome in run_doors(dataset, parameters, sizes):
            row(
                title,
                outcome.size,
                *(percent(outcome.admitted[kind]) for kind in KINDS),
                *outcome.stranger_cells,
            )


def real_cameras(bench: Bench) -> None:
    head("Recordings", "As themselves", "Least margin", "As another", "Greatest margin")
    for camera in CAMERAS:
        _real_row(
            f"Three heads, through `{camera}`", [_real_heads(bench, camera, n) for n in range(REAL_ROUNDS)]
        )
    _real_row("Each half of a real camera's sweep, enrolled on the other", _halves(bench))


def _real_row(title: str, datasets: list[Dataset]) -> None:
    """Each person has a door to themselves, where no census helps. A margin is a score less its threshold."""
    own, others = [], []
    for dataset in datasets:
        doors = {name: Recogniser() for name in dataset.enrolment}
        for name, (path,) in dataset.enrolment.items():
            doors[name].put(0, [doors[name].describe_for_enrolment(scan_in(None, path)).features.tobytes()])
        for owner, path in dataset.probes:
            probes = compared(path, doors[owner], lambda path: scan_in(None, path))
            for name, door in doors.items():
                margins = (door.verify(each, 0, DEFAULT_RISK).nearest.margin for each in probes)
                (own if name == owner else others).append(max(margins))
    passed = [f"{sum(margin >= 0 for margin in margins)} of {len(margins)}" for margins in (own, others)]
    row(title, passed[0], f"{min(own):+.0f}", *((passed[1], f"{max(others):+.0f}") if others else ("", "")))


def _by_the_baseline(bench: Bench, recordings: Dataset) -> Dataset:
    """Only those who have probes, since the baseline is slow."""
    if not (folder := bench.work / f"fused-{recordings.folder.name}").exists():
        shutil.rmtree(links := bench.work / ".links", ignore_errors=True)
        links.mkdir()
        for name in {owner for owner, _ in recordings.probes}:
            (links / name).symlink_to((recordings.folder / name).absolute())
        bench.run("fuse_peer.py", links, unfinished := bench.work / f".{folder.name}")
        unfinished.rename(folder)
    return read_dataset(folder)


def _real_heads(bench: Bench, camera: str, seed: int) -> Dataset:
    if not (folder := bench.work / f"real-{camera}-{seed}").exists():
        meshes = [_levelled(path, bench.work) for path in sorted(bench.data.glob("real/[abc]/*"))]
        unfinished = bench.work / f".{folder.name}"
        bench.run("make_approaches.py", camera, unfinished, "--seed", seed, "--meshes", *meshes)
        unfinished.rename(folder)
    return read_dataset(folder)


def _levelled(path: Path, work: Path) -> Path:
    scan = scan_in(None, path)
    vertices = moved(scan.vertices, Recogniser().describe(scan).face.pose)
    trimesh.Trimesh(vertices, np.array(scan.faces), process=False).export(
        levelled := work / f"{path.parent.name}.ply"
    )
    return levelled


def _halves(bench: Bench) -> list[Dataset]:
    sweep, halves = bench.data / "real/d-sweep", [bench.work / f"sweep-{n}" for n in (0, 1)]
    frames = sorted(sweep.glob("depth/*.png"))
    for half, some in zip(halves, (frames[: len(frames) // 2], frames[len(frames) // 2 :]), strict=True):
        (half / "depth").mkdir(parents=True, exist_ok=True)
        for path in (sweep / "intrinsic.json", *some):
            shutil.copyfile(path, half / path.relative_to(sweep))
    return [Dataset(bench.work, {"d": [first]}, [("d", second)]) for first, second in (halves, halves[::-1])]
