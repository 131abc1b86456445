"""Carries restrictions over from the replaced site, so a restore never gives back revoked access."""

import operator
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from appliance.access.changing_faces import enrolment_in
from appliance.access.records import Event, EventKind, Timetable
from appliance.config.schema import Asks, Config, Direction, flattened
from appliance.hours import are_within
from appliance.keys.folder import Keys
from appliance.reasons import Refusal
from appliance.store.database import Store
from appliance.store.event_search import Search
from appliance.store.person_record import Record
from appliance.system.files import write_whole

_UNREADABLE = (Refusal, sqlite3.Error, ValueError)
_FACE_CHANGES = (EventKind.SCANS_REPLACED, EventKind.FACE_ERASED)
_CHANGES = (
    *(*_FACE_CHANGES, EventKind.ENTRIES_FORGOTTEN, EventKind.CHANGED, EventKind.REMOVED),
    *(EventKind.TIMETABLE_SET, EventKind.RESTORED),
)
# For each setting that guards the door: whether a changed value lets less through than the old one.
_STRICTER: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("door.risk", "attempt.max_age_s", "attempt.max_failures"), operator.lt),
    "privacy.learn_from_entries": operator.lt,
    **dict.fromkeys(("door.trial", "attempt.back_off_s"), operator.gt),
    **dict.fromkeys(("network.listen", "web.tls_listen"), lambda now, _: now is None),
    **dict.fromkeys(("scanner.zone_min_mm", "scanner.zone_max_mm"), lambda now, _: now is not None),
    **dict.fromkeys(
        ("scanner.max_distance_mm", "scanner.max_turn_deg"), lambda now, old: now and now < (old or 1e9)
    ),
    "door.mode": lambda now, old: _asks_for_more(Asks(now), Asks(old)),
    "door.direction": lambda _, old: old == Direction.OUT,
    "mqtt.commands": operator.lt,
    "mqtt.names": operator.lt,
    "door.free_passage": lambda now, old: not are_within(old, now),
}
_WHY = "carried over a restore"
# A lost store may have given out this many ids since its backup: at once, and then in each second.
_EVENT_IDS, _PERSON_IDS = (10_000_000, 200), (100_000, 1)


@dataclass(frozen=True)
class Changes:
    """The store that is replaced, and the changes in its log since the backup (`None` if unreadable)."""

    store: Store
    events: list[Event] | None
    is_continuation: bool  # it went on from the backup, and did not come from another one

    def people(self, *kinds: EventKind) -> set[int]:
        return {each.person_id for each in self.events or () if each.person_id and each.event in kinds}


def changes_since(restored: Store, current: Store | None) -> Changes | None:
    if current is None:
        return None
    last_id = restored.log.head.get().last_id
    try:
        events = list(_events_after(current, last_id))
        was_restored = any(each.event is EventKind.RESTORED for each in events)
        return Changes(current, events, current.log.head.get().last_id >= last_id and not was_restored)
    except _UNREADABLE:
        return Changes(current, None, is_continuation=True)


def keep_place_in_site(restored: Store, current: Store | None, old_keys: Keys, keys: Keys) -> None:
    """A site's door keeps its newest records and log. Without them, it must first hear from the site."""
    is_carried = False
    with suppress(*_UNREADABLE):
        if current and current.place.get().door:
            with restored.commit():
                restored.take_site_data_from(current)
            is_carried = True
            with suppress(OSError):
                write_whole(keys.list_path("site"), old_keys.list_path("site").read_bytes())
    if (place := restored.place.get()).door:
        restored.place.put(
            place.with_(was_restored=is_carried, awaits_site=place.awaits_site or not is_carried)
        )


def skip_used_ids(restored: Store, current: Store | None, backed_up: datetime) -> None:
    """Skip the event and person ids that the replaced store used. If it is lost, skip far ahead."""
    head, person_id = restored.log.head.get(), restored.people.last_id.get()
    elapsed_s = max(int((datetime.now(UTC) - backed_up).total_seconds()), 0)
    event_gap, person_gap = (at_once + per_s * elapsed_s for at_once, per_s in (_EVENT_IDS, _PERSON_IDS))
    with suppress(*_UNREADABLE):
        if current and (ahead := current.log.head.get().last_id - head.last_id) >= 0:
            event_gap, person_gap = ahead, max(current.people.last_id.get() - person_id, 0)
    head.last_id += event_gap
    restored.log.head.put(head)
    restored.people.last_id.put(person_id + person_gap)


@dataclass(frozen=True)
class CarryOver:
    """The step that applies the old store's restrictions to the `restored` one, in the caller's commit."""

    restored: Store
    since: Changes
    by: str

    def apply(self) -> list[str]:
        """Returns what was carried over, without names."""
        self.restored.clock.keep_up_with(self.since.store.clock)
        backed_up, present = self.restored.people.ids(), set(self.since.store.people.ids())
        removed = self.since.people(EventKind.REMOVED)
        if self.since.is_continuation:
            removed |= set(backed_up) - present
        carried = [self._timetable()]
        for person_id in sorted(removed):  # even those whom the backup lacks, in case a newer one follows
            self.restored.people.delete(person_id)
            carried.append(self._log(EventKind.REMOVED, person_id))
        with suppress(*_UNREADABLE):
            self.restored.people.add_the_removed_of(self.since.store.people)
        changed, new_faces = self.since.people(*_CHANGES), self.since.people(*_FACE_CHANGES)
        for person_id in sorted(set(backed_up) - removed):
            if self.since.is_continuation or person_id in changed:
                in_doubt = self.since.events is None or person_id in changed
                carried.append(
                    self._person(person_id, in_doubt=in_doubt, face_changed=person_id in new_faces)
                )
        for person_id in sorted(changed - removed - set(backed_up)):  # likewise
            self._log(EventKind.FACE_ERASED if person_id in new_faces else EventKind.CHANGED, person_id)
        return list(filter(None, carried))

    def _timetable(self) -> str | None:
        old = self.restored.timetable.get()
        if self.since.is_continuation or any(
            e.event is EventKind.TIMETABLE_SET for e in self.since.events or ()
        ):
            with suppress(*_UNREADABLE):
                now = self.since.store.timetable.get()
                groups = {
                    name: hours if are_within(hours, now.groups[name]) else now.groups[name]
                    for name, hours in old.groups.items()
                    if name in now.groups
                }
                old = Timetable(groups, now.holidays, now.doors)
        if old == self.restored.timetable.get():
            return None
        self.restored.timetable.put(old)
        return self._log(EventKind.TIMETABLE_SET, None)

    def _person(self, person_id: int, *, in_doubt: bool, face_changed: bool) -> str | None:
        """Someone whose newer record is damaged or missing is suspended, if it may have been changed."""
        people, face = self.restored.people, None
        try:
            if (old := people.with_id(person_id)) is None:
                return None
        except Refusal:
            return None  # damaged in the backup, and so shut out
        now = _suspended(old) if in_doubt else old
        with suppress(*_UNREADABLE):
            now = self.since.store.people.with_id(person_id) or now
            face = self.since.store.people.face(person_id)
        new = _stricter(
            old, now, old_groups_give_less=self._gives_no_more(old.person.groups, now.person.groups)
        )
        if not face and (face_changed or not old.person.scans):
            # If the face that they have now is lost, their badge and PIN alone must not let them in.
            new = _suspended(new) if now.person.scans else new
            if face_changed or not (old.person.awaits_face and now.person.awaits_face):
                new = new.without_face()
        unchanged = old.with_person(revision=0).shared == new.with_person(revision=0).shared
        self._make_way_for(new)
        new = people.put(new)
        if not new.person.scans:
            people.put_face(new, "", ())
        elif face and (in_doubt or _face_of(old) != _face_of(new)):
            people.put_face(new, face.matcher, face.captures)
        elif not face and (old.use.kept_entries or new.use.kept_entries):
            with suppress(Refusal):  # they may have been forgotten since
                if backed_up := people.face(person_id):
                    people.put_face(new, backed_up.matcher, enrolment_in(backed_up.captures))
        if old.person.scans and not new.person.scans:
            return self._log(EventKind.FACE_ERASED, person_id)
        return None if unchanged else self._log(EventKind.CHANGED, person_id)

    def _gives_no_more(self, old: tuple[str, ...], now: tuple[str, ...]) -> bool:
        """Whether the groups that someone had in the backup open the door at no time when today's do not."""
        with suppress(*_UNREADABLE):
            hours = (
                [span for name in names for span in store.timetable.get().groups.get(name, ())]
                for names, store in ((old, self.restored), (now, self.since.store))
            )
            return set(old) <= set(now) or (
                set(old) <= self.restored.timetable.get().groups.keys() and are_within(*hours)
            )
        return False

    def _make_way_for(self, record: Record) -> None:
        """Take the record's badge from any other holder, and add its groups if the backup lacks them."""
        people, person = self.restored.people, record.person
        if person.badge and (holder := people.with_badge(person.badge)) and holder.person.id != person.id:
            people.put(holder.with_person(badge=None))
        timetable = self.restored.timetable.get()
        if missing := set(person.groups) - timetable.groups.keys():
            with suppress(*_UNREADABLE):
                newer = {
                    name: hours
                    for name, hours in self.since.store.timetable.get().groups.items()
                    if name in missing
                }
                self.restored.timetable.put(replace(timetable, groups=timetable.groups | newer))

    def _log(self, kind: EventKind, person_id: int | None) -> str:
        self.restored.log.add(kind, person_id, detail=_WHY, by=self.by)
        return f"person {person_id}: {kind}" if person_id else "groups and holidays"


def revoke_again(restored: Keys, current: Keys, *, is_newer: bool) -> list[str]:
    """Scanners and logins that the replaced site no longer has are left out. A newer password stays."""
    carried = []
    for name in ("scanners", "logins"):
        try:
            now = current.read_list(name)
        except OSError:
            continue
        if current.list_path(name).exists() and restored.list_path(name).exists():
            with restored.editing_list(name) as entries:
                for key in [key for key, value in entries.items() if now.get(key) != value]:
                    del entries[key]
                    entries |= {key: now[key]} if is_newer and key in now else {}
                    carried.append(f"{name}: {key}")
    return carried


def stricter_settings(restored: Config, current: Config) -> dict[str, object]:
    """Those settings of the replaced site that let fewer people in than the backup's."""
    old, now = flattened(restored), flattened(current)
    return {
        key: now[key]
        for key, is_stricter in _STRICTER.items()
        if now[key] != old[key] and is_stricter(now[key], old[key])
    }


def _asks_for_more(now: Asks, old: Asks) -> bool:
    """Whether `now` asks for anything that `old` does not."""
    return now.face > old.face or now.badge > old.badge or now.pin > old.pin


def _stricter(old: Record, now: Record, *, old_groups_give_less: bool) -> Record:
    """Badge, PINs and face stay as they now are. A term is the backup's only if that gives no more."""
    was, person = old.person, now.person
    ends = [each for each in (old, now) if each.person.valid_until]
    first_end = min(ends, key=lambda each: each.person.valid_until or each.person.enrolled, default=now)
    person = replace(
        person,
        name=was.name,
        groups=was.groups if old_groups_give_less else person.groups,
        valid_from=max(filter(None, (was.valid_from, person.valid_from)), default=None),
        valid_until=first_end.person.valid_until,
        suspended=was.suspended or person.suspended,
        needs_badge=was.needs_badge or person.needs_badge,
        long_unlock=was.long_unlock and person.long_unlock,
    )
    record = replace(now, person=person).with_use(expires_s=first_end.use.expires_s)
    return _suspended(record) if was.suspended and not (was.roster and was.roster.is_missing) else record


def _suspended(record: Record) -> Record:
    """As if by an operator, so that no roster lifts it."""
    roster = record.person.roster
    return record.with_person(suspended=True, roster=roster and replace(roster, is_missing=False))


def _face_of(record: Record) -> tuple[object, ...]:
    return record.person.scans, record.person.kept_entries


def _events_after(store: Store, start: int) -> Iterator[Event]:
    more = True
    while more:
        events, start, more = store.log.page(Search(outcomes=_CHANGES), start, False, lambda _: None)
        yield from events
