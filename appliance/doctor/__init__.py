"""Checks an installation. It changes nothing, opens no serial port, and opens the store read-only."""

from pathlib import Path

from appliance.config.loading import load_config
from appliance.doctor import board, cameras, door
from appliance.doctor.findings import Check, failed, passed
from appliance.doctor.survey import Survey, survey
from appliance.errors import SetupError

_CHECKS = {
    "permissions": board.permissions,
    "keys": board.keys,
    "store": board.store,
    "disk": board.disk,
    "memory": board.memory,
    "clock": door.clock,
    "relay": board.relay,
    "daemon": door.daemon,
    "scanner": door.scanner,
    "camera": cameras.cameras,
    "backups": board.backups,
    "mode": door.mode,
    "inputs": door.inputs,
}


def examine(config_path: Path) -> tuple[list[Check], Survey | None]:
    """Run all checks. If the config has an error, that is the only finding, and there is no survey."""
    try:
        site = survey(config_path, load_config(config_path))
    except SetupError as error:
        return [Check("config", *failed(str(error), "Mend that, then run `facelatch doctor` again."))], None
    checks = [Check("config", *passed(f"{config_path} is valid"))]
    for name, check in _CHECKS.items():
        try:
            for finding in check(site):
                checks.append(Check(name, *finding))
        except OSError as error:
            fix = "If the file is there, run this as root or as the daemon's user."
            checks.append(Check(name, *failed(f"cannot look: {error}", fix)))
    return checks, site
