"""Real daemons, joined by a real nats-server."""

from contextlib import ExitStack

import pytest

from appliance.errors import SetupError
from appliance.sim.building import SimulatedBuilding
from appliance.site.broker import server_program


@pytest.fixture
def nats_server():
    try:
        server_program()
    except SetupError:
        pytest.skip("needs nats-server")


@pytest.fixture
def make_building(make_site, nats_server):
    """Its first door is `front`. `others` gives each further door's settings, and `manager` among them."""

    def make(front=None, *, faces=False, **others):
        building = SimulatedBuilding(lambda name: make_site(name, **front or {}), "front")
        brokers.callback(building.kill_broker)
        for name, settings in others.items():
            door = make_site(name, **{key: each for key, each in settings.items() if key != "manager"})
            building.add(name, is_manager=settings.get("manager", False), door=door)
        building.start_broker()
        for door in building.doors.values():
            door.start() if faces else door.start_with_worker_stopped()
        building.wait_until_in_step()
        return building

    with ExitStack() as brokers:
        yield make
