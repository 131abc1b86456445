"""Alarms and duress PINs that nobody has acknowledged yet. Each function runs on the store's thread."""

from collections.abc import Sequence

from msgspec.structs import replace

from appliance.access.records import Alert, EventKind
from appliance.protocol.messages import Acknowledge, Alerts
from appliance.store.backlog import Entry
from appliance.store.database import Store


def read_alerts(unlogged: Sequence[Entry], store: Store) -> Alerts:
    """`unlogged` are the events that wait for a full store. They cannot be acknowledged yet."""
    waiting = {
        (each.detail or each.kind, each.person_id): each.time
        for each in unlogged
        if each.kind in (EventKind.ALARM, EventKind.DURESS)
    }
    alerts = [
        *store.log.alerts_after(store.acknowledged.get()),
        *(Alert(kind, person_id, 1, time, time, 0) for (kind, person_id), time in waiting.items()),
    ]
    here = store.place.get().door or None
    return Alerts([replace(each.named(store.people.name_of), door=each.door or here) for each in alerts])


def acknowledge(order: Acknowledge, store: Store) -> Alerts:
    """Acknowledge all up to the event that the operator saw, and none that came since."""
    if seen := store.log.alerts_after(store.acknowledged.get(), order.up_to):
        store.acknowledged.put(max(each.event_id for each in seen))
        kinds = ", ".join(sorted({each.kind for each in seen}))
        store.log.add(EventKind.ACKNOWLEDGED, detail=kinds, by=order.by)
    return read_alerts((), store)
