"""How fast a site of several doors is, with real daemons and a real `nats-server` on this one machine.

    python -m tools.benchmarks.site SHARED WORK

SHARED and WORK are as for the accuracy benchmark.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import click
import numpy as np

from appliance.access.terms import Terms
from appliance.protocol.messages import Metrics, ReadMetrics
from appliance.reasons import Refusal
from appliance.sim.building import SimulatedBuilding, eventually
from appliance.sim.frames import frame_of
from appliance.sim.site import SimulatedSite
from tools.benchmarks.bench import ICT
from tools.benchmarks.crowd import crowd, enrol_all
from tools.benchmarks.tables import row

DOORS, CHANGES, PEOPLE = 20, 50, 10_000
SETTINGS = {"door.unlock_s": 0.2}


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
def main(shared: Path, work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        _spreading(Path(folder, "many"))
        _joining(Path(folder, "large"), shared, work)


def _spreading(folder: Path) -> None:
    with closing(SimulatedBuilding(lambda name: SimulatedSite(folder / name, SETTINGS), "first")) as building:
        for number in range(DOORS):
            building.add(f"door {number}")
        building.start_broker()
        for door in building.doors.values():
            door.start()
        operator, times_ms = building.first.operator, []
        eventually(lambda: all(each.online for each in operator.doors()))
        operator.enrol("Ada", [frame_of(1, 0)], "simulated")
        for number in range(CHANGES):
            building.wait_until_in_step()
            time.sleep(0.5)  # until the doors have taken the last change's event too
            began_s = time.monotonic()
            operator.change("Ada", Terms(suspended=not number % 2))
            assert all(each.confirmed for each in operator.doors(wait_s=5))
            times_ms.append(1000 * (time.monotonic() - began_s))
        _spread(f"From a change to its confirmation by {DOORS} other doors", times_ms)


def _joining(folder: Path, shared: Path, work: Path) -> None:
    first = SimulatedSite(folder / "first", SETTINGS)
    enrol_all(first.config, crowd(shared / "data" / ICT, PEOPLE, work))
    with closing(SimulatedBuilding(lambda name: first, "first")) as building:
        building.start_broker()
        first.start()
        eventually(lambda: _enrols_ada(first))  # which waits until the broker has everyone else
        _spread("A decision at a quiet site", [_decision_ms(first) for _ in range(30)])

        new, times_ms = building.add("new", door=SimulatedSite(folder / "new", SETTINGS)), []
        time.sleep(1)  # for the broker to take in the invitation
        with ThreadPoolExecutor() as pool:
            taking = pool.submit(_taking_in_s, new)
            while not taking.done():
                times_ms.append(_decision_ms(first))
        row(f"A new door, from its start to holding {PEOPLE:,} people", f"{taking.result():.1f} s")
        _spread("A decision at the broker's door meanwhile", times_ms)
        size = sum(path.stat().st_size for path in building.data_of().rglob("*.blk"))
        row("The broker's files, for each person with one scan", f"{size / PEOPLE / 1000:.1f} KB")
        building.kill_broker()
        _spread("A decision with the broker dead", [_decision_ms(first) for _ in range(30)])


def _enrols_ada(door: SimulatedSite) -> bool:
    with suppress(Refusal):
        return bool(door.operator.enrol("Ada", [frame_of(1, 0)], "simulated"))
    return False


def _taking_in_s(door: SimulatedSite) -> float:
    began_s = time.monotonic()
    door.start(until="in step with the site")
    assert door.operator.ask(ReadMetrics(), Metrics).health.people == PEOPLE + 1
    return time.monotonic() - began_s


def _decision_ms(door: SimulatedSite) -> float:
    frame = frame_of(1)
    time.sleep(0.25)
    door.board.take_commands()
    with door.scanner.attempt() as attempt:
        attempt.send(frame, sent_s := time.monotonic(), last=True)
        assert attempt.decision().granted
    return 1000 * (next(each for each in iter(door.board.next_command, None) if each.on).time_s - sent_s)


def _spread(title: str, times_ms: list[float]) -> None:
    row(title, f"median {np.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms")


if __name__ == "__main__":
    main()
