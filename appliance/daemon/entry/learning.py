"""Learning from entries, where the site and the person both agree. It runs after the door has opened."""

import asyncio
from contextlib import suppress
from functools import partial

from appliance.access.changing_faces import enrolment_in
from appliance.access.entry.attempt import risk_per_frame
from appliance.daemon.operator.kept_entries import KeptEntries
from appliance.daemon.settings import Settings
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.worker.jobs import CheckEntry
from appliance.daemon.worker.manager import Worker
from appliance.protocol.wire import RawScan
from appliance.reasons import Refusal
from appliance.store.database import Store

_LOOK_S = 1.0  # how often to check whether the site has turned learning off


class Learner:
    """A background task that adds scans from clear grants to people's templates."""

    def __init__(self, settings: Settings, store_thread: StoreThread, worker: Worker) -> None:
        self._settings = settings
        self._store_thread = store_thread
        self._worker = worker
        self._offered: asyncio.Queue[tuple[int, RawScan]] = asyncio.Queue(1)

    def offer(self, person_id: int, scan: RawScan) -> None:
        """Queue the scan of a clear grant. It is dropped if another is still queued."""
        with suppress(asyncio.QueueFull):
            if self._is_on:
                self._offered.put_nowait((person_id, scan))

    async def run(self) -> None:
        while True:
            with suppress(Refusal):
                await self._learn(*await self._offered.get())

    async def forget_while_off(self) -> None:
        """Erase all scans kept from entries whenever the site has learning turned off."""
        may_hold_some = True
        while True:
            if self._is_on:
                may_hold_some = True
            elif may_hold_some and not self._settings.fault:
                with suppress(Refusal):
                    await self._forget_all()
                    may_hold_some = False
            await asyncio.sleep(_LOOK_S)

    @property
    def _is_on(self) -> bool:
        return self._settings.config.privacy.learn_from_entries

    async def _learn(self, person_id: int, scan: RawScan) -> None:
        config = self._settings.config
        risk = risk_per_frame(config.door, config.attempt)
        face = await self._store_thread.do(lambda store: store.people.face(person_id))
        if not face or face.matcher != self._worker.matcher:
            return
        enrolment = [each.features for each in enrolment_in(face.captures)]
        job = CheckEntry(risk, person_id, enrolment, config.scanner.zone)
        async with self._worker.turn(config.attempt.max_age_s) as process:
            capture = await process.do(job, config.worker.deadline_s, [scan])
        if capture and self._is_on:
            await self._store_thread.do(lambda store: KeptEntries(store).keep(person_id, face, capture))

    async def _forget_all(self) -> None:
        """Erase kept scans, one person to a commit, so that the door never waits."""

        def forget(person_id: int, store: Store) -> None:
            with suppress(Refusal):  # a damaged record must not stop the erasure for the others
                if record := store.people.with_id(person_id):
                    KeptEntries(store).forget(record)

        for person_id in await self._store_thread.do(lambda store: store.people.captures.owners_of_entries()):
            await self._store_thread.do(partial(forget, person_id), use_reserve=True)
