"""Authenticated encryption for what the store holds. Each value is bound to the place where it belongs."""

import hmac
import os
import sqlite3
from typing import Any, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

_NONCE_BYTES = 12
_TAG_BYTES = 16

T = TypeVar("T")


class Damaged(sqlite3.DatabaseError):
    """A value is missing, was altered or moved, or was sealed under another key."""


class Seal:
    """The store's cipher and keyed hash, with keys derived from the store's key."""

    def __init__(self, key: bytes) -> None:
        self._cipher = ChaCha20Poly1305(HKDFExpand(SHA256(), 32, b"facelatch seal").derive(key))
        self._hash = hmac.new(HKDFExpand(SHA256(), 32, b"facelatch tag").derive(key), digestmod="sha256")

    def close(self, place: str, value: object) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, msgspec.msgpack.encode(value), place.encode())

    def open(self, place: str, sealed: Any, kind: type[T]) -> T:
        """Decrypt a value. Raises `Damaged` for anything invalid, even a `sealed` of the wrong type."""
        try:
            view = memoryview(sealed)
            plain = self._cipher.decrypt(view[:_NONCE_BYTES], view[_NONCE_BYTES:], place.encode())
        except (InvalidTag, TypeError, ValueError):
            raise Damaged(f"the record of {place} is missing or was altered") from None
        return msgspec.msgpack.decode(plain, type=kind)

    def tag(self, *values: object) -> bytes:
        """A keyed hash: to look a value up without keeping it, or to chain the log."""
        keyed = self._hash.copy()
        keyed.update(msgspec.msgpack.encode(values))
        return keyed.digest()[:_TAG_BYTES]
