"""What the store keeps and the operator reads: people, groups, the door's state and the events of the log."""

from collections.abc import Callable
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated

import msgspec

from appliance.config.schema import Direction
from appliance.reasons import Reason

DEFAULT_GROUP = "all-hours"
SearchText = Annotated[str, msgspec.Meta(max_length=200)]


class ScansDue(StrEnum):
    """Why someone should be scanned again."""

    OFTEN_REFUSED = "often_refused"
    BARELY_PASSES = "barely_passes"


class Passage(msgspec.Struct, frozen=True):
    """Someone's latest grant at a door that faces in or out."""

    time: datetime
    door: str
    direction: Direction


class Place(msgspec.Struct, frozen=True):
    """This door's place in a site. `door` is empty at a door on its own."""

    door: str = ""
    site_id: str = ""
    board: str = ""  # new at each joining, since a replacement board numbers its events afresh
    tag_key: bytes = b""  # for keyed hashes that are the same at every door
    in_step: datetime | None = None  # about when it last was
    was_restored: bool = False  # its people must be made to agree with its envelopes again
    awaits_site: bool = False  # it may have forgotten removals, so it admits nobody until it has caught up

    def with_(self, **changes: object) -> "Place":
        return msgspec.structs.replace(self, **changes)


class Managed(msgspec.Struct, frozen=True):
    """What is noted of a person whom the roster manages."""

    id: str  # the roster's own
    is_missing: bool = False  # they are suspended only because the roster no longer lists them
    operators_dates: tuple[str, ...] = ()  # an operator set these terms, so the roster does not widen them
    taken_badges: tuple[str, ...] = ()  # an operator took these away, so the roster does not give them back
    taken_groups: tuple[str, ...] = ()  # likewise


class Person(msgspec.Struct, frozen=True):
    """An enrolled person. What concerns their use, such as `last_entry` and `scans_due`, is this door's."""

    id: int  # at this door. It is never given to anyone else, even after a removal
    name: str
    enrolled: datetime
    last_used: datetime
    scans: int = 0
    consent: str | None = None  # to the keeping of their face
    consented: datetime | None = None
    badge: str | None = None
    groups: tuple[str, ...] = ()
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    suspended: bool = False
    long_unlock: bool = False
    needs_badge: bool = False  # someone else has much the same face
    has_pin: bool = False
    has_duress_pin: bool = False
    scans_due: ScansDue | None = None
    learn_from_entries: bool = False  # they have agreed that scans of them at the door may be kept
    kept_entries: tuple[datetime, ...] = ()  # when each of those was taken
    uid: str = ""  # the same at every door
    revision: int = 0  # it rises with each change to their record
    expired: bool = False  # by the door's clock
    last_entry: datetime | None = None
    awaits_face: bool = False  # they cannot enter until their face is enrolled, or they decline that
    roster: Managed | None = None
    passage: Passage | None = None

    def at(self, now: datetime) -> "Person":
        """With `expired` as it is at that time."""
        expired = self.valid_until is not None and self.valid_until <= now
        return self if expired == self.expired else msgspec.structs.replace(self, expired=expired)

    @property
    def has_a_way_in(self) -> bool:
        if self.needs_badge and not self.badge:
            return False
        return bool(self.scans or (self.badge and self.has_pin and not self.awaits_face))


class Timetable(msgspec.Struct, frozen=True):
    """The access groups with their hours, and the holidays."""

    groups: dict[str, tuple[str, ...]]  # each one's hours
    holidays: frozenset[date] = frozenset()
    doors: dict[str, tuple[str, ...]] = {}  # in a site, those that each group opens

    def at(self, door: str) -> "Timetable":
        """With only the groups that open this door. Every group opens a door that has no name."""
        here = {
            name: hours for name, hours in self.groups.items() if not door or door in self.doors.get(name, ())
        }
        return Timetable(here, self.holidays)


class DoorState(StrEnum):
    """The lock's state, as last commanded. It is unknown while the relay board is disconnected."""

    LOCKED = "locked"
    UNLOCKED = "unlocked"
    UNKNOWN = "unknown"


class DoorMode(StrEnum):
    """The mode that the operator has put the door in."""

    NORMAL = "normal"
    HOLD_OPEN = "hold_open"
    LOCKDOWN = "lockdown"


class Cause(StrEnum):
    """Why the door is unlocked, the strongest first."""

    FIRE = "fire"
    HOLD_OPEN = "hold_open"
    FREE_PASSAGE = "free_passage"
    EXIT_BUTTON = "exit_button"
    ENTRY = "entry"


class Alarm(StrEnum):
    """A kind of alarm."""

    ENTERED_TWICE = "entered_twice"
    FIRE = "fire"
    FORCED_OPEN = "forced_open"
    HELD_OPEN = "held_open"
    REPEATED_FAILURES = "repeated_failures"
    TAMPER = "tamper"


class EventKind(StrEnum):
    """A kind of event in the log."""

    STARTED = "started"
    STOPPED = "stopped"
    GRANTED = "granted"
    VERIFIED = "verified"
    DENIED = "denied"
    UNLOCKED = "unlocked"
    MODE_SET = "mode_set"
    ALARM = "alarm"
    ALARM_ENDED = "alarm_ended"
    DURESS = "duress"
    ACKNOWLEDGED = "acknowledged"
    ENROLLED = "enrolled"
    SCANS_ADDED = "scans_added"
    SCANS_REPLACED = "scans_replaced"
    ENTRY_KEPT = "entry_kept"
    ENTRIES_FORGOTTEN = "entries_forgotten"
    CHANGED = "changed"
    FACE_ERASED = "face_erased"
    REMOVED = "removed"
    ROSTER_SYNCED = "roster_synced"
    TIMETABLE_SET = "timetable_set"
    CLOCK_SET = "clock_set"
    RELOADED = "reloaded"
    EXPORTED = "exported"
    BACKED_UP = "backed_up"
    RESTORED = "restored"
    REVIEWED = "reviewed"
    LOGIN = "login"
    SITE_CHANGED = "site_changed"
    PAIRED = "paired"
    REVOKED = "revoked"
    FAULT = "fault"
    MENDED = "mended"


class Event(msgspec.Struct, frozen=True):
    """An event in the log.

    The log holds only `person_id`. `person` is looked up on reading, so a removal erases it.
    """

    id: int
    time: datetime
    event: EventKind
    person_id: int | None
    reason: Reason | None
    score: float | None
    detail: str
    by: str  # the operator, if one did it
    person: str | None
    door: str | None = None  # in a site


class Alert(msgspec.Struct, frozen=True):
    """The alarms of one `kind`, or one person's uses of their duress PIN, that are not acknowledged yet."""

    kind: str  # an `Alarm`, or "duress"
    person_id: int | None
    count: int
    first: datetime
    last: datetime
    event_id: int  # of the last
    door: str | None = None
    person: str | None = None

    def named(self, names: Callable[[int], str | None]) -> "Alert":
        return msgspec.structs.replace(self, person=names(self.person_id)) if self.person_id else self


_PersonId = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class EventFilter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A filter for the log. An event must match every field given; `outcomes` are kinds or reasons."""

    person: str | _PersonId | tuple[_PersonId, ...] | None = None  # a name, an id, or any of several ids
    since: str | None = None
    until: str | None = None
    outcomes: tuple[str, ...] = ()
    door: str | None = None
    search: SearchText | None = None  # for people, in place of `person`
