"""What the store holds of a person: their record and, separately, their usage data at this door."""

from datetime import datetime

import msgspec
from msgspec.structs import replace

from appliance.access.changing_faces import scans_due
from appliance.access.pins import Pins
from appliance.access.records import Passage, Person


class Use(msgspec.Struct, frozen=True):
    """A person's usage data at this door. It changes no revision. Times in seconds are the site's age."""

    last_used: datetime
    used_s: float
    expires_s: float | None = None  # when their validity ends
    margins: tuple[float, ...] = ()  # see `changing_faces`
    kept_entries: tuple[datetime, ...] = ()
    last_entry: datetime | None = None
    passage: Passage | None = None


class Shared(msgspec.Struct, frozen=True):
    """The part of a record that would be the same at any door."""

    person: Person
    pins: Pins | None = None

    def as_seen(self, use: Use, now: datetime) -> "Record":
        person = replace(
            self.person,
            last_used=use.last_used,
            last_entry=use.last_entry,
            passage=use.passage,
            scans_due=scans_due(use.margins),
            kept_entries=use.kept_entries,
        )
        return Record(person.at(now), self.pins, use)


class Record(msgspec.Struct, frozen=True):
    """A person, with the PIN hashes and usage data that the operator never sees.

    To change a field that is local to this door, change `use`.
    """

    person: Person
    pins: Pins | None
    use: Use

    @property
    def shared(self) -> Shared:
        own = {"last_used": self.person.enrolled, "scans_due": None, "kept_entries": (), "expired": False}
        return Shared(replace(self.person, **own, last_entry=None, passage=None), self.pins)

    def with_person(self, **changes: object) -> "Record":
        return replace(self, person=replace(self.person, **changes))

    def with_use(self, **changes: object) -> "Record":
        return replace(self, use=replace(self.use, **changes))

    def without_face(self) -> "Record":
        """The record with no scans, and without the consent, margins and kept entries that go with them."""
        record = self.with_person(
            scans=0, consent=None, consented=None, learn_from_entries=False, awaits_face=False
        )
        return record.with_use(margins=(), kept_entries=())
