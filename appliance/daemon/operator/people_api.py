"""The single path for an operator's changes to a person, dry runs included.

Slow work is done first, off the store's thread. One commit then checks and makes the change.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from msgspec import structs

from appliance.access.entry.attempt import risk_per_frame
from appliance.access.pin_change import PinChange
from appliance.access.pins import tidy_pin
from appliance.daemon.operator.people_changes import PeopleChanges, Prepared, whom
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.daemon.worker.jobs import Appraise, FindUnit, Vet
from appliance.daemon.worker.manager import WAIT_AT_START_S, Worker
from appliance.protocol.messages import (
    Change,
    Enrol,
    Enrolled,
    EnrolMode,
    ForgetEntries,
    PersonChange,
    Portraits,
    Refused,
    Reply,
    Withdraw,
)
from appliance.protocol.wire import RawScan
from appliance.reasons import Problems, Reason, Refusal
from appliance.recognition.verdict import ANYWHERE
from appliance.scan.units import Unit
from appliance.store.database import Store

_ERASE_WAIT_S = 5.0  # a backup that is being made holds up an erasure for a moment


@dataclass(frozen=True)
class PeopleApi:
    """The handler of orders that change a person, or check scans for one. Its methods raise `Refusal`."""

    _settings: Settings
    _store_thread: StoreThread
    _worker: Worker
    _shared: SharedChanges

    async def change(self, order: PersonChange, scans: Sequence[RawScan]) -> Reply:
        if (site := await self._shared.find_site()) and not isinstance(order, ForgetEntries):
            site.require_manager()
        pins, problems = None, Problems()
        with problems.noted():
            pins = await self._hashed_pins(order) if isinstance(order, Enrol | Change) else None
        prepared = Prepared(pins, problems=problems)
        if isinstance(order, Enrol) and (scans or order.surfaces):
            reply, erases = await self._enrol(order, scans, prepared)
        else:
            reply, erases = await self._commit(order, prepared)
        if erases:
            await self._finish_erasing()
        return reply

    async def appraise(self, scan: RawScan, owner: int | None) -> Portraits:
        """Check that a file's scan could be enrolled, and is of the `owner`, where one is given."""
        async with self._worker.turn(WAIT_AT_START_S) as process:
            deadline_s = self._settings.config.worker.deadline_s
            return Portraits([await process.do(Appraise(ANYWHERE, owner), deadline_s, [scan])])

    async def unit_of(self, scan: RawScan) -> Unit:
        async with self._worker.turn(WAIT_AT_START_S) as process:  # it may look for a face in each unit
            return await process.do(FindUnit(), self._settings.config.worker.deadline_s * len(Unit), [scan])

    async def _enrol(self, order: Enrol, scans: Sequence[RawScan], prepared: Prepared) -> tuple[Reply, bool]:
        config, count = self._settings.config, len(scans) + len(order.surfaces)
        trial, _ = await self._commit(structs.replace(order, dry_run=True, planned_scans=count), prepared)
        assert isinstance(trial, Enrolled)
        # From here on by id, since the name could go to someone else while the scans are checked.
        order = structs.replace(order, id=None if order.mode is EnrolMode.NEW else trial.person.id)
        risk = risk_per_frame(config.door, config.attempt)
        job = Vet(risk, order.id, order.mode is EnrolMode.ADD, order.surfaces)

        # Hold the worker until the commit, or two enrolments of one face could both pass as new.
        async with self._worker.turn(WAIT_AT_START_S) as process:
            vetted = await process.do(job, config.worker.deadline_s * (count + 1), scans)
            if reason := vetted.refusal:
                return Refused(reason, reason.sentence, vetted.detail, vetted.scan), False
            return await self._commit(order, replace(prepared, vetted=vetted, matcher=self._worker.matcher))

    async def _commit(self, order: PersonChange, prepared: Prepared) -> tuple[Reply, bool]:
        """Apply the change in one commit. Returns the reply, and whether a scan or a person was erased."""
        config = self._settings.config

        def work(store: Store) -> tuple[Reply, bool]:
            with store.dry_run() if order.dry_run else nullcontext():
                reply = PeopleChanges(store, config, order.by).apply(order, prepared)
            return reply, any(each.erases for each in store.people.changes)

        if order.dry_run or isinstance(order, ForgetEntries):  # kept scans are this door's own
            return await self._store_thread.do(work, use_reserve=not order.dry_run)
        reply, erases = await self._shared.commit(
            work, use_reserve=not isinstance(order, Enrol), touched=_taken_away(order)
        )
        # In a site, a new person gets their number only once the change has come back from the broker.
        if self._shared.site and isinstance(reply, Enrolled):
            uid = reply.person.uid
            with suppress(Refusal):
                person = await self._store_thread.do(
                    lambda store: store.people.get(store.people.number_for(uid)).person
                )
                reply = structs.replace(reply, person=person)
        return reply, erases

    async def _finish_erasing(self) -> None:
        """Wait until deleted data is wiped from the files.

        Raises `Refusal` on timeout; the wipe is retried.
        """
        give_up_s = time.monotonic() + _ERASE_WAIT_S
        while cause := self._store_thread.not_erased:
            if time.monotonic() > give_up_s:
                raise Refusal(Reason.NOT_ERASED, cause)
            await asyncio.sleep(0.1)

    async def _hashed_pins(self, order: Enrol | Change) -> PinChange | None:
        """`None` if the order changes neither PIN."""
        given, kinds = order.terms.given, {"pin": "usual", "duress_pin": "duress"}
        typed = {
            kind: None if given[name] is None else tidy_pin(given[name])
            for name, kind in kinds.items()
            if name in given
        }
        if not typed:
            return None
        is_new = isinstance(order, Enrol) and order.mode is EnrolMode.NEW
        before = (
            None if is_new else await self._store_thread.do(lambda store: store.people.get(whom(order)).pins)
        )
        return await asyncio.to_thread(PinChange.hashed, before, typed)


def _taken_away(order: PersonChange) -> list[str]:
    """The fields that an order restricts, whatever they now seem to hold."""
    if isinstance(order, Change) and order.terms.only_takes_away:
        return ["pins" if name.endswith("pin") else name for name in order.terms.given]
    return ["face"] if isinstance(order, Withdraw) else []
