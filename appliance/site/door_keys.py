"""A door's keys, all derived from one secret seed."""

import hmac
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import nkeys
from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.signing import SigningKey


class Member(msgspec.Struct, frozen=True):
    """A door of the site, with its public keys."""

    name: str
    is_manager: bool
    signing_key: bytes
    box_key: bytes  # to send it the site's keys
    broker_key: str  # its user at the broker
    joining_key: bytes  # signs the people that it brings with it, and is not kept on the board

    @property
    def id(self) -> str:
        return self.signing_key[:8].hex()

    def boxed(self, secret: bytes) -> bytes:
        return bytes(SealedBox(PublicKey(self.box_key)).encrypt(secret))


@dataclass(frozen=True)
class DoorKeys:
    """The private keys of one door."""

    seed: bytes = field(repr=False)

    @cached_property
    def signing(self) -> SigningKey:
        return SigningKey(self._derived("signing"))

    @cached_property
    def id(self) -> str:
        return bytes(self.signing.verify_key)[:8].hex()

    @property
    def broker_seed(self) -> str:
        return str(nkeys.encode_seed(self._derived("broker"), nkeys.PREFIX_BYTE_USER).decode())

    def unboxed(self, box: bytes) -> bytes:
        return bytes(SealedBox(PrivateKey(self._derived("box"))).decrypt(box))

    def as_member(self, name: str, joining: SigningKey, *, is_manager: bool) -> Member:
        box_key = bytes(PrivateKey(self._derived("box")).public_key)
        broker_key = nkeys.from_seed(bytearray(self.broker_seed.encode())).public_key.decode()
        return Member(
            name, is_manager, bytes(self.signing.verify_key), box_key, broker_key, bytes(joining.verify_key)
        )

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self.seed, f"facelatch {purpose}".encode(), "sha256")
