"""Keeps one worker process alive, with a gallery that agrees with the store."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from appliance.daemon.store_thread import StoreThread
from appliance.daemon.worker.jobs import Rebuild, SetFeatures, WarmUp
from appliance.daemon.worker.process import Process, spawn
from appliance.reasons import Reason, Refusal
from appliance.recognition.verdict import Capture
from appliance.store.captures import StoredFace
from appliance.store.database import Store
from appliance.store.people import Changed

_journal = logging.getLogger(__name__)

WAIT_AT_START_S = 120.0  # so that an enrolment may follow the daemon's start at once
_START_S = 900.0  # the very first start compiles the geometry, which takes minutes on a small board
_BATCH = 200  # people loaded at a time
_LOAD_S = 30.0
_MOST_CRASHES = 2  # while rebuilding one face. A single crash may have another cause
_RETRY_S = 3.0  # after a start that failed; a worker that had been serving is replaced at once


class Worker:
    """The worker process's supervisor: it restarts it, syncs its gallery, and lends it to one caller."""

    def __init__(self, store_thread: StoreThread, cache: Path) -> None:
        self.matcher = ""  # the version of the features that it makes
        self.ready = False
        self.fault: str | None = None
        self._store_thread = store_thread
        self._cache = cache
        self._idle: asyncio.Queue[Process] = asyncio.Queue()
        self._changed: set[int] = set()
        # How often the process crashed while rebuilding each person's face.
        self._crashes: Counter[int] = Counter()

    async def run(self) -> None:
        while True:
            try:
                self._report(await self._serve())
                continue
            except OSError as error:
                self._report(str(error))
            except Refusal as refusal:
                if refusal.reason is Reason.WORKER_FAULT:  # the store reports its own
                    self._report(refusal.detail)
            await asyncio.sleep(_RETRY_S)

    def follow(self, change: Changed) -> None:
        """Note a changed face, so that the gallery is updated before its next use."""
        if change.face:
            self._changed.add(change.person_id)
            del self._crashes[change.person_id]

    @asynccontextmanager
    async def turn(self, wait_s: float) -> AsyncIterator[Process]:
        """Sole use of the process. Raises `Refusal` if that cannot be had within `wait_s`."""
        try:
            async with asyncio.timeout(wait_s):
                while not (process := await self._idle.get()).alive:
                    pass
        except TimeoutError:
            raise Refusal(Reason.NOT_READY, self.fault or "") from None
        try:
            await self._catch_up(process)
            yield process
        finally:
            self._idle.put_nowait(process)

    async def _serve(self) -> str:
        """Start one process, and wait until it ends. Returns the cause."""
        self._changed = set(await self._store_thread.do(lambda store: store.people.ids()))
        async with spawn(self._cache) as process:
            self.matcher = await process.do(WarmUp(), _START_S)
            await self._catch_up(process)
            self._idle.put_nowait(process)
            self._report(None)
            _journal.info("worker ready")
            return await process.ended()

    async def _catch_up(self, process: Process) -> None:
        try:
            while self._changed:
                batch = [self._changed.pop() for _ in range(min(len(self._changed), _BATCH))]
                faces = await self._store_thread.do(partial(_faces, batch))
                features = {
                    person: await self._features(process, person, face) for person, face in faces.items()
                }
                for person in await process.do(SetFeatures(features), _LOAD_S):
                    await self._leave_out(person, "its features are damaged")
        except BaseException:
            process.kill("its gallery could not be brought up to date")
            raise

    async def _features(self, process: Process, person_id: int, face: StoredFace | None) -> list[bytes]:
        if face is None:
            return []
        captures = face.captures
        if face.matcher != self.matcher:
            if not (captures := await self._rebuilt(process, person_id, captures)):
                return []
            with suppress(Refusal):  # only a cache
                await self._store_thread.do(
                    partial(_cache, person_id, face, StoredFace(self.matcher, captures))
                )
        return [capture.features for capture in captures]

    async def _rebuilt(
        self, process: Process, person_id: int, old: tuple[Capture, ...]
    ) -> tuple[Capture, ...]:
        """Recompute a person's features. Empty if that fails, so that one bad face cannot stop the door."""
        cause = "rebuilding it stops the worker"
        if self._crashes[person_id] < _MOST_CRASHES:
            try:
                return tuple(
                    [replace(c, features=await process.do(Rebuild(c.surface), _LOAD_S)) for c in old]
                )
            except Refusal as refusal:
                if not process.alive:
                    self._crashes[person_id] += 1
                    raise
                cause = f"it cannot be rebuilt ({refusal.detail or refusal.reason})"
        await self._leave_out(person_id, cause)
        return ()

    async def _leave_out(self, person_id: int, cause: str) -> None:
        await self._store_thread.do(lambda store: store.people.note_damaged_face(person_id, cause))

    def _report(self, fault: str | None) -> None:
        self.ready = fault is None
        if fault != self.fault:
            self.fault = fault
            self._store_thread.note_fault(Reason.WORKER_FAULT, fault)


def _faces(person_ids: list[int], store: Store) -> dict[int, StoredFace | None]:
    """Read these people's faces. A damaged one gives `None`, and the store reports it."""
    faces: dict[int, StoredFace | None] = dict.fromkeys(person_ids)
    for person_id in person_ids:
        with suppress(Refusal):
            faces[person_id] = store.people.face(person_id)
    return faces


def _cache(person_id: int, old: StoredFace, new: StoredFace, store: Store) -> None:
    if store.people.face(person_id) == old:  # or it was erased meanwhile
        store.people.captures.put(person_id, new.matcher, new.captures)
