"""What is run on both processors, in a folder that holds `scans`.

python -m tools.prove_arm.visits enrol SITE
python -m tools.prove_arm.visits present SITE OUT
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from appliance.config.editing import default_text, edited
from appliance.config.loading import FILE_NAME, load_config
from appliance.config.schema import Config
from appliance.new_site import create_site
from appliance.protocol.arrays import pack_scan
from appliance.protocol.operator import Operator
from appliance.protocol.scanner import Scanner
from appliance.protocol.wire import RawScan
from appliance.scan.units import Unit
from appliance.scan_files import scan_in

SCANS = Path("scans")
_SETTINGS = {
    "relay.driver": "simulated",
    "attempt.max_failures": 1000,
    "attempt.max_age_s": 10,
    "worker.deadline_s": 15,
}


def enrol(site: Path) -> None:
    create_site(site, edited(default_text(), _SETTINGS))
    with _served(site) as config:
        for path in sorted(SCANS.glob("*-enrol.ply")):
            Operator(config.sockets.operator).enrol(path.stem.partition("-")[0], [_read(path)], "simulated")


def present(site: Path, out: Path) -> None:
    """At a copy of the site. Writes each scan's name, the person whom it let in, and its score."""
    paths = sorted(SCANS.glob("*-visit*.ply"))
    with TemporaryDirectory() as folder, _served(shutil.copytree(site, Path(folder, "site"))) as config:
        people = [
            Scanner(config.sockets.scanner).present(_read(each), time.monotonic()).person for each in paths
        ]
        scores = [
            each.score
            for each in Operator(config.sockets.operator).log()
            if each.event in ("granted", "denied")
        ]
        subprocess.run([*_facelatch(Path(folder, "site")), "log", "--verify"], check=True)
    out.write_text(json.dumps(list(zip([each.stem for each in paths], people, scores, strict=True))))


@contextmanager
def _served(site: Path) -> Iterator[Config]:
    with subprocess.Popen([*_facelatch(site), "serve"], stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert any("worker ready" in line for line in daemon.stderr)
            yield load_config(site / FILE_NAME)
        finally:
            daemon.terminate()
            daemon.communicate()


def _facelatch(site: Path) -> list[str]:
    return [sys.executable, "-m", "appliance", "--config", str(site / FILE_NAME)]


def _read(path: Path) -> RawScan:
    return pack_scan(scan_in(Unit.MM, path))


if __name__ == "__main__":
    {"enrol": enrol, "present": present}[sys.argv[1]](*map(Path, sys.argv[2:]))
