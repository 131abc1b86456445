"""The operator's work on people. What is slow is done away from the store, and the gallery follows."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from appliance.access.attempts import risk_per_frame
from appliance.access.pin_change import PinChange
from appliance.access.pins import tidy_pin
from appliance.daemon.jobs import Vet
from appliance.daemon.keeper import Keeper
from appliance.daemon.kept_entries import KeptEntries
from appliance.daemon.register import Register
from appliance.daemon.settings import Settings
from appliance.daemon.worker import WAIT_AT_START_S, Worker
from appliance.protocol import messages
from appliance.protocol.messages import Change, Enrol, EnrolMode
from appliance.protocol.wire import RawScan
from appliance.reasons import Reason, Refusal
from appliance.records import Person, Timetable
from appliance.store.database import Store
from appliance.verdict import Enrolment

_ROUND_S, _ROUNDS_AN_HOUR = 60.0, 60
_ERASE_WAIT_S = 5.0  # a backup that is being made holds up an erasure for a moment

T = TypeVar("T")


class Registrar:
    def __init__(self, settings: Settings, keeper: Keeper, worker: Worker) -> None:
        self._settings = settings
        self._keeper = keeper
        self._worker = worker

    async def enrol(self, order: Enrol, scans: Sequence[RawScan]) -> messages.Enrolled | messages.Refused:
        config, count = self._settings.config, len(scans) + len(order.surfaces)
        pins = await self._hash_pins(order)
        draft = await self._do(order.by, lambda register: register.draft(order, pins, count))
        person_id = draft.person.id
        if not count:
            person = await self._do(order.by, lambda r: r.enrol(order, person_id, pins, Enrolment(), ""))
            return messages.Enrolled(person, [])
        risk = risk_per_frame(config.door.risk, config.attempt.max_scored)
        job = Vet(risk, person_id or None, order.mode is EnrolMode.ADD, order.surfaces)

        # The turn lasts until the commit, so that two enrolments cannot both find a face free.
        async with self._worker.turn(WAIT_AT_START_S) as process:
            vetted = await process.do(job, config.worker.deadline_s * (count + 1), scans)
            if reason := vetted.refusal:
                return messages.Refused(reason, reason.sentence, vetted.detail, vetted.scan)
            matcher = self._worker.matcher
            person = await self._do(order.by, lambda r: r.enrol(order, person_id, pins, vetted, matcher))
            for changed in (person.id, *vetted.matched):  # a look-alike's kept entries are forgotten
                self._worker.changed(changed)
        names = await self._keeper.do(lambda store: list(map(store.people.name_of, vetted.similar)))
        return messages.Enrolled(person, list(filter(None, names)))

    async def change(self, order: Change) -> Person:
        pins = await self._hash_pins(order)
        person = await self._do(order.by, lambda register: register.change(order, pins), use_reserve=True)
        if order.terms.learn_from_entries is False or order.terms.needs_badge:
            await self._finish_erasing(person.id)
        return person

    async def forget_entries(self, order: messages.ForgetEntries) -> Person:
        def forget(store: Store) -> Person:
            return KeptEntries(store, order.by).forget(store.people.named(order.name), order.times)

        person = await self._keeper.do(forget, use_reserve=True)
        await self._finish_erasing(person.id)
        return person

    async def withdraw(self, order: messages.Withdraw) -> Person:
        def erase(register: Register) -> Person:
            return register.erase_face(register.store.people.named(order.name), "consent withdrawn")

        person = await self._do(order.by, erase, use_reserve=True)
        await self._finish_erasing(person.id)
        return person

    async def remove(self, order: messages.Remove) -> messages.Removed:
        def remove(register: Register) -> messages.Removed:
            person_id = register.store.people.id_of(order.name)
            name = register.store.people.name_of(person_id) or order.name
            register.remove(person_id)
            return messages.Removed(person_id, name)

        removed = await self._do(order.by, remove, use_reserve=True)
        await self._finish_erasing(removed.id)
        return removed

    async def export(self, order: messages.Export) -> messages.Parcel:
        return await self._do(order.by, lambda register: register.export(order.name))

    async def set_timetable(self, order: messages.SetTimetable) -> Timetable:
        changes = bool(order.groups or order.holidays)
        return await self._do(order.by, lambda register: register.set_timetable(order), use_reserve=changes)

    async def run(self) -> None:
        """Keep the site's age, and erase whoever is due."""
        refiled = False
        for number in itertools.count():
            with suppress(Refusal):
                if not refiled:
                    await self._do("", Register.refile_badges)
                    refiled = True
                if number % _ROUNDS_AN_HOUR == 0:
                    await self._do("", Register.follow_corrected_clock)
                while not self._settings.fault and (
                    erased := await self._do("", Register.erase_due, use_reserve=bool(self._keeper.fault))
                ):
                    for person_id in erased:
                        self._worker.changed(person_id)
                await self._keeper.do(lambda store: store.clock.save_if_stale())
            await asyncio.sleep(_ROUND_S)

    async def _do(self, by: str, work: Callable[[Register], T], *, use_reserve: bool = False) -> T:
        config = self._settings.config
        return await self._keeper.do(lambda store: work(Register(store, config, by)), use_reserve=use_reserve)

    async def _finish_erasing(self, person_id: int) -> None:
        """Raises `Refusal` if their face cannot be wiped from the files soon. The keeper goes on trying."""
        self._worker.changed(person_id)
        give_up_s = time.monotonic() + _ERASE_WAIT_S
        while cause := self._keeper.not_erased:
            if time.monotonic() > give_up_s:
                raise Refusal(Reason.NOT_ERASED, cause)
            await asyncio.sleep(0.1)

    async def _hash_pins(self, order: Enrol | Change) -> PinChange | None:
        """Hashing is slow, so it is done before the commit. `None` if the order changes neither PIN."""
        given = order.terms.given
        kinds = {
            kind: given[name] for kind, name in (("usual", "pin"), ("duress", "duress_pin")) if name in given
        }
        if not kinds:
            return None
        typed = {kind: None if pin is None else tidy_pin(pin) for kind, pin in kinds.items()}
        record = await self._keeper.do(lambda store: store.people.with_name(order.name))
        return await asyncio.to_thread(PinChange.hashed, record.pins if record else None, typed)
