"""`kill -9` at random moments during enrolments, removals and decisions."""

from contextlib import closing, suppress
from itertools import count
from threading import Timer

import numpy as np

from appliance.access.records import EventFilter
from appliance.errors import Unreachable
from appliance.sim.frames import frame_of, scan_of
from appliance.sim.site import SimulatedSite
from appliance.store.database import connect
from tools.trials.rig import MEMBER, Report, log_problems, present, staffed, unlocks

VISITORS = (3, 5, 6, 7)  # seeds of heads, who come and go
LONGEST_RUN_S = 0.3


def kills(rounds: int, rng: np.random.Generator) -> Report:
    report, opened = Report(), 0
    for seed in VISITORS:
        scan_of(seed, 0)
    with staffed() as site:
        enrolled: set[str] = set()
        for _ in range(rounds):
            assert site.daemon is not None
            killer = Timer(rng.uniform(0, LONGEST_RUN_S), site.daemon.kill)
            killer.start()
            unsure = _work_until_killed(site, enrolled, rng, report)
            killer.join()
            site.stop()
            opened += unlocks(site)

            site.start()
            report.count("kills")
            report.require(site.board.next_command().on is False, "the door is locked at the start")
            report.require(site.operator.status().ready, "every record and face can be read")
            found = {person.name for person in site.operator.people()} - {"Member", "Suspended"}
            report.require(found ^ enrolled <= {unsure}, "every acknowledged change is kept")
            enrolled = found
            report.require(not log_problems(site), "the log verifies")
            with closing(connect(site.config.store.path, "ro")) as db:
                report.require(
                    db.execute("PRAGMA integrity_check").fetchall() == [("ok",)], "the store is sound"
                )
        logged = sum(1 for _ in site.operator.log(only=EventFilter(outcomes=("granted",))))
        report.require(logged >= opened, "every unlock is in the log")
        report.count("unlocks", opened)
    return report


def _work_until_killed(
    site: SimulatedSite, enrolled: set[str], rng: np.random.Generator, report: Report
) -> str | None:
    """Returns whose change was under way, and may or may not have been made."""
    name = None
    with suppress(Unreachable):
        for step in count(rng.integers(3)):
            if step % 3 == 0:
                name = None
                report.require(present(site, MEMBER).granted, "a member gets in")
                continue
            seed = int(rng.choice(VISITORS))
            if (name := f"Visitor {seed}") in enrolled:
                site.operator.remove(name)
            else:
                site.operator.enrol(name, [frame_of(seed, 0)], "simulated")
            enrolled ^= {name}
            report.count("acknowledged changes")
    return name
