"""Several simulated doors as one site, with real daemons and a real `nats-server`."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Generic, TypeVar

from appliance.errors import Unreachable
from appliance.protocol.messages import Metrics, ReadMetrics
from appliance.sim.site import SimulatedSite
from appliance.site import setting_up
from appliance.site.broker import data_folder, server_program
from appliance.site.site_file import Node
from appliance.system.orphans import die_with_parent

_PATIENCE_S = 120.0

Door = TypeVar("Door", bound=SimulatedSite)


class SimulatedBuilding(Generic[Door]):
    """The doors by name, none of them started yet. The first is a manager, and runs the broker's `nodes`."""

    def __init__(self, make_door: Callable[[str], Door], first: str, nodes: int = 1) -> None:
        server_program()
        ports = free_ports(2 * nodes)
        self.nodes = [Node("127.0.0.1", *ports[2 * n : 2 * n + 2]) for n in range(nodes)]
        self.first = make_door(first)
        self.doors = {first: self.first}
        self._make_door = make_door
        self._servers: dict[int, subprocess.Popen[bytes]] = {}
        setting_up.create(self.first.config, first, self.nodes, "simulation")

    def add(self, name: str, *, is_manager: bool = False, door: Door | None = None) -> Door:
        invitation = setting_up.invite(self.first.config, name, is_manager=is_manager)
        setting_up.join((door := door or self._make_door(name)).config, invitation, "simulation")
        self.doors[name] = door
        return door

    def data_of(self, node: int = 0) -> Path:
        return data_folder(self.first.config.store.path, node)

    def start_broker(self) -> None:
        """Each node that is not running."""
        for node in set(range(len(self.nodes))) - self._servers.keys():
            command = [
                sys.executable,
                "-P",
                "-m",
                "appliance",
                "--config",
                str(self.first.config_path),
                "site",
                "broker",
            ]
            with self.first.config_path.with_name(f"broker-{node + 1}.log").open("ab") as log:
                self._servers[node] = subprocess.Popen(
                    [*command, f"--node={node + 1}"], stderr=log, preexec_fn=die_with_parent
                )

    def kill_broker(self, node: int | None = None) -> None:
        for number in list(self._servers) if node is None else [node]:
            (server := self._servers.pop(number)).kill()
            server.wait()
            while is_listening(self.nodes[number].port):
                time.sleep(0.01)

    def wait_until_in_step(self, doors: Mapping[str, Door] | None = None) -> None:
        """Until the first door sees that these, or all, hold what it holds, and each of them is connected."""
        wanted = doors or self.doors

        def is_in_step() -> bool:
            confirmed = {each.name for each in self.first.operator.doors(1) if each.online and each.confirmed}
            lags_s = (each.operator.ask(ReadMetrics(), Metrics).site_lag_s for each in wanted.values())
            return confirmed >= wanted.keys() and not any(lags_s)

        eventually(is_in_step)

    def close(self) -> None:
        for door in self.doors.values():
            door.close()
        self.kill_broker()


def eventually(condition: Callable[[], bool]) -> None:
    give_up_s = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > give_up_s:
            raise Unreachable("the simulated doors never came into step")
        time.sleep(0.05)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
