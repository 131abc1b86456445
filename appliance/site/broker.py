"""Runs a site's `nats-server`, and keeps its list of users in step with the site's membership."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from appliance.errors import SetupError
from appliance.site.broker_config import server_config
from appliance.site.site_file import SiteFile, path_in
from appliance.system.files import sole_use, write_whole
from appliance.system.orphans import die_with_parent

_LOOK_S = 0.2
_BUNDLED = Path(sys.prefix, "nats-server")  # where the installer puts it


def server_program() -> str:
    """Raises `SetupError`. Debian puts it in /usr/sbin, which is not on every user's path."""
    if program := shutil.which("nats-server", path=f"{os.environ.get('PATH', '')}:/usr/sbin:{_BUNDLED}"):
        return program
    raise SetupError(
        "several doors need nats-server. On Debian or Ubuntu, run `sudo apt install nats-server`."
    )


def data_folder(store: Path, number: int) -> Path:
    return store.with_name(f"broker-{number + 1}")


def delete_unused_data(folder: Path) -> None:
    """For when the broker runs elsewhere, since no erasure would reach what it has left here."""
    with suppress(OSError), sole_use(folder):
        shutil.rmtree(folder)


def write_server_files(keys: Path, number: int, folder: Path) -> Path:
    """Returns the config's path. Raises `OSError` or `SetupError`."""
    site, folder = SiteFile.read(keys), folder.absolute()
    if site.broker_key is None:
        raise SetupError("only a manager door can run the broker.")
    if not 0 <= number < len(site.nodes):
        raise SetupError(f"this site's broker has {len(site.nodes)} node(s).")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = {
        "broker.crt": site.broker_certificate,
        "broker.pem": site.broker_key,
        "broker.conf": server_config(site, number, folder),
    }
    for name, content in files.items():
        write_whole(folder / name, content.encode())
    return folder / "broker.conf"


def run_server(keys: Path, number: int, folder: Path) -> int:
    """Until it ends, or this process is interrupted. Returns its exit status."""
    seen = path_in(keys).stat().st_mtime_ns if path_in(keys).exists() else 0
    command = [server_program(), "--config", str(write_server_files(keys, number, folder))]
    with sole_use(folder), subprocess.Popen(command, preexec_fn=die_with_parent, umask=0o077) as server:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return server.wait(_LOOK_S)
                with suppress(OSError):  # as during a restore. It is tried again
                    if (changed := path_in(keys).stat().st_mtime_ns) != seen:
                        write_server_files(keys, number, folder)
                        server.send_signal(signal.SIGHUP)
                        seen = changed
        finally:
            server.send_signal(signal.SIGINT)
