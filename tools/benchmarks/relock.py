"""How late the relay drops, through the real daemon and simulated boards, while the worker is in trouble.

    python -m tools.benchmarks.relock

Times are taken at the board, from the arrival of "on" to that of "off". The target is 100 ms.
A figure is below zero if "on" took longer to reach the board than "off" did.
"""

import os
import signal
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

import click
import numpy as np

from appliance.protocol.arrays import pack
from appliance.scan.arrays import Scan
from appliance.scan.units import Unit
from appliance.sim.heads import head
from appliance.sim.scanner import scan_head
from appliance.sim.site import SimulatedSite

UNLOCK_S = 0.5
SENDERS = 4
# As far as the config allows, neither a back-off nor a new worker eases the load.
SETTINGS = {"door.unlock_s": UNLOCK_S, "attempt.max_failures": 1000, "worker.deadline_s": 15}
INPUTS = {"inputs.exit": {"input": 2, "active": "closed"}}  # so that the line is busy with polls


@click.command(help=__doc__)
@click.option("--pulses", type=click.IntRange(1), default=30, help="For each board and trouble.")
def main(pulses: int) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # the daemon and its worker inherit this
    member, stranger = (scan_head(head(seed), np.random.default_rng(seed)) for seed in (1, 4))
    for driver, wiring in (("lcus", {}), ("modbus", INPUTS)):
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(SimulatedSite(Path(scratch), {"relay.driver": driver, **SETTINGS, **wiring})) as site,
        ):
            site.start()
            site.operator.enrol("Ada", [pack(member.vertices, member.faces, Unit.MM)], "simulated")
            for trouble in ("flooded", "hung"):
                with flooded(site, stranger):
                    late_ms = [lateness_ms(site, hung=trouble == "hung") for _ in range(pulses)]
                    site.signal_worker(signal.SIGCONT)
                click.echo(
                    f"{driver}, worker {trouble}, on one core: "
                    f"median {np.median(late_ms):.1f} ms late, worst {max(late_ms):.1f} ms"
                )


def lateness_ms(site: SimulatedSite, *, hung: bool) -> float:
    if hung:  # again for each pulse, since the daemon replaces it in the end
        site.signal_worker(signal.SIGSTOP)
    site.board.take_commands()
    site.operator.unlock()
    on, off = site.board.next_command(), site.board.next_command()
    assert (on.on, off.on) == (True, False)
    return 1000 * (off.time_s - on.time_s - UNLOCK_S)


@contextmanager
def flooded(site: SimulatedSite, scan: Scan) -> Iterator[None]:
    """Several scanners send as fast as they are answered."""
    done = Event()

    def send() -> None:
        rng, seen = np.random.default_rng(), scan.vertices.any(axis=1, keepdims=True)
        while not done.is_set():
            frame = pack(scan.vertices + seen * rng.normal(0, 0.01, 3), scan.faces, Unit.MM)
            site.scanner.present(frame, site.scanner.clock())

    with ThreadPoolExecutor(SENDERS) as pool:
        senders = [pool.submit(send) for _ in range(SENDERS)]
        try:
            yield
        finally:
            done.set()
        for sender in senders:
            sender.result()


if __name__ == "__main__":
    main()
