"""A kernel that is first compiled while someone waits at the door would take longer than any deadline."""

import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np
from numba.core.dispatcher import Dispatcher

from appliance.camera.doorway import Doorway
from appliance.camera.warm_up import warm_up
from appliance.daemon.worker import jobs
from appliance.protocol.arrays import pack_scan
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.recognition.recogniser import Recogniser
from appliance.recognition.verdict import ANYWHERE, Zone
from appliance.scan.units import Unit
from appliance.sim.frames import frame_of
from appliance.sim.heads import head
from appliance.sim.scanner import photograph
from appliance.sim.walks import film
from tests.site import ADA, BO, STRANGER, junk

RISK, ZONE = 1e-4, Zone(max_distance_mm=1500, max_turn_deg=50)


def test_the_worker_needs_no_kernel_that_its_warm_up_has_not_loaded():
    frames = [*map(frame_of, (ADA, BO, STRANGER)), junk(), pack_scan(photograph(np.random.default_rng(0)))]
    scans = [(bytes(each.vertices), bytes(each.faces), Unit.MM) for each in frames]
    scans += [(scans[1][0], b"", Unit.MM), (*scans[0][:2], Unit.CM)]
    assert in_a_new_process(Recogniser.warm_up, run_every_job, scans) == set()


def test_nor_does_the_camera():
    rng = np.random.default_rng(0)
    frames = [*film(head(ADA), rng), *film(head(BO), rng, begun_s=1.2)]
    assert in_a_new_process(warm_up, watch_with_two_cameras, frames) == set()


def run_every_job(recogniser, arrays):
    scans = [RawScan(memoryview(bytearray(v)), memoryview(bytearray(f)), unit) for v, f, unit in arrays]
    for person, scan in enumerate(scans[:2]):
        (capture,) = jobs.Vet(RISK, None, False, []).run(recogniser, [scan]).captures
        jobs.SetFeatures({person: [jobs.Rebuild(capture.surface).run(recogniser, [])]}).run(recogniser, [])
    for job in (
        jobs.Recognise(RISK, None, ZONE),
        jobs.Recognise(RISK, 0, ZONE, or_anyone=True),
        jobs.Vet(RISK, 1, True, [capture.surface]),
        jobs.CheckEntry(RISK, 1, [capture.features], ZONE),
        jobs.Appraise(ANYWHERE, 1),
        jobs.FindUnit(),
    ):
        for scan in scans:
            with suppress(Refusal):
                job.run(recogniser, [scan])


def watch_with_two_cameras(recogniser, frames):
    doorway, approaches = Doorway(recogniser, ZONE), set()
    for frame in frames:
        for offer in filter(None, (doorway.see(frame, camera) for camera in "ab")):
            doorway.answered(offer, Reason.NO_MATCH, over=False)
            approaches.add(offer.approach)
    assert len(approaches) == 2


def in_a_new_process(*arguments):
    """Where no other test has loaded a kernel."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(loaded_late, *arguments).result()


def loaded_late(warm, work, inputs):
    def loaded():
        gc.unfreeze()
        kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
        return {(each.__name__, str(types)) for each in kernels for types in each.signatures}

    warm(recogniser := Recogniser())
    before = loaded()
    assert len(before) > 20
    work(recogniser, inputs)
    return loaded() - before
