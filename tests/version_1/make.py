"""Makes the files in this folder. Run it with commit bd438ab, and nothing later, on the PYTHONPATH.

Its people are simulated, and its keys and secrets guard nothing.
"""

import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appliance.scan.files import write_ply
from appliance.sim.heads import head
from appliance.sim.scanner import scan_head

HERE = Path(__file__).absolute().parent


def make(work):
    def run(*words, check=True, **options):
        command = [sys.executable, "-P", "-m", "appliance", *map(str, words), "--json"]
        return subprocess.run(
            command, cwd=work, check=check, text=True, stdout=subprocess.PIPE, **options
        ).stdout

    def site(*words, **options):
        return run("--config", "site/facelatch.toml", *words, **options)

    for seed, visit in ((1, 0), (1, 1), (1, 2), (2, 0)):
        scan = scan_head(head(seed), np.random.default_rng([seed, visit]))
        write_ply(work / f"{seed}-{visit}.ply", scan.vertices, scan.faces)
    recovery = json.loads(run("init", "site", "--relay", "simulated"))
    serve = [sys.executable, "-P", "-m", "appliance", "--config", "site/facelatch.toml", "serve"]
    with subprocess.Popen(serve, cwd=work) as daemon:
        while '"ready":true' not in site("status", check=False):
            time.sleep(1)
        site("clock", "set")
        site("group", "set", "Nights", "daily 22:00-06:00")
        site("holiday", "add", "2030-12-25")
        pins = ("--pin", "1234", "--duress-pin", "4321")
        site("enrol", "Ada", "1-0.ply", "1-1.ply", "--consent", "form 1", "--badge", "007", *pins)
        site("enrol", "Gone", "2-0.ply", "--consent", "form 2")
        site("remove", "Gone", "--yes")
        site("enrol", "Bo", "2-0.ply", "--consent", "form 3", "--group", "Nights", "--until", "2200-01-01")
        site("change", "Bo", "--suspend")
        site("enrol", "Di", "--no-face", "--badge", "4", "--pin", "2468", "--long-unlock")
        site("present", "1-2.ply")
        site("login", "set", "olga", input="a long password\n")
        exported = json.loads(site("export", "--all", "--out", HERE / "export"))
        facts = {name: list(map(json.loads, site(name).splitlines())) for name in ("people", "log")}
        site("backup", HERE / "backup")
        daemon.terminate()
    facts |= {"recovery_secret": recovery["recovery_secret"], "export_secret": exported["secret"]}
    (HERE / "facts.json").write_text(json.dumps(facts, indent=1))
    with zipfile.ZipFile(HERE / "site.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for path in filter(Path.is_file, (work / "site").rglob("*")):
            if "cache" not in path.parts:
                packed.write(path, path.relative_to(work / "site"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        make(Path(folder))
