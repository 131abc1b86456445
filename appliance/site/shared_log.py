"""The site's log: each door sends its own events, and takes in the others'. For the store's thread."""

from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from appliance.access.records import EventKind, Passage
from appliance.config.schema import Direction
from appliance.reasons import Reason, Refusal
from appliance.store.database import Store
from appliance.store.event_search import Search

KEPT = timedelta(days=30)  # at the broker, for managers that are away
_LONGEST_DETAIL = 500  # so that a batch fits in one message


class SharedEvent(msgspec.Struct, frozen=True, array_like=True):
    """An event as it travels. A person is known by the id that is the same at every door."""

    id: int
    time: datetime
    kind: str
    uid: str | None
    reason: str | None
    score: float | None
    detail: str
    by: str


class Batch(msgspec.Struct, frozen=True):
    """Events of one board, oldest first, which has no others to send up to the id `through`."""

    board: str
    through: int
    events: list[SharedEvent]


def next_batch(after: int, store: Store) -> tuple[Batch, bool]:
    """This door's own recent events, and whether more are left."""
    search = Search(since=store.clock.now() - KEPT if not after else None, doors=[""])
    events, reached, more = store.log.page(search, after, False, lambda _: None)
    shared = [
        SharedEvent(
            each.id,
            each.time,
            each.event,
            store.people.uid_of(each.person_id) if each.person_id else None,
            each.reason,
            each.score,
            each.detail[:_LONGEST_DETAIL],
            each.by,
        )
        for each in events
    ]
    return Batch(store.place.get().board, max(reached, after), shared), more


def take_batch(door: str, batch: Batch, store: Store, *, keeps_events: bool) -> None:
    """Note who has used which door and, at a manager, keep the events. Those seen before are passed over."""
    taken, is_own = store.taken_events.get(), batch.board == store.place.get().board
    source = f"{door} {batch.board}"
    for event in batch.events:
        # A board's own events are new to it only after a restore.
        if event.id > taken.get(source, 0) and not (is_own and store.log.had_own(event.id)):
            person_id = store.people.number_for(event.uid) if event.uid else None
            if person_id and event.kind in (EventKind.GRANTED, EventKind.VERIFIED):
                _note_use(door, event, person_id, store)
            with suppress(ValueError):  # a kind that only a later release knows
                kind, reason = EventKind(event.kind), Reason(event.reason) if event.reason else None
                if keeps_events:
                    store.log.add(
                        kind, person_id, reason, event.score, event.detail, event.by, event.time, door
                    )
    if batch.through > taken.get(source, 0):
        store.taken_events.put(taken | {source: batch.through})


def _note_use(door: str, event: SharedEvent, person_id: int, store: Store) -> None:
    with suppress(Refusal):
        if not (record := store.people.with_id(person_id)):
            return
        use, time = record.use, min(event.time, store.clock.now())  # a door's clock may be ahead
        if time > use.last_used:
            record = record.with_use(last_used=time, used_s=store.clock.age_s())
        if event.kind == EventKind.GRANTED:
            record = record.with_use(last_entry=max(time, use.last_entry or time))
            if event.detail in tuple(Direction) and not (use.passage and use.passage.time > time):
                record = record.with_use(passage=Passage(time, door, Direction(event.detail)))
        store.people.put_use(record)
