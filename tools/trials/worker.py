"""The worker is killed, or hangs, with a scan in hand."""

import signal
import time

import numpy as np

from tools.trials import rig
from tools.trials.rig import MEMBER, Report


def worker(rounds: int, rng: np.random.Generator) -> Report:
    report = Report()
    with rig.staffed() as site:
        for hung in [False, True] * rounds:
            rig.unlocks(site)
            site.signal_worker(signal.SIGSTOP)
            with site.scanner.attempt() as attempt:
                attempt.send(rig.frame_of(MEMBER), time.monotonic(), last=True)
                if not hung:
                    time.sleep(rng.uniform(0.1, 0.3))
                    site.signal_worker(signal.SIGKILL)
                report.require(not attempt.decision().granted, "that scan is denied")
            denied_s = time.monotonic()
            report.require(not rig.unlocks(site), "that scan does not unlock")
            served = any(rig.present(site, MEMBER).granted for _ in range(20))
            report.require(served, "a later scan is served")
            report.worst(f"s until served, {'hung' if hung else 'killed'}", time.monotonic() - denied_s)
    return report
