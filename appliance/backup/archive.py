"""Encrypted files, for backups and exports. Writing one takes a public key; reading it, a secret on paper.

A file is a line that names its kind, then its own random key under HPKE (RFC 9180), then its content as a
Cobblestone stream, which shows any change or cut.
"""

import base64
import binascii
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from io import RawIOBase
from pathlib import Path
from typing import IO, Any

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from appliance.errors import SetupError
from appliance.system.files import whole_file

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_WRAPPED_BYTES = 32 + 32 + 16  # the sender's key, the file's key, and its tag
_SECRET_BYTES = 20
_CHUNK_BYTES = 1 << 20


def new_secret() -> tuple[str, bytes]:
    """A secret as it is written down, and its public key."""
    letters = base64.b32encode(secrets.token_bytes(_SECRET_BYTES)).decode()
    secret = "-".join(letters[start : start + 4] for start in range(0, len(letters), 4))
    return secret, _private_key(secret).public_key().public_bytes_raw()


@contextmanager
def writing(path: Path, kind: str, public_key: bytes) -> Iterator[RawIOBase]:
    """Write an encrypted file atomically."""
    key, magic = Cobblestone256Encryptor.generate_key(), _magic(kind)
    encryptor = Cobblestone256Encryptor(key, magic)
    with whole_file(path) as file:

        class Writer(RawIOBase):
            """A stream that encrypts what is written to it."""

            def write(self, data: Any) -> int:
                file.write(encryptor.update(data))
                return len(data)

        file.write(magic + _SUITE.encrypt(key, X25519PublicKey.from_public_bytes(public_key), magic))
        yield Writer()
        file.write(encryptor.finalize())


def read_into(out: IO[bytes], path: Path, kind: str, secret: str) -> None:
    """Raises `SetupError`, and then what is in `out` must not be used."""
    with path.open("rb") as file:
        if file.read(len(magic := _magic(kind))) != magic:
            raise SetupError(f"{path} is not a facelatch {kind}, or is from a newer release")
        try:
            key = _SUITE.decrypt(file.read(_WRAPPED_BYTES), _private_key(secret), magic)
        except (InvalidTag, ValueError):
            raise SetupError(f"that secret does not open {path}, or the file is damaged") from None
        try:
            decryptor = Cobblestone256Decryptor(key, magic)
            while chunk := file.read(_CHUNK_BYTES):
                out.write(decryptor.update(chunk))
            out.write(decryptor.finalize())
        except (InvalidTag, ValueError):
            raise SetupError(f"{path} is damaged or cut off") from None
    out.seek(0)


def _magic(kind: str) -> bytes:
    return f"facelatch {kind} 1\n".encode()


def _private_key(secret: str) -> X25519PrivateKey:
    """Case, spaces and dashes do not count, and 0, 1 and 8 are read as the O, I and B that they were."""
    letters = "".join(filter(str.isalnum, secret)).upper().translate(str.maketrans("018", "OIB"))
    try:
        seed = base64.b32decode(letters)
    except (binascii.Error, ValueError):
        seed = b""
    if len(seed) != _SECRET_BYTES:
        raise SetupError("that is not a secret: it has eight groups of four letters and digits")
    return X25519PrivateKey.from_private_bytes(HKDF(SHA256(), 32, None, b"facelatch secret").derive(seed))
