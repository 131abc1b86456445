"""What a depth camera costs and how soon it opens the door, beside the yardstick's baseline, on one core.

    python -m tools.benchmarks.camera_speed SHARED WORK

SHARED and WORK are as for the accuracy benchmark. Frames go through the documented Python call to the real
daemon, at the pace at which they were filmed. Needs the open3d extra and opencv-python-headless.
"""

import json
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from appliance.camera.frames import DepthFrame
from appliance.camera.playback import one_scan
from appliance.camera.recording import Recording
from appliance.camera.sender import DepthSender
from appliance.protocol.arrays import pack_scan
from appliance.recognition.recogniser import Recogniser
from appliance.sim.heads import head
from appliance.sim.scanner import Visit
from appliance.sim.site import SimulatedSite
from appliance.sim.stereo import StereoCamera
from appliance.sim.walks import Walk, film
from tools.benchmarks.bench import ICT, MAKEHUMAN, Bench
from tools.benchmarks.tables import row

PEOPLE, WALKERS = 20, 10
STOPS_AFTER_S = 0.4  # by then the yardstick's people are within 2 cm of where they stop
# Between two approaches. After the shorter gap, the camera has to check whether it is still the same person.
APART_S, QUEUED_S = 1.0, 0.5
WALK = Walk(from_mm=(300, 0, -1000), moving_s=1.8, standing_s=2)  # it begins at a walking pace
PASS = Walk(Visit((70, 0, 0), tip_mm=(1500, 0, -900)), (-3000, 0, 0), moving_s=3, standing_s=0)
WIDE, NARROW = StereoCamera((848, 480), 425, 50, 7, 0.08), StereoCamera((1280, 720), 910, 55, 7, 0.08)
Frames = Sequence[DepthFrame]


@dataclass(frozen=True)
class Played:
    busy_s: float  # of the camera's process
    opened_s: float  # when the relay was told, from the first frame's capture; infinity if it never was


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
def main(shared: Path, work: Path) -> None:
    bench = Bench(shared, work)
    sets = {
        name: bench.people(name, model, PEOPLE, PEOPLE)
        for name, model in (("wide", ICT), ("narrow", MAKEHUMAN))
    }
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # every process from here on inherits this
    threadpool_limits(1)
    for name, dataset in sets.items():
        peer_ms = json.loads(bench.run("fuse_peer.py", dataset.folder))["frame_ms"]
        with _door(work, [_frames(path) for (path,) in dataset.enrolment.values()]) as (site, sender):
            recordings = (_frames(path) for _, path in dataset.probes)
            played = [
                (_play(frames, site, sender, gap_s), len(frames))
                for frames, gap_s in zip(recordings, cycle((APART_S, QUEUED_S)))
            ]
        for title, some in ((f"A `{name}` frame", played[::2]), ("The same, in a queue", played[1::2])):
            frame_ms = np.median([1000 * each.busy_s / count for each, count in some])
            row(title, f"{frame_ms:.1f} ms, {frame_ms / peer_ms:.2f} of the baseline's {peer_ms} ms")
        _waits(f"From a stand to the relay, `{name}`", [each.opened_s - STOPS_AFTER_S for each, _ in played])

    rng = np.random.default_rng(0)
    enrolments = [list(film(head(n), rng, Walk(moving_s=0, standing_s=2), WIDE)) for n in range(WALKERS)]
    with _door(work, enrolments) as (site, sender):
        walks = (list(film(head(n), rng, WALK, WIDE)) for n in range(WALKERS))
        _waits(
            "The same, `wide`, after a walk of a metre",
            [_play(each, site, sender).opened_s - WALK.moving_s for each in walks],
        )
        passing = list(film(head(0), rng, PASS, WIDE))
        _share("Someone passing, at 10 frames a second", passing, site, sender)
        for camera in (WIDE, NARROW):
            empty = [camera.frame(None, rng, number / 30) for number in range(300)]
            _share(
                "An empty view of {} by {}, at 30 frames a second".format(*camera.size), empty, site, sender
            )
        for name, camera in (("wide", WIDE), ("narrow", NARROW)):
            _two_cameras(name, camera, rng, site)


@contextmanager
def _door(work: Path, enrolments: list[Frames]) -> Iterator[tuple[SimulatedSite, DepthSender]]:
    settings = {"door.unlock_s": 0.2, "attempt.max_failures": 1000}
    with (
        tempfile.TemporaryDirectory(dir=work) as scratch,
        closing(SimulatedSite(Path(scratch), settings)) as site,
    ):
        site.start()
        for number, frames in enumerate(enrolments):
            site.operator.enrol(f"Person {number}", [pack_scan(one_scan(frames, Recogniser()))], "simulated")
        with DepthSender(site.scanner, simulated=True) as sender:
            yield site, sender


def _play(
    frames: Frames, site: SimulatedSite, sender: DepthSender, gap_s: float = APART_S, cameras: int = 1
) -> Played:
    """The `cameras` take turns to give a frame. Before the first, the view is empty for `gap_s`."""
    time.sleep(gap_s)
    sender.see(np.zeros_like(frames[0].depth), frames[0].intrinsics)
    site.board.take_commands()
    begun_s, busy_s = time.monotonic(), time.process_time()
    for frame, name in zip(frames, cycle(["", "second"][:cameras])):
        time.sleep(max(begun_s + frame.captured_s - time.monotonic(), 0))
        sender.see(frame.depth, frame.intrinsics, captured_s=begun_s + frame.captured_s, camera=name)
    sender.finish()
    busy_s = time.process_time() - busy_s
    time.sleep(0.05)  # for the simulated board to read its last command
    opened_s = min((command.time_s for command in site.board.take_commands() if command.on), default=np.inf)
    return Played(busy_s, opened_s - begun_s)


def _two_cameras(name: str, camera: StereoCamera, rng: np.random.Generator, site: SimulatedSite) -> None:
    """Someone walks up between two cameras and stands there, and each films them at 30 frames a second."""
    walks = (replace(WALK, stand=replace(WALK.stand, turn_deg=(turn, 0, 0))) for turn in (-15, 15))
    films = (film(head(0), rng, walk, camera, frames_per_s=30) for walk in walks)
    frames = [frame for pair in zip(*films, strict=True) for frame in pair]
    with DepthSender(site.scanner, simulated=True) as sender:
        played = _play(frames, site, sender, cameras=2)
    frame_ms, share = 1000 * played.busy_s / len(frames), played.busy_s / frames[-1].captured_s
    relay = f"the relay moved at {played.opened_s - WALK.moving_s:+.2f} s"
    row(
        f"Two `{name}` cameras at 30 frames a second",
        f"{frame_ms:.1f} ms a frame, {share:.0%} of a core; {relay}",
    )


def _frames(recording: Path) -> Frames:
    return list(Recording.open(recording).frames())


def _waits(title: str, waits_s: list[float]) -> None:
    median, slow = np.percentile(waits_s, (50, 90), method="higher")
    got_in = f"{np.isfinite(waits_s).sum()} of {len(waits_s)} got in"
    row(title, f"median {median:+.2f} s, 90th percentile {slow:+.2f} s; {got_in}")


def _share(title: str, frames: Frames, site: SimulatedSite, sender: DepthSender) -> None:
    row(title, f"{_play(frames, site, sender).busy_s / frames[-1].captured_s:.1%} of a core")


if __name__ == "__main__":
    main()
