"""Making a site, inviting a door, and joining. None of it needs a daemon or the broker."""

import hmac
import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime

import msgspec
from msgspec.structs import replace
from nacl.signing import SigningKey

from appliance.access.identity import name_key
from appliance.access.records import EventKind, Person, Place, Timetable
from appliance.config.schema import Config
from appliance.errors import SetupError
from appliance.keys.certificates import self_signed
from appliance.keys.folder import Keys
from appliance.site.door_keys import DoorKeys
from appliance.site.fields import LOGINS, PERSON, TIMETABLE
from appliance.site.membership import Membership
from appliance.site.records import values_in
from appliance.site.replica import Replica
from appliance.site.site_file import Node, SiteFile, add_statements
from appliance.store.database import Store, open_store, read_store

_DOOR_NAME = re.compile(r"\w[\w .-]{0,39}")
# Boards may start with any date, and the certificate is pinned, so it does not expire.
_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


class Invitation(msgspec.Struct, frozen=True):
    """A new door's keys, and enough of the site to find conflicts. `taken` are hashes of names and badges."""

    site: SiteFile
    joining_seed: bytes
    taken: frozenset[bytes]
    holidays: frozenset[date]


def create(config: Config, door: str, nodes: Sequence[Node], by: str) -> None:
    """Make this door a site's first manager. Raises `OSError`, `SetupError`, or an error of the store."""
    if len(set(nodes)) != len(nodes) or len(nodes) not in (1, 3):
        raise SetupError("give one broker, or the three nodes of a cluster.")
    own = DoorKeys(secrets.token_bytes(32))
    site = Membership.founded(own, own.as_member(_door_name(door), SigningKey.generate(), is_manager=True))
    certificate, key = self_signed([node.host for node in nodes], *_ALWAYS, is_client_too=True)
    file = SiteFile(
        own.seed,
        tuple(nodes),
        certificate.decode(),
        key.decode(),
        secrets.token_bytes(32),
        tuple(site.statements),
    )
    with open_store(config) as store, store.commit():
        if place := store.place.get().door:
            raise SetupError(f"this door is {place} of a site already.")
        timetable = store.timetable.get()
        store.timetable.put(replace(timetable, doors=dict.fromkeys(timetable.groups, (site.me.name,))))
        store.logins.put(Keys(config.store.keys).read_list("logins"))
        _enter(
            store,
            config,
            file,
            None,
            (TIMETABLE, LOGINS),
            f"a site was made, with the door {site.me.name}",
            by,
        )


def invite(config: Config, door: str, *, is_manager: bool) -> Invitation:
    """Raises as `create` does."""
    file = SiteFile.read(config.store.keys)
    if not (site := file.membership()).is_manager(site.own.id):
        raise SetupError("only a manager door can invite another.")
    name = next(
        (each.name for each in site.ever.values() if name_key(each.name) == name_key(door)), _door_name(door)
    )
    if name == site.me.name:
        raise SetupError(f"this door is {name} itself.")
    with read_store(config) as store:
        taken = frozenset(tag for person in store.people.all() for _, tag in _tags(file, person))
        holidays = store.timetable.get().holidays
    theirs, joining = DoorKeys(secrets.token_bytes(32)), SigningKey.generate()
    site = add_statements(
        config.store.keys, [site.admitting(theirs.as_member(name, joining, is_manager=is_manager))]
    )
    their_file = replace(
        file,
        seed=theirs.seed,
        broker_key=file.broker_key if is_manager else None,
        statements=tuple(site.statements),
    )
    return Invitation(their_file, bytes(joining), taken, holidays)


def join(config: Config, invitation: Invitation, by: str) -> list[str]:
    """Returns what the operator should know. With a conflict it raises `SetupError`, and changes nothing."""
    site, keys = invitation.site.membership(), Keys(config.store.keys)
    door, said = site.me.name, f"the door {site.me.name} joined the site"
    with open_store(config) as store, store.commit():
        if (place := store.place.get()).door:
            if place.site_id != site.site_id:
                raise SetupError(f"this door is {place.door} of another site already.")
            store.place.put(replace(place, door=door))
            store.log.add(EventKind.SITE_CHANGED, detail=f"{said} again", by=by)
            invitation.site.write(keys.folder)
            return []
        if conflicts := list(_conflicts(store, invitation)):
            raise SetupError(
                "nothing was changed. Remove or change these here, and join again:\n  "
                + "\n  ".join(conflicts)
            )
        groups = _keep_groups_for(door, store)
        notes = [
            f"Its people keep their hours, at this door alone, in the groups {', '.join(groups)}."
        ] * bool(groups)
        if logins := keys.read_list("logins"):
            with keys.editing_list("logins-before-joining") as kept:
                kept |= logins
            notes.append(f"The site's logins take the place of this door's own: {', '.join(logins)}.")
        _enter(
            store,
            config,
            invitation.site,
            SigningKey(invitation.joining_seed),
            [TIMETABLE] * bool(groups),
            said,
            by,
        )
    return notes


def _enter(
    store: Store,
    config: Config,
    file: SiteFile,
    joining: SigningKey | None,
    keys: Sequence[str],
    said: str,
    by: str,
) -> None:
    site = file.membership()
    if damage := store.people.check_all():
        raise SetupError(f"nothing was changed, since {damage[0]}. Remove that person first.")
    store.place.put(Place(site.me.name, site.site_id, secrets.token_hex(8), file.tag_key))
    replica = Replica(store, site, config.store)
    for key in (*keys, *(PERSON + person.uid for person in store.people.all())):
        replica.bring(key, values_in(store, key, {}), joining)
    store.log.add(EventKind.SITE_CHANGED, detail=said, by=by)
    file.write(config.store.keys)


def _keep_groups_for(door: str, store: Store) -> list[str]:
    """Put the door's name before each group in use, so that none is taken for one of the site's."""
    people, old = store.people, store.timetable.get()
    groups: dict[str, tuple[str, ...]] = {}
    for person in people.all():
        kept = {f"{door}/{name}": old.groups[name] for name in person.groups if name in old.groups}
        people.put(people.get(person.id).with_person(groups=tuple(kept)))
        groups |= kept
    store.timetable.put(Timetable(groups, doors=dict.fromkeys(groups, (door,))))
    return sorted(groups)


def _conflicts(store: Store, invitation: Invitation) -> Iterator[str]:
    for person in store.people.all():
        if shared := [what for what, tag in _tags(invitation.site, person) if tag in invitation.taken]:
            yield f"{person.name} has the {' and '.join(shared)} of someone in the site"
    for day in sorted(store.timetable.get().holidays - invitation.holidays):
        if day >= store.clock.now().date():
            yield f"{day} is a holiday only here. Remove it, or add it to the site and invite this door again"


def _tags(file: SiteFile, person: Person) -> Iterator[tuple[str, bytes]]:
    facts = {
        "name": name_key(person.name),
        "badge": person.badge,
        "roster id": person.roster and person.roster.id,
    }
    return (
        (what, hmac.digest(file.tag_key, f"{what} {each}".encode(), "sha256")[:12])
        for what, each in facts.items()
        if each
    )


def _door_name(typed: str) -> str:
    if not _DOOR_NAME.fullmatch(name := " ".join(typed.split())):
        raise SetupError("a door's name has up to 40 letters, digits, spaces, dots and hyphens.")
    return name
