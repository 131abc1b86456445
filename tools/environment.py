"""Make `.venv` with facelatch in it, or bring it up to date. Needs only Python and the package index.

Usage: python3 tools/environment.py [--uv] [EXTRA...]

With --uv it installs several times as fast, but ignores pip's settings, such as a mirror.
"""

import hashlib
import subprocess
import sys
import urllib.request
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"

# Debian ships Python without ensurepip, and adding it takes root. pip can run from its own wheel.
PIP_URL = (
    "https://files.pythonhosted.org/packages/81/58/267b69da183283de67d6f1567dca30b7725f556a5a96451a096e426097e4"
    "/pip-26.3.1-py3-none-any.whl"
)
PIP_SHA256 = "5a08f47025d7d2502ca1434017098ba9ad26ab253cbfde8065aa4accc0d22afb"


def make_venv() -> None:
    has_ensurepip = find_spec("ensurepip") is not None
    venv.create(VENV, symlinks=True, with_pip=has_ensurepip)
    if not has_ensurepip:
        with urllib.request.urlopen(PIP_URL, timeout=120) as response:
            content = response.read()
        if hashlib.sha256(content).hexdigest() != PIP_SHA256:
            sys.exit(f"{PIP_URL} is not the file that was expected.")
        wheel = VENV / Path(PIP_URL).name
        wheel.write_bytes(content)
        subprocess.run([PYTHON, wheel / "pip", "install", "--quiet", "--no-index", wheel], check=True)


def install(extras: list[str], with_uv: bool) -> None:
    """Skipped while `pyproject.toml` is as it was at the last install, so that later runs work offline."""
    project = (ROOT / "pyproject.toml").read_bytes()
    marks = [VENV / f"installed-{name}" for name in ("facelatch", *extras)]
    if not all(mark.exists() and mark.read_bytes() == project for mark in marks):
        print("Installing into .venv ...", file=sys.stderr)
        target = f".[{','.join(extras)}]" if extras else "."
        # Python compiles the few modules that are used much sooner than pip would compile them all.
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile"]
        if with_uv:
            subprocess.run([*pip, "uv"], check=True)
            pip = [VENV / "bin/uv", "pip", "install", "--quiet", "--python", PYTHON]
        subprocess.run([*pip, "-e", target], cwd=ROOT, check=True)
        for mark in marks:
            mark.write_bytes(project)


if __name__ == "__main__":
    try:
        if not (VENV / "bin/pip").exists():
            make_venv()
        install([each for each in sys.argv[1:] if each != "--uv"], "--uv" in sys.argv)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not set up {VENV}: {error}\nThe first run needs to reach the Python package index.")
