"""What every trial needs: a site, simulated people, and a way to say what was seen."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from appliance.access.terms import Terms
from appliance.errors import Unreachable
from appliance.protocol.messages import Decision, Health
from appliance.reasons import Reason
from appliance.sim.frames import frame_of
from appliance.sim.site import SimulatedSite
from appliance.store.database import read_store

MEMBER, SUSPENDED, STRANGER = 1, 2, 4  # seeds of simulated heads


@dataclass
class Report:
    """`broken` are promises that did not hold. Times are only reported, since they depend on the machine."""

    figures: dict[str, float] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)

    def require(self, holds: object, promise: str) -> None:
        if not holds:
            self.broken.append(promise)

    def count(self, name: str, more: int = 1) -> None:
        self.figures[name] = self.figures.get(name, 0) + more

    def worst(self, name: str, value: float) -> None:
        self.figures[name] = max(self.figures.get(name, 0), round(value, 1))


def present(site: SimulatedSite, seed: int) -> Decision:
    return site.scanner.present(frame_of(seed), site.scanner.clock())


@contextmanager
def staffed(settings: Mapping[str, object] | None = None) -> Iterator[SimulatedSite]:
    """Running, with a member and someone who is suspended."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SimulatedSite(Path(folder), {"door.unlock_s": 0.2, **(settings or {})})) as site,
    ):
        site.start()
        site.operator.enrol("Member", [frame_of(MEMBER, 0)], "simulated", Terms(badge="1"))
        site.operator.enrol("Suspended", [frame_of(SUSPENDED, 0)], "simulated", Terms(suspended=True))
        yield site


def settled(site: SimulatedSite) -> Health:
    """Its health, once it is ready or knows why it is not."""
    for _ in range(3000):
        with suppress(Unreachable):
            if set((health := site.operator.status()).faults) != {Reason.NOT_READY}:
                return health
        time.sleep(0.02)
    raise TimeoutError("the daemon did not start")


def unlocks(site: SimulatedSite) -> int:
    """How many the board has received since the last call. It waits until the door has locked."""
    give_up_s = time.monotonic() + 2
    while site.daemon and site.daemon.poll() is None and site.board.is_on() and time.monotonic() < give_up_s:
        time.sleep(0.01)
    return sum(bool(command.on) for command in site.board.take_commands())


def log_problems(site: SimulatedSite) -> list[str]:
    with read_store(site.config) as store:
        return store.log.verify()[1]


def processes(site: SimulatedSite) -> list[int]:
    """The daemon, then its worker if it has one."""
    assert site.daemon is not None
    return list(filter(None, (site.daemon.pid, site.worker())))


def memory_mb(site: SimulatedSite) -> float:
    """Resident, of all its processes. What they share is counted in each."""
    pages = 0
    for pid in processes(site):
        with suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def daemon_peak_mb(site: SimulatedSite) -> float:
    """The most that the daemon's own process has had resident, by the kernel's count."""
    status = Path(f"/proc/{processes(site)[0]}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
