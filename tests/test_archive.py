"""Encrypted files and their secrets."""

import io

import pytest

from appliance.backup.archive import new_secret, read_into, writing
from appliance.errors import SetupError

CONTENT = b"a face " * 10_000


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """A file, and its secret, which has each letter that looks like a digit."""
    with monkeypatch.context() as patch:
        patch.setattr("secrets.token_bytes", lambda _: bytes.fromhex("7202345678") * 4)
        secret, public_key = new_secret()
    assert secret.startswith("OIB")
    with writing(tmp_path / "file", "backup", public_key) as out:
        out.write(CONTENT)
    return tmp_path / "file", secret


def read(path, secret, kind="backup"):
    read_into(out := io.BytesIO(), path, kind, secret)
    return out.read()


def test_a_secret_works_as_people_write_it(sealed):
    path, secret = sealed
    digits = secret.translate(str.maketrans("OIB", "018"))
    for written in (secret, secret.lower(), f" {secret.replace('-', ' ')}\r\n", digits.replace("-", "")):
        assert read(path, written) == CONTENT
    assert b"a face" not in path.read_bytes()


def test_a_wrong_secret_or_kind_is_refused(sealed):
    path, secret = sealed
    for written in ("", secret[:-1], secret + "A", "é" + secret[1:], "9" + secret[1:]):
        with pytest.raises(SetupError, match="not a secret"):
            read(path, written)
    with pytest.raises(SetupError, match="does not open"):
        read(path, new_secret()[0])
    with pytest.raises(SetupError, match="not a facelatch export"):
        read(path, secret, "export")


def test_any_cut_change_or_addition_is_refused(sealed):
    path, secret = sealed
    whole = path.read_bytes()
    places = [*range(0, 200, 7), *range(200, len(whole), 4099), len(whole) - 1]
    changed = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*(whole[:at] for at in places), *changed, whole + b"\0"):
        path.write_bytes(content)
        with pytest.raises(SetupError):
            read(path, secret)
