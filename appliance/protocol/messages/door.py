"""The operator's orders about the door, its health and the other doors of its site."""

from datetime import datetime
from typing import Annotated

import msgspec

from appliance.access.records import (
    DoorMode,
)
from appliance.protocol.messages.base import Name, Order, Reply
from appliance.protocol.messages.notices import DoorStatus
from appliance.protocol.messages.scanner import Camera
from appliance.reasons import Reason


class Status(Order, frozen=True, tag="status"):
    """A request for the daemon's health."""


class Health(Reply, frozen=True, tag="health"):
    """The daemon's health. Any of `faults` means that it is not `ready`; `warnings` do not."""

    ready: bool
    people: int | None
    door: DoorStatus
    relay: str
    time: datetime | None
    last_frame_s: float | None  # how long ago a scanner last sent one
    faults: dict[Reason, str]
    warnings: dict[str, str]
    hold_ends: datetime | None = None


class ReadMetrics(Order, frozen=True, tag="read_metrics"):
    """A request for the figures that monitoring needs."""


class Metrics(Reply, frozen=True, tag="metrics"):
    """Counts since the daemon started. `frames_within` counts frames by a bound on their time."""

    health: Health
    name: str | None  # this door's, in a site
    decisions: dict[Reason, int]
    frames: int
    frames_s: float
    frames_within: list[tuple[float, int]]
    cameras: list[Camera]
    backup_age_s: float | None
    site_lag_s: float | None


class ListCameras(Order, frozen=True, tag="list_cameras"):
    """A request for the cameras' status."""


class CameraList(Reply, frozen=True, tag="cameras"):
    """The reply to `ListCameras`."""

    cameras: list[Camera]


class ListUnknownBadges(Order, frozen=True, tag="list_unknown_badges"):
    """A request for the unknown badges that were shown in the last few minutes. The reply is `Names`."""


class Unlock(Order, frozen=True, tag="unlock"):
    """An order to unlock this door, or another `door` of its site, once."""

    sent_s: float
    door: Name | None = None
    unless_lockdown: bool = False


class SetMode(Order, frozen=True, tag="set_mode", omit_defaults=True):  # as older doors lack the last field
    """An order to set the door's mode. A hold-open ends by itself after `for_s`."""

    mode: DoorMode
    sent_s: float
    for_s: Annotated[float, msgspec.Meta(ge=0.1, le=366 * 86_400)] | None = None
    door: Name | None = None
    unless_lockdown: bool = False

    def __post_init__(self) -> None:
        if self.for_s != self.for_s:  # JSON would write it as null, which means no end
            raise ValueError("`for_s` is NaN")


class SetClock(Order, frozen=True, tag="set_clock"):
    """An order to set the site's time or, with `None`, to trust the system's clock."""

    time: str | None = None


class Reload(Order, frozen=True, tag="reload"):
    """An order to reread the config."""


class Reloaded(Reply, frozen=True, tag="reloaded"):
    """The reply to `Reload`: the changed sections that need a restart."""

    after_restart: list[str]


class ListDoors(Order, frozen=True, tag="list_doors"):
    """A request for the site's doors. It waits up to `wait_s` for those that are online to confirm."""

    wait_s: Annotated[float, msgspec.Meta(ge=0, le=5)] = 0


class SiteDoor(msgspec.Struct, frozen=True):
    """A door of the site. It has `confirmed` if it holds every change that the answering door does."""

    name: str
    manager: bool
    online: bool
    confirmed: bool
    heard_s: float | None = None  # how long ago
    door: DoorStatus | None = None
    faults: tuple[Reason, ...] = ()
    is_this: bool = False


class DoorList(Reply, frozen=True, tag="doors"):
    """The reply to `ListDoors`. It is empty at a door on its own."""

    doors: list[SiteDoor]


class RevokeDoor(Order, frozen=True, tag="revoke_door"):
    """An order to shut a door out of the site. The reply is `Names`."""

    name: Name


DoorRequest = (
    Status
    | ReadMetrics
    | ListCameras
    | ListUnknownBadges
    | Unlock
    | SetMode
    | SetClock
    | Reload
    | ListDoors
    | RevokeDoor
)
