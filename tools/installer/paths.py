"""Where the installer finds and puts each file."""

from pathlib import Path

BUNDLE = Path(__file__).resolve().parents[1]
RELEASES = Path("/opt/facelatch/releases")
CURRENT = Path("/opt/facelatch/current")
COMMAND = Path("/usr/local/bin/facelatch")
CONFIG = Path("/etc/facelatch/facelatch.toml")
STATE = Path("/var/lib/facelatch")
CACHE = Path("/var/cache/facelatch")
CAMERA_CACHE = Path("/var/cache/facelatch-camera")
UNITS = Path("/etc/systemd/system")
PORT_RULE = Path("/etc/udev/rules.d/70-facelatch.rules")  # it hides the general rule of the same name
LOCK = Path("/run/facelatch-install.lock")
UPGRADE = Path("/opt/facelatch/upgrade.json")  # there only while one is under way
RECOVERY = UNITS / "facelatch-recover.service"
TRIAL = Path("/run/systemd/system/facelatch.service.d/trial.conf")
CONTROLLERS = Path("/sys/fs/cgroup/cgroup.controllers")
PI_COMMAND_LINE = Path("/boot/firmware/cmdline.txt")
BOARD_FILES = {
    "systemd/sysusers.conf": Path("/etc/sysusers.d/facelatch.conf"),
    "systemd/tmpfiles.conf": Path("/etc/tmpfiles.d/facelatch.conf"),
    "firmware-config/70-facelatch.rules": Path("/usr/local/lib/udev/rules.d/70-facelatch.rules"),
    "firmware-config/72-facelatch-camera.rules": Path(
        "/usr/local/lib/udev/rules.d/72-facelatch-camera.rules"
    ),
    "firmware-config/85-brltty.rules": Path("/etc/udev/rules.d/85-brltty.rules"),
    "firmware-config/watchdog.conf": Path("/etc/systemd/system.conf.d/facelatch.conf"),
    "firmware-config/journal.conf": Path("/etc/systemd/journald.conf.d/facelatch.conf"),
}
