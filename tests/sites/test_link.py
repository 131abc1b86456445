"""The connection to a real broker."""

import asyncio
from contextlib import closing

from appliance.sim.building import SimulatedBuilding, eventually, is_listening
from appliance.site.broker_config import ENVELOPE
from appliance.site.link import connected
from appliance.site.site_file import SiteFile


def test_changes_are_listed_past_the_brokers_first_page(make_site, nats_server):
    subjects = [f"{ENVELOPE}{number:x}" for number in range(100_100)]

    async def listed(file):
        async with connected(file, file.nodes) as link:
            await link.make_streams(1)
            assert await link.list_changes() == (0, [])
            for start in range(0, len(subjects), 1000):
                *many, last = subjects[start : start + 1000]
                for subject in many:
                    await link.tell(subject, b"")
                await link.append(last, b"")  # which waits until all are stored
            return await link.list_changes()

    with closing(SimulatedBuilding(make_site, "front")) as building:
        building.start_broker()
        eventually(lambda: is_listening(building.nodes[0].port))
        end, found = asyncio.run(listed(SiteFile.read(building.first.config.store.keys)))
    assert (end, sorted(found)) == (len(subjects), sorted(subjects))
