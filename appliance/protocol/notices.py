"""Notices as the event stream carries them: each with its time, an event's id, and the door's name."""

from datetime import datetime

from msgspec.structs import asdict

from appliance.protocol.messages import Decision, DoorStatus, Duress, Guidance, Notice


class DecisionNotice(Decision, frozen=True, kw_only=True, tag="decision"):
    """A `Decision` on the stream."""

    time: datetime
    event_id: int
    door: str | None


class DoorNotice(DoorStatus, frozen=True, kw_only=True, tag="door"):
    """A `DoorStatus` on the stream."""

    time: datetime
    event_id: int
    door: str | None


class DuressNotice(Duress, frozen=True, kw_only=True, tag="duress"):
    """A `Duress` on the stream."""

    time: datetime
    event_id: int
    door: str | None


class GuidanceNotice(Guidance, frozen=True, kw_only=True, tag="guidance"):
    """A `Guidance` on the stream."""

    time: datetime
    event_id: int
    door: str | None


Stamped = DecisionNotice | DoorNotice | DuressNotice | GuidanceNotice
_KINDS: dict[type, type[Stamped]] = {
    Decision: DecisionNotice,
    DoorStatus: DoorNotice,
    Duress: DuressNotice,
    Guidance: GuidanceNotice,
}


def stamped(notice: Notice, time: datetime, event_id: int, door: str | None) -> Stamped:
    return _KINDS[type(notice)](**asdict(notice), time=time, event_id=event_id, door=door)
