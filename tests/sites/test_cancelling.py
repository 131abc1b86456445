"""A cancellation that a library loses must not keep the daemon, or half of a connection's work, running."""

import asyncio
from contextlib import suppress

from appliance.daemon import service
from appliance.daemon.site.site_service import _repeat


async def lose_a_cancellation():
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(60)


async def started(work):
    task = asyncio.create_task(work)
    await asyncio.sleep(0)
    return task


def test_repeated_work_ends_even_so():
    async def run():
        task = await started(_repeat(asyncio.Event(), lose_a_cancellation))
        task.cancel()
        await asyncio.wait([task], timeout=5)
        return task.cancelled()

    assert asyncio.run(run())


def test_a_part_of_the_daemon_is_cancelled_until_it_ends(monkeypatch):
    async def part():
        await lose_a_cancellation()
        await asyncio.sleep(60)

    async def run():
        await service._cancel([task := await started(part())])
        return task.cancelled()

    monkeypatch.setattr(service, "_CLEAN_UP_S", 0.01)
    assert asyncio.run(run())
