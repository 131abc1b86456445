"""Everything that doors say to each other is sealed with the site's key, and signed by its sender."""

from typing import Literal, TypeVar

import msgspec
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.signing import SigningKey, VerifyKey

from appliance.site.membership import KeyId, Membership

Purpose = Literal["change", "joining", "log", "report", "order", "answer"]
T = TypeVar("T")


class Forged(Exception):
    """The error for an envelope that is damaged, or that no current member has signed."""


class NotYetReadable(Exception):
    """The error for an envelope whose signer or key this door has not heard of yet."""


class Envelope(msgspec.Struct, frozen=True, array_like=True):
    """A sealed and signed message."""

    purpose: Purpose
    signer: str
    key: KeyId
    box: bytes
    signature: bytes

    @classmethod
    def of(cls, content: bytes) -> "Envelope":
        try:
            return msgspec.msgpack.decode(content, type=cls)
        except msgspec.DecodeError as error:
            raise Forged from error

    def verify(self, site: Membership, *purposes: Purpose, even_if_revoked: bool = False) -> "Envelope":
        """Raises `Forged` or `NotYetReadable`."""
        if not (member := site.ever.get(self.signer)):
            raise NotYetReadable
        if (self.signer in site.revoked and not even_if_revoked) or self.purpose not in purposes:
            raise Forged
        key = member.joining_key if self.purpose == "joining" else member.signing_key
        try:
            VerifyKey(key).verify(_signed_part(self.purpose, self.key, self.box), self.signature)
        except (CryptoError, ValueError) as error:
            raise Forged from error
        return self

    def open(self, site: Membership, kind: type[T]) -> T:
        """Decrypt it, without checking the signature. Raises as `verify` does."""
        if self.key not in site.keys:
            raise NotYetReadable
        try:
            plain = Aead(site.keys[self.key]).decrypt(self.box, self.signer.encode())
            return msgspec.msgpack.decode(plain, type=kind)
        except (CryptoError, ValueError) as error:
            raise Forged from error


def sealed(site: Membership, purpose: Purpose, value: object, key: SigningKey | None = None) -> bytes:
    key_id = max(site.keys)
    box = bytes(Aead(site.keys[key_id]).encrypt(msgspec.msgpack.encode(value), site.own.id.encode()))
    signature = (key or site.own.signing).sign(_signed_part(purpose, key_id, box)).signature
    return msgspec.msgpack.encode(Envelope(purpose, site.own.id, key_id, box, signature))


def opened(site: Membership, purpose: Purpose, content: bytes, kind: type[T]) -> tuple[str, T]:
    """The signer's id, and what they said. Raises `Forged` or `NotYetReadable`."""
    envelope = Envelope.of(content).verify(site, purpose)
    return envelope.signer, envelope.open(site, kind)


def _signed_part(purpose: Purpose, key: KeyId, box: bytes) -> bytes:
    return msgspec.msgpack.encode((purpose, key, box))
