"""Who belongs to a site, and its keys: the result of the statements that managers have signed."""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import msgspec
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

from appliance.site.door_keys import DoorKeys, Member

# A count, and a random part in case two managers make a key at once. The highest is in use.
KeyId = tuple[int, str]


class _Statement(msgspec.Struct, frozen=True):
    """One change to the membership. Each of `boxes` gives one of the site's keys to one door."""

    admits: Member | None = None
    revokes: tuple[str, ...] = ()
    boxes: tuple[tuple[KeyId, str, bytes], ...] = ()


def name_of(content: bytes) -> str:
    """What a statement or an envelope is known by, in the store and at the broker."""
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass
class Membership:
    """The membership as one door knows it. The first statement is the founder's own."""

    own: DoorKeys
    statements: list[bytes] = field(default_factory=list)
    ever: dict[str, Member] = field(default_factory=dict)  # by id, in the order in which they were invited
    revoked: set[str] = field(default_factory=set)
    keys: dict[KeyId, bytes] = field(default_factory=dict)
    _holders: dict[KeyId, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, own: DoorKeys, statements: Iterable[bytes]) -> "Membership":
        membership = cls(own)
        for each in statements:
            membership.take(each)
        return membership

    @classmethod
    def founded(cls, own: DoorKeys, founder: Member) -> "Membership":
        key = (1, secrets.token_hex(4)), founder.id, founder.boxed(secrets.token_bytes(32))
        return cls.of(own, [cls(own)._signed(_Statement(founder, boxes=(key,)))])

    @property
    def site_id(self) -> str:
        return name_of(self.statements[0])

    @property
    def me(self) -> Member:
        return self.ever[self.own.id]

    @property
    def members(self) -> list[Member]:
        return [each for id, each in self.ever.items() if id not in self.revoked]

    def is_manager(self, door_id: str) -> bool:
        return door_id in self.ever and door_id not in self.revoked and self.ever[door_id].is_manager

    def take(self, signed: bytes) -> bool:
        """Apply a statement, if it is new and a current manager has signed it."""
        try:
            signer, content = msgspec.msgpack.decode(signed, type=tuple[str, bytes])
            statement = msgspec.msgpack.decode(content[64:], type=_Statement)  # after the signature
            author = self.ever.get(signer) if self.statements else statement.admits
            if not (author and author.is_manager) or signer in self.revoked or signed in self.statements:
                return False
            VerifyKey(author.signing_key).verify(content)
            keys = {key: self.own.unboxed(box) for key, door, box in statement.boxes if door == self.own.id}
        except (CryptoError, msgspec.DecodeError):
            return False
        self.statements.append(signed)
        if statement.admits:
            self.ever.setdefault(statement.admits.id, statement.admits)
        self.revoked.update(statement.revokes)
        self.keys = keys | self.keys
        for key, door, _ in statement.boxes:
            self._holders.setdefault(key, set()).add(door)
        return True

    def admitting(self, member: Member) -> bytes:
        boxes = tuple((key, member.id, member.boxed(secret)) for key, secret in self.keys.items())
        return self._signed(_Statement(member, boxes=boxes))

    def revoking(self, door_ids: Collection[str]) -> bytes:
        """With a new key, which only the remaining doors get."""
        key, secret = (max(self._holders)[0] + 1, secrets.token_hex(4)), secrets.token_bytes(32)
        boxes = tuple((key, each.id, each.boxed(secret)) for each in self.members if each.id not in door_ids)
        return self._signed(_Statement(revokes=tuple(door_ids), boxes=boxes))

    def repair(self) -> bytes | None:
        """A statement that is needed after two managers changed the membership at once, if one is."""
        if self._holders[max(self._holders)] & self.revoked:
            return self.revoking(())
        boxes = tuple(
            (key, each.id, each.boxed(secret))
            for key, secret in self.keys.items()
            for each in self.members
            if each.id not in self._holders[key]
        )
        return self._signed(_Statement(boxes=boxes)) if boxes else None

    def _signed(self, statement: _Statement) -> bytes:
        return msgspec.msgpack.encode(
            (self.own.id, bytes(self.own.signing.sign(msgspec.msgpack.encode(statement))))
        )
