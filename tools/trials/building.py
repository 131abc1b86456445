"""Two managers make changes while doors, links and the broker fail. In the end, all must agree.

    python -m tools.trials.building [--changes N] [--nodes 1|3] [--seed N]

The daemons and the `nats-server`s are real. The doors have simulated relay boards, and take badges.
"""

import random
import shutil
import socket
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

import click

from appliance.access.pins import Pins
from appliance.access.records import EventFilter, Person
from appliance.access.terms import Terms
from appliance.backup.make import back_up
from appliance.backup.restore import restoration
from appliance.config.editing import change_config
from appliance.errors import Unreachable
from appliance.protocol.messages import Enrol
from appliance.protocol.operator import Operator
from appliance.reasons import Refusal
from appliance.sim.building import SimulatedBuilding, eventually
from appliance.sim.site import SimulatedSite

MANAGERS, OTHERS = ("front", "back"), ("lab", "store")
BADGES = [str(n) for n in range(300)]
FAILED = (Refusal, Unreachable)


class Cable:
    """A door's link to one node of the broker. While it is cut, it swallows all bytes in silence."""

    def __init__(self, port: int) -> None:
        self.is_cut = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port: int) -> None:
        while True:
            near, _ = self._listener.accept()
            try:
                far = socket.create_connection(("127.0.0.1", port))
            except OSError:
                near.close()
                continue
            for source, sink in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                Thread(target=self._carry, args=[source, sink], daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        with source, suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_cut:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@dataclass
class Ledger:
    """What the managers were told. Each changes the terms of its own people alone, and may remove anyone."""

    enrolled: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    perhaps_removed: set[str] = field(default_factory=set)
    suspended: dict[str, set[bool]] = field(default_factory=dict)  # several, after an order with no answer
    confirmed: dict[str, set[str]] = field(default_factory=dict)  # the removals that each door has confirmed
    badges_of_removed: list[str] = field(default_factory=list)
    grants: Counter[str] = field(default_factory=Counter)
    let_in_wrongly: list[str] = field(default_factory=list)
    changes: int = 0
    refused: int = 0


class Trial:
    def __init__(self, folder: Path, nodes: int, seed: int) -> None:
        self.folder, self.seed, self.ledger, self.over = folder, seed, Ledger(), Event()
        self.faults: Counter[str] = Counter()
        settings = {"door.mode": "badge", "door.unlock_s": 0.2, "attempt.max_failures": 1000}
        self.building = SimulatedBuilding(
            lambda name: SimulatedSite(folder / name, settings), MANAGERS[0], nodes
        )
        for name in (*MANAGERS[1:], *OTHERS):
            self.building.add(name, is_manager=name in MANAGERS)
        self.doors = self.building.doors
        self.cables = {name: [Cable(node.port) for node in self.building.nodes] for name in self.doors}
        for name, door in self.doors.items():
            change_config(door.config_path, {"site.brokers": [each.address for each in self.cables[name]]})

    def run(self, changes: int) -> list[str]:
        """Returns each promise that was broken."""
        self.building.start_broker()
        for door in self.doors.values():
            door.start(until="started", unless=None)
        self.building.wait_until_in_step()
        self.doors["front"].operator.timetable(doors={"all-hours": tuple(self.doors)})
        self.building.wait_until_in_step()
        with ThreadPoolExecutor() as pool:
            work = [*(pool.submit(self._manage, name) for name in MANAGERS), pool.submit(self._visit)]
            try:
                self._break_things(changes)
            finally:
                self.over.set()
            for each in work:
                each.result()
        self.building.wait_until_in_step()
        time.sleep(3)  # for a lost badge to be settled, and the last events to arrive
        self.building.wait_until_in_step()
        return [*self._check_people(), *self._check_log(), *self.ledger.let_in_wrongly]

    def _manage(self, name: str) -> None:
        rng, ledger, operator, count = (
            random.Random(f"{self.seed} {name}"),
            self.ledger,
            self.doors[name].operator,
            0,
        )
        while not self.over.is_set():
            living = sorted(ledger.enrolled.copy() - ledger.perhaps_removed.copy())
            own, roll = [each for each in living if each.startswith(name)], rng.random()
            try:
                if not own or roll < (0.3 if len(living) < 150 else 0.1):
                    who = f"{name} {(count := count + 1)}"
                    operator.enrol_with(
                        Enrol(who, (), terms=Terms(badge=rng.choice(BADGES)), pins=Pins(usual=b"unused"))
                    )
                    ledger.suspended[who] = {False}
                    ledger.enrolled.add(who)
                elif roll < 0.4:
                    self._remove(operator, rng.choice(living))
                elif roll < 0.7:
                    operator.change(rng.choice(own), Terms(badge=rng.choice(BADGES)))
                else:
                    ledger.suspended[who := rng.choice(own)].add(suspended := rng.random() < 0.4)
                    operator.change(who, Terms(suspended=suspended))
                    ledger.suspended[who] = {suspended}
                ledger.changes += 1
            except FAILED:
                ledger.refused += 1
                time.sleep(0.05)

    def _remove(self, operator: Operator, who: str) -> None:
        ledger, (person,) = self.ledger, operator.people(who)
        ledger.perhaps_removed.add(who)
        operator.remove(person.id)
        ledger.removed.add(who)
        ledger.badges_of_removed.append(person.badge or "0")
        for door in operator.doors(wait_s=0.2):
            if door.confirmed:
                ledger.confirmed.setdefault(door.name, set()).add(who)

    def _visit(self) -> None:
        rng, ledger = random.Random(self.seed), self.ledger
        while not self.over.wait(0.05):
            name = rng.choice(list(self.doors))
            badge = rng.choice(
                ledger.badges_of_removed[-20:] if ledger.badges_of_removed and rng.random() < 0.5 else BADGES
            )
            shut_out = ledger.confirmed.get(name, set()).copy()
            with suppress(*FAILED):
                if (decision := self.doors[name].kiosk.enter(badge)).granted:
                    ledger.grants[name] += 1
                    if decision.person in shut_out:
                        ledger.let_in_wrongly.append(
                            f"{decision.person} got in at {name} after their removal"
                        )

    def _break_things(self, changes: int) -> None:
        rng, old = random.Random(self.seed), {}
        faults = [self._kill_door, self._cut_link, self._kill_broker, self._wipe_broker, self._wipe_unseen]
        faults += [self._kill_node] * (len(self.building.nodes) > 1)
        for name in ("back", "lab"):
            old[name] = back_up(self.doors[name].config_path, self.folder / f"{name}.backup").path
        faults.append(lambda rng: self._restore(*rng.choice(list(old.items()))))
        while self.ledger.changes < changes or not self.faults:
            for fault in rng.sample(faults, len(faults)):
                goal = self.ledger.changes + changes // 30
                eventually(lambda goal=goal: self.ledger.changes >= goal)
                self.faults[fault(rng)] += 1

    def _kill_door(self, rng: random.Random) -> str:
        self._kill(door := self.doors[rng.choice(list(self.doors))])
        time.sleep(rng.uniform(0, 2))
        door.start(until="started", unless=None)
        return "doors killed"

    def _cut_link(self, rng: random.Random) -> str:
        cables = self.cables[rng.choice(list(self.doors))]
        for is_cut in (True, False):
            for cable in cables:
                cable.is_cut = is_cut
            time.sleep(rng.uniform(1, 5) * is_cut)
        return "links cut"

    def _kill_broker(self, rng: random.Random) -> str:
        self.building.kill_broker()
        time.sleep(rng.uniform(0, 2))
        self.building.start_broker()
        return "brokers killed"

    def _kill_node(self, rng: random.Random) -> str:
        self.building.kill_broker(rng.randrange(3))
        goal = self.ledger.changes + 60
        eventually(lambda: self.ledger.changes >= goal)
        self.building.start_broker()
        return "nodes killed"

    def _wipe_broker(self, _: random.Random) -> str:
        self.building.kill_broker()
        for node in range(len(self.building.nodes)):
            shutil.rmtree(self.building.data_of(node))
        self.building.start_broker()
        return "disks wiped"

    def _wipe_unseen(self, rng: random.Random) -> str:
        """One manager alone has the newest changes, and is away while the other goes on without them."""
        for name, cables in self.cables.items():
            for cable in cables:
                cable.is_cut = name != "back"
        time.sleep(1)
        self._kill(self.doors["back"])
        self._wipe_broker(rng)
        for cable in (each for cables in self.cables.values() for each in cables):
            cable.is_cut = False
        goal = self.ledger.changes + 60
        eventually(lambda: self.ledger.changes >= goal)
        self.doors["back"].start(until="started", unless=None)
        return "disks wiped with changes that one door alone had"

    def _restore(self, name: str, backup: Path) -> str:
        self._kill(door := self.doors[name])
        with restoration(backup, door.secret, door.config_path.parent) as plan:
            plan.apply("the trial")
        door.start(until="started", unless=None)
        return "old backups restored"

    def _kill(self, door: SimulatedSite) -> None:
        door.daemon.kill()
        door.stop()

    def _check_people(self) -> list[str]:
        def shared(person: Person) -> tuple[object, ...]:
            return person.uid, person.name, person.badge, person.suspended, person.groups

        ledger, people = self.ledger, self.doors["front"].operator.people()
        broken = [
            f"{name} differs from front: {differ}"
            for name, door in self.doors.items()
            if (differ := {*map(shared, door.operator.people())} ^ {*map(shared, people)})
        ]
        found = {each.name: each for each in people}
        broken += [f"{who} is back" for who in ledger.removed & found.keys()]
        broken += [f"{who} is lost" for who in ledger.enrolled - ledger.perhaps_removed - found.keys()]
        broken += [
            f"a change to {who} is lost"
            for who in ledger.enrolled & found.keys()
            if found[who].suspended not in ledger.suspended[who]
        ]
        owners = Counter(each.badge for each in people if each.badge)
        return broken + [f"the badge {badge} has two owners" for badge, count in owners.items() if count > 1]

    def _check_log(self) -> list[str]:
        def grants(reader: str, door: str) -> Counter[object]:
            return Counter(
                each.time
                for each in self.doors[reader].operator.log(
                    only=EventFilter(outcomes=("granted",), door=door)
                )
            )

        broken = []
        for name in self.doors:
            own = grants(name, name)
            if own.total() < self.ledger.grants[name] or max(own.values(), default=1) > 1:
                broken.append(f"{name} logged {own.total()} grants, and made {self.ledger.grants[name]}")
            broken += [
                f"{reader} has other grants of {name} than it has"
                for reader in MANAGERS
                if grants(reader, name) != own
            ]
        return broken


@click.command(help=__doc__)
@click.option("--changes", default=3000)
@click.option("--nodes", type=click.Choice([1, 3]), default=1)
@click.option("--seed", default=0)
def main(changes: int, nodes: int, seed: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing((trial := Trial(Path(folder), nodes, seed)).building),
    ):
        broken, ledger = trial.run(changes), trial.ledger
    click.echo(f"{ledger.changes:,} changes were acknowledged, and {ledger.refused:,} refused.")
    click.echo(f"{ledger.grants.total():,} grants were made.")
    click.echo(", ".join(f"{count} {fault}" for fault, count in trial.faults.items()))
    click.echo("\n".join(broken) or "Every promise held.")
    raise SystemExit(bool(broken))


if __name__ == "__main__":
    main()
