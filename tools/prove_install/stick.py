"""What the guest finds on its stick: three bundles, scans, a recording, and the geometry ready compiled."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appliance.camera.recording import write_recording
from appliance.scan.files import write_ply
from appliance.sim.heads import head
from appliance.sim.scanner import scan_head
from appliance.sim.walks import Walk, film
from tools import bundle
from tools.installer import contents, paths

NAME = "Zenobia Quartermain"
SCANS_OF_HER = 24  # the door refuses a frame that it has seen
_UNIT_ENDINGS = {
    "next": "# the next release\n",
    # It passes every trial. Then, like a migration gone wrong, it spoils the store and is never ready.
    "broken": "[Service]\nExecStart=\n"
    f"ExecStart=/bin/sh -c 'echo spoilt >{paths.STATE}/facelatch.db; echo spoilt; "
    "timeout 10 mosquitto_pub -h 127.0.0.1 -t trial -n && echo online || echo offline; sleep infinity'\n",
}


def fill(stick: Path) -> None:
    shutil.rmtree(stick, ignore_errors=True)
    bundle.build(stick / "first", "x86_64", "bookworm")
    for name, ending in _UNIT_ENDINGS.items():
        shutil.copytree(stick / "first", stick / name)
        with (stick / name / "systemd/facelatch.service").open("a") as unit:
            unit.write(ending)
        bundle.seal(stick / name)
    rng = np.random.default_rng(0)
    for name, seed in {"stranger": 4, **{f"her-{n}": 1 for n in range(SCANS_OF_HER)}}.items():
        scan = scan_head(head(seed), rng)
        write_ply(stick / f"{name}.ply", scan.vertices, scan.faces)
    write_recording(stick / "walk", list(film(head(1), rng, Walk(standing_s=3))))
    subprocess.run(["chmod", "-R", "a+rX", stick / "walk"], check=True)
    _precompile(stick)


def _precompile(stick: Path) -> None:
    """An emulated processor would take many minutes over each release. numba names a folder by its path."""
    with TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": folder}
        subprocess.run([sys.executable, "-m", "appliance", "demo"], env=env, cwd=bundle.ROOT, check=True)
        for compiled in Path(folder).iterdir():
            room = compiled.name.rpartition("_")[0]
            (source,) = (bundle.ROOT / "appliance").rglob(room)
            for name in ("first", *_UNIT_ENDINGS):
                release = paths.RELEASES / contents.release_name(stick / name)
                digest = hashlib.sha1(
                    bytes(release / "lib/python3.11/site-packages" / source.relative_to(bundle.ROOT))
                )
                shutil.copytree(compiled, stick / "cache/numba" / f"{room}_{digest.hexdigest()}")
