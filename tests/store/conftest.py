import sqlite3
from contextlib import closing

import pytest

from appliance.config.editing import default_text
from appliance.config.loading import load_config
from appliance.new_site import create_site
from appliance.store.database import open_store


@pytest.fixture
def config(tmp_path):
    return load_config(create_site(tmp_path, default_text())[0])


@pytest.fixture
def store(config):
    with open_store(config) as store:
        yield store


@pytest.fixture
def sql(config):
    """Runs a statement behind the store's back."""
    with closing(sqlite3.connect(config.store.path, isolation_level=None)) as db:
        yield lambda statement: db.execute(statement).fetchall()
