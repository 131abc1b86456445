"""The config that is in force."""

import logging
from pathlib import Path

from appliance.config.fallback import save_last_good, usable_tables
from appliance.config.loading import Tables, config_from, parse_tables, read_config
from appliance.config.schema import Driver, flattened
from appliance.errors import SetupError

_journal = logging.getLogger(__name__)

_FIXED = ("relay", "inputs", "osdp", "store", "sockets", "network")  # what the daemon opens at its start


class Settings:
    """The config in force, which can be reloaded.

    It starts from the last good copy if the file has an error. Raises `SetupError` if there is none.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tables, error = usable_tables(path)
        self.config = config_from(self._tables, path)
        self.error = str(error) if error else None  # in the file, when it was last read
        # At the start the copy may be stale and give too much access, so it lets nobody in.
        self.fault = self.error
        self.waiting: list[str] = []  # the changed sections that need a restart

    def reload(self) -> list[str]:
        """Reread the file, and return the keys that changed. If it raises `SetupError`, nothing changes."""
        try:
            tables = parse_tables(read_config(self.path), self.path)
            wanted = config_from(tables, self.path)
            in_force = config_from(tables := self._without_fixed_changes(tables), self.path)
        except SetupError as error:
            self.error = str(error)
            raise
        before, self.config, self._tables, self.error = flattened(self.config), in_force, tables, None
        self.waiting = [name for name in _FIXED if getattr(wanted, name) != getattr(in_force, name)]
        self.fault = None
        self.save_copy()
        return [key for key, value in flattened(in_force).items() if value != before[key]]

    def save_copy(self) -> None:
        try:
            save_last_good(self.path, self._tables)
        except OSError as error:
            _journal.warning("cannot keep a copy of the config: %s", error)

    def _without_fixed_changes(self, tables: Tables) -> Tables:
        tables = tables | {name: self._tables.get(name, {}) for name in _FIXED}
        if self.config.relay.driver is Driver.NONE:  # so free passage waits for the new relay
            tables["door"] = tables.get("door", {}) | {"free_passage": []}
        return tables
