"""The way by which a change to people, hours or logins is made at a door that is part of a site."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from appliance.daemon.site.replication import Replication
from appliance.reasons import Reason, Refusal
from appliance.site.broker_config import ENVELOPE
from appliance.site.fields import LOCKDOWNS, LOGINS, PERSON, TIMETABLE, only_takes_away
from appliance.site.link import FAILURES, Link, Overtaken
from appliance.site.replica import Replica
from appliance.store.database import Store
from appliance.store.event_search import Search

PATIENCE_S = 8.0  # within the time that a client waits

T = TypeVar("T")


@dataclass
class _NeedsBroker(Exception, Generic[T]):
    """The exception that rolls back a change which gives access. It carries the change, as envelopes."""

    result: T
    drafts: list[bytes]


async def make_change(
    replication: Replication, link: Link | None, work: Callable[[Store], T], touched: Collection[str]
) -> T:
    """Raises `Refusal`. What only takes access away is committed at once, and sent when the broker allows.

    Anything else is checked against an up-to-date copy, and counts only if the stream has not moved on.
    `touched` fields count as changed even if they seem not to, since this copy may be behind.
    """
    attempt = partial(_attempt, work, touched)
    try:
        return await replication.do(attempt, use_reserve=True)
    except (_NeedsBroker, Refusal) as obstacle:
        if not link:
            raise obstacle if isinstance(obstacle, Refusal) else Refusal(Reason.BROKER_AWAY) from None
    is_in_doubt = False
    try:
        async with asyncio.timeout(PATIENCE_S), replication.lock:
            while True:
                with suppress(Overtaken):
                    await catch_up(replication, link)
                    try:
                        return await replication.do(attempt)
                    except _NeedsBroker as change:
                        is_in_doubt = True
                        for draft in change.drafts:
                            await replication.append(link, ENVELOPE, draft)
                        result: T = change.result
                        return result
                is_in_doubt = False
    except FAILURES as error:
        detail = "it did not answer in time, so check whether the change was made" if is_in_doubt else ""
        raise Refusal(Reason.BROKER_AWAY, detail) from error


async def catch_up(replication: Replication, link: Link) -> None:
    """Until both hold the same. Raises `Overtaken`."""
    await replication.read_new(link)
    while not replication.has_sent_all:
        await replication.send_missing(link)
        await replication.read_new(link)


def _attempt(work: Callable[[Store], T], touched: Collection[str], replica: Replica) -> T:
    store = replica.store
    documents: dict[str, Any] = {TIMETABLE: store.timetable, LOGINS: store.logins, LOCKDOWNS: store.lockdowns}
    before, last_event = {key: each.get() for key, each in documents.items()}, store.log.head.get().last_id
    result = work(store)

    keys: dict[str, int | None] = {key: None for key, each in documents.items() if each.get() != before[key]}
    keys |= {
        f"{PERSON}{store.people.uid_of(each.person_id)}": each.person_id for each in store.people.changes
    }
    differences = {key: replica.differences(key, touched) for key in keys}
    changes = {key: changed for key, (_, changed) in differences.items() if changed}
    if all(only_takes_away(key, *differences[key]) for key in changes):
        for key, changed in changes.items():
            replica.record(key, changed)
        return result
    events, _, _ = store.log.page(Search(), last_event, False, lambda _: None)
    drafts = [
        replica.draft(
            key, changed, tuple((e.event, e.detail, e.by) for e in events if e.person_id == keys[key])
        )
        for key, changed in changes.items()
    ]
    raise _NeedsBroker(result, drafts)
