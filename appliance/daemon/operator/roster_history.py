"""What is remembered of the rosters that were synced, to tell a stale one. For the store's thread."""

from appliance.access.records import EventKind
from appliance.protocol.messages import LastSync, NoteSync
from appliance.store.database import Store

_REMEMBERED = 2000  # different lists of ids, which is over five years of nightly changes


def last_sync(store: Store) -> LastSync:
    return LastSync(next(iter(store.synced.get()), None), store.roster_checksums.get())


def note_sync(order: NoteSync, store: Store) -> LastSync:
    store.synced.put([min(order.dated, store.clock.now())])  # a future date would block later files
    if order.checksum is not None and order.checksum not in (known := store.roster_checksums.get()):
        store.roster_checksums.put([*known, order.checksum][-_REMEMBERED:])
    store.log.add(EventKind.ROSTER_SYNCED, detail=order.detail, by=order.by)
    return last_sync(store)
