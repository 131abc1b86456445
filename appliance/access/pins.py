"""PINs, which are kept only as hashes."""

import hmac
import re
import secrets
from typing import Self

import msgspec
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from appliance.access.identity import plain_text
from appliance.reasons import Reason, Refusal

_COST = 2**14  # 16 MB, and about a third of a second on a small board


class Pins(msgspec.Struct, frozen=True):
    """The hashes of a person's usual PIN and duress PIN.

    They share a salt, so one hash checks both, and timing does not reveal a duress PIN.
    """

    salt: bytes = msgspec.field(default_factory=lambda: secrets.token_bytes(16))
    usual: bytes = b""
    duress: bytes = b""

    def hashed(self, pin: str | None) -> bytes:
        """Hash a PIN with scrypt, which is slow on purpose."""
        return b"" if pin is None else Scrypt(self.salt, 32, _COST, 8, 1).derive(pin.encode())

    def changed(self, **pins: str | None) -> Self:
        """With a new `usual` or `duress` PIN, or `None` to take one away. Raises `Refusal`."""
        if pins.get("usual", "") is None:
            pins = {"duress": None} | pins  # which cannot stand alone
        new = msgspec.structs.replace(self, **{kind: self.hashed(pin) for kind, pin in pins.items()})
        if new.duress and new.usual in (b"", new.duress):
            raise Refusal(Reason.BAD_PIN, "a duress PIN needs a usual PIN that differs from it")
        return new

    def is_duress(self, pin: str) -> bool:
        """Raises `Refusal` if it is neither PIN."""
        hashed = self.hashed(pin)
        usual, duress = (hmac.compare_digest(hashed, kept) for kept in (self.usual, self.duress))
        if not (usual or duress):
            raise Refusal(Reason.WRONG_PIN, "" if self.usual else "they have no PIN")
        return duress


def tidy_pin(typed: str) -> str:
    if not re.fullmatch("[0-9]{4,12}", pin := plain_text(typed)):
        raise Refusal(Reason.BAD_PIN)
    return pin
