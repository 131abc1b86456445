"""Erases people who are long unused or expired.

It goes by the site's age (see `store.clock`), so a clock that jumps ahead erases nobody at once.
"""

import asyncio
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from appliance.access.identity import plain_text
from appliance.access.records import EventKind
from appliance.backup.restore import delete_replaced_stores
from appliance.config.schema import Config
from appliance.daemon.operator.people_changes import PeopleChanges
from appliance.daemon.settings import Settings
from appliance.daemon.shared_changes import SharedChanges
from appliance.daemon.store_thread import StoreThread
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.store.person_record import Record

_DAY_S = 86_400
_ERASED_AT_ONCE, _READ_AT_ONCE = 50, 200  # so that a long purge never keeps the door waiting
_GRACE_S = 7 * _DAY_S  # for noticing that a new time is wrong, before it erases anyone
_MAYBE_A_WRONG_YEAR = timedelta(days=300)
_ROUND_S, _ROUNDS_AN_HOUR = 60.0, 60

T = TypeVar("T")


async def keep_tidy(settings: Settings, store_thread: StoreThread, shared: SharedChanges) -> None:
    """Each minute: erase whoever is due, and save the site's age. Each hour: delete old replaced stores."""

    async def do(work: Callable[[Retention], T]) -> T:
        return await store_thread.do(lambda store: work(Retention(store, settings.config)))

    async def erase_some() -> bool:
        """In a site only a manager erases, and counts as unused only what is so at every door."""
        if (site := await shared.find_site()) and not site.may_erase_expired:
            return False
        knows_use = not site or await site.knows_all_use()

        def erase(store: Store) -> list[int]:
            return Retention(store, settings.config).erase_due(knows_use=knows_use)

        return bool(await shared.commit(erase, use_reserve=bool(store_thread.fault)))

    for number in itertools.count():
        is_hourly = number % _ROUNDS_AN_HOUR == 0
        with suppress(Refusal):
            if not await shared.find_site():
                await do(Retention.refile_badges)
        with suppress(Refusal):
            if is_hourly:
                ids = await store_thread.do(lambda store: store.people.ids_with_an_end())
                for start in range(0, len(ids), _READ_AT_ONCE):
                    await do(
                        partial(Retention.follow_corrected_clock, ids=ids[start : start + _READ_AT_ONCE])
                    )
            while not settings.fault and await erase_some():
                pass
            await store_thread.do(lambda store: store.clock.save_if_stale())
        with suppress(Refusal, OSError):
            if is_hourly and not settings.fault:
                today = await store_thread.do(lambda store: store.clock.age_days())
                await asyncio.to_thread(delete_replaced_stores, settings.config, today)
        await asyncio.sleep(_ROUND_S)


@dataclass(frozen=True)
class Retention:
    """The retention rules, for use on the store's thread."""

    store: Store
    config: Config

    def erase_due(self, *, knows_use: bool = True) -> list[int]:
        """Erase one batch of those who are due. Returns their ids."""
        privacy, clock = self.config.privacy, self.store.clock
        unused_s, expired_s = (
            clock.age_s() - _DAY_S * days for days in (privacy.unused_days, privacy.expired_days)
        )
        unused_s = unused_s if knows_use else -math.inf
        changes, erased = PeopleChanges(self.store, self.config, by=""), list[int]()
        for record in self.store.people.due(unused_s, expired_s):
            person, use = record.person, record.use
            if use.used_s < unused_s:
                changes.remove(person.id, f"unused for {privacy.unused_days:g} days")
            elif person.scans and person.expired and use.expires_s is not None and use.expires_s < expired_s:
                # Their PIN goes too, or extending their stay would let them in with no face.
                no_pins = replace(record.with_person(has_pin=False, has_duress_pin=False), pins=None)
                changes.erase_face(no_pins, "their access has ended")
            else:
                continue
            erased.append(person.id)
            if len(erased) == _ERASED_AT_ONCE:
                break
        return erased

    def follow_new_time(self, jump: timedelta) -> None:
        """Recompute when each person's access ends, as a site age, after the operator has set the clock."""
        clock = self.store.clock
        for record, expires_s, until in self._ending(self.store.people.ids_with_an_end()):
            if until > clock.now():
                self.store.people.put_use(record.with_use(expires_s=clock.age_at(until)))
            elif (ended_s := clock.age_s() + _GRACE_S * (jump > _MAYBE_A_WRONG_YEAR)) < expires_s:
                self.store.people.put_use(record.with_use(expires_s=ended_s))

    def follow_corrected_clock(self, ids: Iterable[int]) -> None:
        """Bring these people's erasures forward if a time source has corrected the clock."""
        for record, expires_s, until in () if self.store.clock_doubt() else self._ending(ids):
            if record.person.expired and (latest_s := self.store.clock.age_at(until) + _GRACE_S) < expires_s:
                self.store.people.put_use(record.with_use(expires_s=latest_s))

    def refile_badges(self) -> None:
        """Once: a store of version 1 may hold badges in full-width digits, which are now read as ASCII."""
        if self.store.has_plain_badges.get():
            return
        people = self.store.people
        for person in people.all():
            if person.badge and (badge := plain_text(person.badge)) != person.badge:
                if people.with_badge(badge):
                    detail = "their badge is also someone else's. Give one of them another"
                    self.store.log.add(EventKind.FAULT, person.id, Reason.BADGE_TAKEN, detail=detail)
                else:
                    people.put(people.get(person.id).with_person(badge=badge))
        self.store.has_plain_badges.put(True)

    def _ending(self, ids: Iterable[int]) -> Iterator[tuple[Record, float, datetime]]:
        """Each record that has a face and an end, with that end as the site's age and as a time."""
        for person_id in ids:
            record = None
            with suppress(Refusal):
                record = self.store.people.with_id(person_id)
            if record and record.use.expires_s is not None and record.person.valid_until:
                yield record, record.use.expires_s, record.person.valid_until
