"""Keeping and forgetting scans from people's entries. Each runs on the store's thread, as one commit."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from appliance.access.changing_faces import may_keep, with_entry
from appliance.access.records import EventKind, Person
from appliance.recognition.verdict import Capture, Origin
from appliance.store.captures import StoredFace
from appliance.store.database import Store
from appliance.store.person_record import Record


@dataclass(frozen=True)
class KeptEntries:
    """The operations that add and erase the scans kept from people's entries."""

    store: Store
    by: str = ""

    def keep(self, person_id: int, checked_against: StoredFace, capture: Capture) -> None:
        """Add the scan, unless their face or their terms changed while it was checked."""
        people, now = self.store.people, self.store.clock.now()
        record = people.with_id(person_id)
        if record and may_keep(record.person, now) and people.face(person_id) == checked_against:
            people.put_face(
                record, checked_against.matcher, with_entry(checked_against.captures, capture, now)
            )
            self.store.log.add(EventKind.ENTRY_KEPT, person_id)

    def forget(self, record: Record, times: Collection[datetime] | None = None) -> Person:
        """Erase the kept scans that were taken at these `times`, or else all of them."""
        person = record.person
        gone = set(person.kept_entries).intersection(person.kept_entries if times is None else times)
        if gone and (face := self.store.people.face(person.id)):
            left = [
                each for each in face.captures if not (each.origin is Origin.ENTRY and each.taken in gone)
            ]
            person = self.store.people.put_face(record, face.matcher, left).person
            self.store.log.add(EventKind.ENTRIES_FORGOTTEN, person.id, detail=str(len(gone)), by=self.by)
        return person
