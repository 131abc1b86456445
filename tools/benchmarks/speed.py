"""Every figure on the manual's speed page, beside the Open3D peer's, all on one core.

    python -m tools.benchmarks.speed SHARED WORK

SHARED and WORK are as for the accuracy benchmark. A decision is timed from the client's send, through the
real daemon and the log's commit, to the first byte at a simulated relay board. Needs the open3d extra.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import click
import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide

from appliance.access.records import EventKind
from appliance.protocol.arrays import pack, pack_scan, unpack
from appliance.recognition.face.find import find_face
from appliance.recognition.match.search import search
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import Capture
from appliance.scan.arrays import Scan
from appliance.scan.units import Unit
from appliance.scan_files import scan_in
from appliance.sim.site import SimulatedSite
from appliance.store.database import open_store
from tools.benchmarks.bench import ICT, Bench
from tools.benchmarks.crowd import crowd, enrol_all
from tools.trials.rig import memory_mb, processes

PEOPLE, MANY = 10_000, 50_000
VISITORS = 100  # scanned people among them, with two calm probes each
STAGES = (
    "Checking the arrays",
    "Finding the face, its plane and its nose",
    "Profiles, signatures and regions",
    "Search and fusion",
)
Probes = list[tuple[str, Scan]]
_load = partial(scan_in, Unit.MM)


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--scans", default=20_000, help="How many are sent to show that memory is flat.")
@click.option("--events", default=1_000_000, help="How long a log is read.")
def main(shared: Path, work: Path, scans: int, events: int) -> None:
    bench = Bench(shared, work)
    folder, captures = bench.scans("door"), crowd(bench.data / ICT, MANY, work)
    visitors = sorted(folder.glob("p*"))[:VISITORS]
    probes = [(path.parent.name, _load(path)) for each in visitors for path in sorted(each.glob("neutral-*"))]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # every process from here on inherits this

    peer = json.loads(bench.run("icp_peer.py", folder, "--people", 20, "--impostors", 3))
    peer_ms = peer["crop_ms"] + peer["pair_ms"]
    _say("The peer's check of one person", f"{peer_ms:.1f} ms")
    with _site(captures[: PEOPLE - VISITORS], visitors, work) as site:
        usual_ms = _decisions("Grant among 10,000", site, probes, peer_ms, "the peer")
        again = [(name, Scan(scan.vertices * np.float32(1.00001), scan.faces)) for name, scan in probes]
        _decisions("One straight after another", site, again, peer_ms, "the peer", rest=False)
        turned = [(name, _turned(scan, n)) for n, (name, scan) in enumerate(probes)]
        _decisions("In a random orientation", site, turned, peer_ms, "the peer")
        dense = [(name, _denser(scan)) for name, scan in probes[:40:2]]
        _decisions("Ten times the vertices", site, dense, usual_ms, "the usual")
        _stages(captures[:PEOPLE], probes, usual_ms)
    with _site(captures[: MANY - VISITORS], visitors, work) as site:
        _decisions("Grant among 50,000", site, probes, usual_ms, "10,000")
        _changes(site, folder, probes)
    with _site(captures[: PEOPLE - VISITORS], visitors, work) as site:
        _commands(site, visitors, events)
        _at_rest(site, probes, scans)


@contextmanager
def _site(captures: list[Capture], visitors: list[Path], work: Path) -> Iterator[SimulatedSite]:
    with (
        tempfile.TemporaryDirectory(dir=work) as scratch,
        closing(SimulatedSite(Path(scratch), {"door.unlock_s": 0.2})) as site,
    ):
        enrol_all(site.config, captures)
        size = site.config.store.path.stat().st_size
        site.start()
        for each in visitors:
            site.operator.enrol(each.name, [pack_scan(_load(each / "enrol-0.ply"))], "simulated")
        site.stop()
        _say(
            f"Start to ready, {len(captures) + len(visitors):,} people",
            f"{_timed_ms(site.start) / 1000:.1f} s",
        )
        _say("The store, for each person with one scan", f"{size / len(captures) / 1000:.1f} KB")
        yield site


def _decisions(
    title: str, site: SimulatedSite, probes: Probes, base_ms: float, base: str, rest: bool = True
) -> float:
    times_ms, opening_ms = [], []
    site.board.records_repeats = not rest  # with no rest, the door is still unlocked from the last grant
    for name, scan in probes:
        frame = pack_scan(scan)
        site.board.take_commands()
        begun_s = time.monotonic()
        with site.scanner.attempt() as attempt:
            attempt.send(frame, sent_s := time.monotonic(), last=True)
            granted = attempt.decision().person == name
        if granted:
            opening_ms.append(1000 * (sent_s - begun_s))
            times_ms.append(
                1000 * (next(c for c in iter(site.board.next_command, None) if c.on).time_s - sent_s)
            )
            if rest:
                site.board.next_command()
                time.sleep(0.02)  # the door has locked again
    median, slow = np.percentile(times_ms, (50, 99))
    vertices = np.median([len(scan.vertices) for _, scan in probes])
    _say(
        f"{title} ({len(times_ms)} of {len(probes)} granted; {vertices:,.0f} vertices)",
        f"median {median:.1f} ms, {median / base_ms:.2f} times {base}; "
        f"99th percentile {slow:.1f} ms, {slow / base_ms:.2f} times",
    )
    if base == "10,000":
        _say("Connecting and beginning an attempt, before the send", f"{np.median(opening_ms):.1f} ms")
    return float(median)


def _stages(captures: list[Capture], probes: Probes, whole_ms: float) -> None:
    """The worker's stages, run here one after another."""
    recogniser, times_ms = Recogniser(), defaultdict(list)
    for person, capture in enumerate(captures):
        recogniser.put(person, [capture.features])
    for _, scan in probes:
        marks = [time.perf_counter()]
        unpack(pack_scan(scan))
        marks.append(time.perf_counter())
        face = find_face(scan, recogniser.atlas)
        marks.append(time.perf_counter())
        probe = recogniser.matcher.describe(face, recogniser.atlas)
        marks.append(time.perf_counter())
        search(probe, recogniser.gallery, recogniser.matcher)
        marks.append(time.perf_counter())
        for stage, spent_s in zip(STAGES, np.diff(marks), strict=True):
            times_ms[stage].append(1000 * spent_s)
    medians = {stage: np.median(times) for stage, times in times_ms.items()}
    medians["Sockets, rules, the log's commit and the relay"] = whole_ms - sum(medians.values())
    for stage, median in medians.items():
        _say(f"Stage: {stage}", f"{median:.1f} ms")


def _at_rest(site: SimulatedSite, probes: Probes, scans: int) -> None:
    def busy_s() -> float:
        threads = (path for pid in processes(site) for path in Path(f"/proc/{pid}/task").iterdir())
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    before_s = busy_s()
    time.sleep(10)
    _say("Idle", f"{(busy_s() - before_s) / 10:.2%} of a core")
    rng, sizes = np.random.default_rng(0), []
    for number in range(scans):
        scan = probes[number % len(probes)][1]
        site.scanner.present(
            pack(scan.vertices * np.float32(rng.normal(1, 1e-4)), scan.faces, Unit.MM), time.monotonic()
        )
        if number in (scans // 20, scans // 2, scans - 1):
            sizes.append(f"{memory_mb(site):.0f} MB after {number + 1:,}")
    _say("Memory of all processes, over many scans", ", ".join(sizes))


def _commands(site: SimulatedSite, visitors: list[Path], events: int) -> None:
    def run(title: str, *arguments: object, times: int = 5) -> None:
        command = [
            Path(sys.executable).with_name("facelatch"),
            "--config",
            site.config_path,
            *map(str, arguments),
        ]
        call = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        _say(title, f"{np.median([_timed_ms(call) for _ in range(times)]) / 1000:.2f} s")

    a, b = visitors[0] / "enrol-1.ply", visitors[0] / "enrol-2.ply"
    for command in ("--help", "status", "people"):
        run(f"`{command}`", command)
    run("`enrol`, two scans", "enrol", visitors[0].name, a, b, "--replace", times=3)
    run("`inspect`", "inspect", a, times=3)
    run("`compare`", "compare", a, b, times=3)
    site.stop()
    with open_store(site.config) as store, store.commit():
        for number in range(events):
            store.log.add(EventKind.GRANTED, 1 + number % PEOPLE, score=50.0)
    site.start()
    for options in ("--last 20", f"--person {visitors[0].name}", "--json", "", "--verify"):
        run(f"`{f'log {options}'.strip()}`, {events:,} events", "log", *options.split(), times=1)


def _changes(site: SimulatedSite, folder: Path, probes: Probes) -> None:
    """Each while someone is at the door."""
    newcomers = sorted(folder.glob("p*/enrol-0.ply"))[VISITORS : VISITORS + 10]
    times_ms = defaultdict(list)
    with ThreadPoolExecutor(1) as door:
        for path, (name, scan) in zip(newcomers, probes, strict=False):
            enrol = partial(site.operator.enrol, "New", [pack_scan(_load(path))], "simulated")
            for n, (title, change) in enumerate(
                {"Enrolling": enrol, "Removing": partial(site.operator.remove, "New")}.items()
            ):
                frame = pack(scan.vertices * np.float32(1 + 1e-5 * (n + 1)), scan.faces, Unit.MM)
                visit = door.submit(site.scanner.present, frame, time.monotonic())
                times_ms[title].append(_timed_ms(change))
                times_ms["granted"].append(visit.result().person == name)
    granted = times_ms.pop("granted")
    for title, times in times_ms.items():
        _say(f"{title} one among 50,000", f"{np.median(times):.0f} ms")
    _say("Granted at the door meanwhile", f"{sum(granted)} of {len(granted)}")


def _turned(scan: Scan, seed: int) -> Scan:
    return Scan(Rotation.random(random_state=seed).apply(scan.vertices.copy()).astype(np.float32), scan.faces)


def _denser(scan: Scan) -> Scan:
    """All triangles are split in four, and then enough of them again."""
    vertices, faces = subdivide(scan.vertices, scan.faces)
    vertices, faces = subdivide(vertices, faces, np.arange(len(faces) // 2))
    return Scan(vertices.astype(np.float32), faces.astype(np.int32))


def _timed_ms(call: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started_s)


def _say(what: str, figure: str) -> None:
    click.echo(f"| {what} | {figure} |")


if __name__ == "__main__":
    main()
