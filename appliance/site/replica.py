"""A door's own copy of the site's records: the envelopes that it holds, and what they put in its store."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from nacl.signing import SigningKey

from appliance.access.records import EventKind
from appliance.config.schema import StoreConfig
from appliance.reasons import Reason
from appliance.site.envelopes import Envelope, Forged, sealed
from appliance.site.fields import (
    LOCKDOWNS,
    PERSON,
    REMOVED,
    TIMETABLE,
    Fields,
    Stamp,
    covers,
    merged,
    stricter,
    values_of,
)
from appliance.site.membership import Membership, name_of
from appliance.site.records import Values, put_values, values_in
from appliance.store.database import Store
from appliance.system.files import set_mark

Logged = tuple[EventKind, str, str]  # with its detail, and who did it


class Version(msgspec.Struct, frozen=True):
    """One whole version of a record. Its author logs the `events` when the broker has taken it."""

    key: str
    fields: Fields
    events: tuple[Logged, ...] = ()


@dataclass(frozen=True)
class _Held:
    """A version with its envelope. `unsent` are fields that were restricted here, and have not been sent."""

    name: str
    fields: Fields
    is_managers: bool
    unsent: Collection[str] = ()

    def replaces(self, other: "_Held") -> bool:
        is_tie = covers(other.fields, self.fields)
        wins_tie = (self.is_managers, self.name) >= (other.is_managers, other.name)
        return covers(self.fields, other.fields) and (wins_tie or not is_tie)


@dataclass
class Replica:
    """The operations on the copy, for one commit on the store's thread.

    `turnover` says of each envelope that it has added or dropped whether it is now held.
    """

    store: Store
    site: Membership
    files: StoreConfig
    turnover: dict[str, bool] = field(default_factory=dict)

    def receive(self, content: bytes) -> None:
        """Merge an envelope from the broker. Raises `Forged` or `NotYetReadable`, having changed nothing."""
        envelope = Envelope.of(content).verify(self.site, "change", "joining")
        version, is_managers = envelope.open(self.site, Version), self._is_managers(envelope)
        if not (is_managers or (envelope.purpose == "joining" and self._may_bring(envelope.signer, version))):
            raise Forged
        key, new, held = (
            version.key,
            _Held(name_of(content), version.fields, is_managers),
            self._held(version.key),
        )
        if any(each.replaces(new) for each in held):
            return
        self._note_stamps(new.fields)
        before, fields = merged(each.fields for each in held), merged(each.fields for each in (*held, new))
        unsent = {name for each in held for name in each.unsent if name in fields}
        for name in unsent & new.fields.keys() - {REMOVED}:
            if (theirs := new.fields[name]) != before[name]:
                fields[name] = self._stamp(), stricter(key, name, before[name][1], theirs[1])
        self._drop([each for each in held if new.replaces(each)])
        self._keep(key, content)
        if self.site.is_manager(self.site.own.id) and not (is_managers and covers(new.fields, fields)):
            self._issue(key, fields, unsent)
        self._put(key, before, fields)
        is_new_and_own = envelope.signer == self.site.own.id and not covers(before, new.fields)
        if is_new_and_own and not self.store.place.get().awaits_site:  # a restored door has logged it before
            person_id = (
                self.store.people.number_for(key.removeprefix(PERSON)) if key.startswith(PERSON) else None
            )
            for kind, detail, by in version.events:
                self.store.log.add(kind, person_id, detail=detail, by=by)

    def differences(self, key: str, touched: Collection[str] = ()) -> tuple[Values, Values]:
        """The record as the site knows it, and the fields that differ in the store or were `touched`."""
        old = values_of(self._fields(key))
        new = values_in(self.store, key, old)
        return old, {
            name: each
            for name, each in new.items()
            if name not in old or old[name] != each or name in touched
        }

    def draft(self, key: str, changes: Values, events: tuple[Logged, ...]) -> bytes:
        """An envelope that counts only once the broker has taken it."""
        return sealed(self.site, "change", Version(key, self._with(key, changes), events))

    def record(self, key: str, changes: Values) -> None:
        """Hold a new version, of changes that are in the store already, to be sent when the broker allows."""
        unsent = {name for each in self._held(key) for name in each.unsent}
        self._issue(key, self._with(key, changes), unsent | changes.keys())

    def bring(self, key: str, values: Values, joining_key: SigningKey | None) -> None:
        """Hold what a door had before it was part of the site. Its stamps are older than any change."""
        version = Version(key, {name: ((0, self.site.own.id), each) for name, each in values.items()})
        self._keep(key, sealed(self.site, "joining" if joining_key else "change", version, joining_key))

    def take_over(self, keys: Collection[str]) -> None:
        """As a manager, sign anew each of these records that no current manager's one version holds."""
        for key in keys:
            if len(held := self._held(key)) > 1 or not held[0].is_managers:
                self.record(key, {})

    def settle_badges(self) -> None:
        """As a manager with a copy that is up to date, take a badge from whoever has lost it to another."""
        for key in (lost := self.store.lost_badges.get()):
            if "badge" in self.differences(key)[1]:
                self.record(key, {"badge": None})
                person_id = self.store.people.number_for(key.removeprefix(PERSON))
                detail = "two doors gave out their badge at once, so they have lost it. Give them another"
                self.store.log.add(EventKind.FAULT, person_id, Reason.BADGE_TAKEN, detail=detail)
        if lost:
            self.store.lost_badges.put([])

    def put_all_again(self) -> None:
        """Make the store agree with the envelopes, after a restore."""
        for key in self.store.envelopes.record_keys():
            self._put(key, fields := self._fields(key), fields)

    def _put(self, key: str, before: Fields, fields: Fields) -> None:
        values = values_of(fields)
        if key.startswith(PERSON) and values.get("badge") and not self._wins_badge(key, *fields["badge"]):
            values["badge"] = None
        own = self.site.me.name
        if key == LOCKDOWNS and values.get(own) and values[own] != values_of(before).get(own):
            set_mark(self.files.lockdown_mark, present=True)  # which the daemon obeys
        put_values(self.store, key, values)

    def _wins_badge(self, key: str, stamp: Stamp, badge: Any) -> bool:
        """A badge is its latest owner's. Another claim is old, or comes of a write that was lost."""
        people, holder = self.store.people, self.store.people.id_with_badge(badge)
        if holder is None or (rival := f"{PERSON}{people.uid_of(holder)}") == key:
            return True
        wins = (stamp, key) > (self._fields(rival).get("badge", ((0, ""),))[0], rival)
        if wins:
            people.take_badge(holder)
        self.store.lost_badges.put([*{*self.store.lost_badges.get(), rival if wins else key}])
        return wins

    def _may_bring(self, door_id: str, version: Version) -> bool:
        """A joining door may add people and groups for itself alone, and can change nothing that is there."""
        door, values = self.site.ever[door_id].name, values_of(version.fields)
        if any(stamp != (0, door_id) for stamp, _ in version.fields.values()) or REMOVED in values:
            return False
        with suppress(KeyError, TypeError, IndexError, AttributeError):
            if version.key == TIMETABLE:
                return all(
                    name.startswith(f"group {door}/") and each[1] == [door] for name, each in values.items()
                )
            is_theirs = all(
                stamp[0] or stamp[1] == door_id for stamp, _ in self._fields(version.key).values()
            )
            return (
                version.key.startswith(PERSON)
                and is_theirs
                and all(each.startswith(f"{door}/") for each in values["groups"])
            )
        return False

    def _is_managers(self, envelope: Envelope) -> bool:
        return envelope.purpose == "change" and self.site.is_manager(envelope.signer)

    def _held(self, key: str) -> list[_Held]:
        found = (
            (name, Envelope.of(content), unsent) for name, content, unsent in self.store.envelopes.of(key)
        )
        return [
            _Held(name, each.open(self.site, Version).fields, self._is_managers(each), unsent)
            for name, each, unsent in found
        ]

    def _fields(self, key: str) -> Fields:
        return merged(each.fields for each in self._held(key))

    def _with(self, key: str, changes: Values) -> Fields:
        stamp = self._stamp()
        return merged([self._fields(key), {name: (stamp, value) for name, value in changes.items()}])

    def _issue(self, key: str, fields: Fields, unsent: Collection[str]) -> None:
        self._drop(self._held(key))
        self._keep(key, sealed(self.site, "change", Version(key, fields)), unsent)

    def _keep(self, key: str, content: bytes, unsent: Collection[str] = ()) -> None:
        self.store.envelopes.add(name := name_of(content), key, Envelope.of(content).signer, content, unsent)
        self.turnover[name] = True

    def _drop(self, held: Collection[_Held]) -> None:
        for each in held:
            self.store.envelopes.delete(each.name)
            self.turnover[each.name] = False

    def _stamp(self) -> Stamp:
        count = max(self.store.last_stamp.get() + 1, int(self.store.clock.now().timestamp() * 1000))
        self.store.last_stamp.put(count)
        return count, self.site.own.id

    def _note_stamps(self, fields: Fields) -> None:
        if (
            highest := max((stamp[0] for stamp, _ in fields.values()), default=0)
        ) > self.store.last_stamp.get():
            self.store.last_stamp.put(highest)
