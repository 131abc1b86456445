"""The operator's orders about the log and its alerts."""

from typing import Annotated, Literal

import msgspec

from appliance.access.records import (
    Alert,
    Event,
    EventFilter,
)
from appliance.protocol.messages.base import Count, Order, Reply


class ReadLog(Order, frozen=True, tag="read_log"):
    """A request for a page of the log, beyond the id `start`."""

    filter: EventFilter = EventFilter()
    start: Count | None = None
    backwards: bool = False
    count_only: bool = False
    most: Annotated[int, msgspec.Meta(ge=1, le=2**62)] | None = None  # events in the page


class LogPage(Reply, frozen=True, tag="events"):
    """A page of events, the id to go on from, and whether more are left to search."""

    events: list[Event]
    reached: int
    more: bool
    count: int = 0


class LogNote(Order, frozen=True, tag="note"):
    """An order to log what an operator did without the daemon."""

    event: Literal["backed_up", "login", "reviewed"]
    detail: Annotated[str, msgspec.Meta(max_length=500)] = ""


class Noted(Reply, frozen=True, tag="noted"):
    """The reply to `LogNote`."""


class ReadAlerts(Order, frozen=True, tag="read_alerts"):
    """A request for the alarms and duress PINs that nobody has acknowledged."""


class Acknowledge(Order, frozen=True, tag="acknowledge"):
    """An order to acknowledge alerts, `up_to` the newest `event_id` that the operator saw."""

    up_to: Count


class Alerts(Reply, frozen=True, tag="alerts"):
    """The alerts that are not acknowledged, oldest first."""

    alerts: list[Alert]


LogRequest = ReadLog | LogNote | ReadAlerts | Acknowledge
