"""Making and opening the store."""

import sqlite3

import pytest

from appliance.store.database import create_store, open_store


def test_the_store_and_its_keys_are_private_and_never_overwritten(config):
    paths = (config.store.path, config.store.keys, config.store.keys / "store.key")
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600, 0o700, 0o600]
    with pytest.raises(FileExistsError):
        create_store(config)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["empty", "junk"])
def test_a_damaged_store_is_refused_untouched(config, content):
    config.store.path.write_bytes(content)
    with pytest.raises(sqlite3.DatabaseError), open_store(config):
        pass
    assert config.store.path.read_bytes() == content


def test_a_store_from_a_newer_release_is_refused_untouched(config, sql):
    sql("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('facelatch', 'later')")
    before = config.store.path.read_bytes()
    with pytest.raises(sqlite3.DatabaseError, match="newer release"), open_store(config):
        pass
    assert config.store.path.read_bytes() == before


@pytest.mark.parametrize(
    ("key", "said"),
    [(None, "cannot read the key"), ("é", "not a key"), ("ab" * 32, "does not open this store")],
)
def test_a_missing_or_wrong_key_is_named_and_changes_nothing(config, key, said):
    path, before = config.store.keys / "store.key", config.store.path.read_bytes()
    path.unlink()
    if key:
        path.write_text(key)
    with pytest.raises((OSError, sqlite3.Error), match=said), open_store(config):
        pass
    assert (config.store.path.read_bytes(), path.exists()) == (before, bool(key))


def test_a_store_has_one_writer(store, config):
    with pytest.raises(sqlite3.OperationalError, match="a running daemon"), open_store(config):
        pass
