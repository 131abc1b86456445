"""A site's files, while no daemon runs."""

from pathlib import Path

from appliance.access.records import EventKind
from appliance.backup.archive import new_secret
from appliance.config.loading import FILE_NAME, parse_config
from appliance.config.schema import Config
from appliance.errors import SetupError, failing_to
from appliance.keys.folder import Keys
from appliance.protocol.operator import local_user
from appliance.store.database import create_store, open_store
from appliance.system.files import write_whole


def create_site(folder: Path, config_text: str) -> tuple[Path, str]:
    """Returns the config's path and the recovery secret. Raises `SetupError`, and never overwrites."""
    config_path = folder / FILE_NAME
    config = parse_config(config_text, config_path)
    with failing_to(f"make a site in {folder}"):
        for path in (config_path, config.store.path, config.store.keys):
            if path.exists():
                raise SetupError(f"{path} exists already, so nothing was changed. Choose another folder.")
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        secret, backup_key = new_secret()
        Keys(config.store.keys).create(backup_key)
        create_store(config)
        write_whole(config_path, config_text.encode())
        config_path.chmod(0o640)
    return config_path, secret


def note_offline(config: Config, cause: str) -> None:
    """Log an unlock that is made without the daemon. Raises `SetupError`."""
    with failing_to("log the unlock"), open_store(config) as store:
        store.log.add(EventKind.UNLOCKED, detail=cause, by=local_user())
