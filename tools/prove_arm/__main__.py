"""Usage, as root on x86_64: python -m tools.prove_arm SHARED WORK"""

import json
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import click
import numpy as np

from appliance.scan.files import write_ply
from appliance.sim.heads import head
from appliance.sim.scanner import scan_head
from tools import bundle
from tools.installer import paths
from tools.prove_arm.emulated import Emulated
from tools.prove_arm.visits import SCANS

PEOPLE, STRANGERS, VISITS = 15, 5, 2
MOST_DIFFERENCE = 0.5  # between two scores, of which 5 points change the risk tenfold
_TEST_TOOLS = ("pytest", "pytest-timeout", "pytest-xdist", "hypothesis", "trimesh")
_NEEDS_PYGEODESIC = "test_geodesics_on_a_face_agree_with_an_exact_solver"  # which has no wheel for Arm
_RELEASE = paths.RELEASES / "emulated"
_PYTHON = _RELEASE / "bin/python"
# The installer's own steps, as far as they need no systemd.
_INSTALL = f"""
from installer import contents, paths, releases
releases.build(paths.RELEASES / "{_RELEASE.name}", contents.check_bundle(paths.BUNDLE))
"""


@click.command()
@click.argument("shared", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def prove(shared: Path, work: Path) -> None:
    """Install the aarch64 bundle under emulation, and stop at the first check that fails. WORK is reused."""
    work.mkdir(parents=True, exist_ok=True)
    arm = Emulated(work / "arm64", shared)
    bundle.build(arm.root / "work/bundle", "aarch64", "bookworm")
    arm.run("PYTHONPATH=/work/bundle", "python3", "-B", "-c", _INSTALL)
    click.echo("shown: the bundle installs")
    arm.run(_RELEASE / "bin/facelatch", "demo")
    click.echo("shown: the demo runs")
    for name in ("tests", "tools"):  # and not the package, so that the installed one is tested
        shutil.copytree(bundle.ROOT / name, arm.checks / name, ignore=shutil.ignore_patterns("__pycache__"))
    _compare_processors(arm)
    _run_recognition_tests(arm)
    click.echo("shown: the recognition tests pass")


def _compare_processors(arm: Emulated) -> None:
    """Each processor enrols the same people, and then decides the same scans with each one's store."""

    def here(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], cwd=arm.checks, check=True)

    _write_scans(arm.checks / SCANS)
    processors = {"x86_64": here, "aarch64": lambda *arguments: arm.run(_PYTHON, *arguments)}
    for name, run in processors.items():
        run("-m", "tools.prove_arm.visits", "enrol", name)
    results = []
    for made_on, (name, run) in product(processors, processors.items()):
        run("-m", "tools.prove_arm.visits", "present", made_on, out := f"{made_on}-on-{name}.json")
        results.append(json.loads((arm.checks / out).read_text()))
    for scan, person, _ in (each for result in results for each in result):
        owner = scan.partition("-")[0]
        if person != (owner if int(owner) < PEOPLE else None):
            raise SystemExit(f"FAILED: {scan} was taken for {person}")
    difference = np.ptp([[score for _, _, score in result] for result in results], axis=0).max()
    if not difference <= MOST_DIFFERENCE:
        raise SystemExit(f"FAILED: a score differs by {difference:.2f}")
    click.echo(f"shown: each store opens on both, and {len(results[0])} scores agree to {difference:.2f}")


def _write_scans(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(PEOPLE + STRANGERS):
        for kind in ["enrol"] * (number < PEOPLE) + [f"visit{each}" for each in range(VISITS)]:
            scan = scan_head(head(number), rng)
            write_ply(folder / f"{number}-{kind}.ply", scan.vertices, scan.faces)


def _run_recognition_tests(arm: Emulated) -> None:
    tools = arm.root / "work/test-tools"
    pip = [sys.executable, "-m", "pip", "--quiet", "install", "--target", tools]
    subprocess.run([*pip, *bundle.target_options("aarch64", "bookworm"), *_TEST_TOOLS], check=True)
    shutil.rmtree(tools / "numpy")  # the bundle's is to be used
    shutil.copy(bundle.ROOT / "pyproject.toml", arm.checks)
    options = ("-q", "-n2", "--timeout=0", "-k", f"not {_NEEDS_PYGEODESIC}")
    arm.run("PYTHONPATH=/work/test-tools", _PYTHON, "-m", "pytest", *options, "tests/recognition")


if __name__ == "__main__":
    prove()
