"""Build the folder from which a board is installed with no network. Needs pip, apt and Debian's archive keys.

Usage: python3 tools/bundle.py OUT --arch x86_64|aarch64 [--suite bookworm|trixie] [--realsense [WHEEL]]
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
SUITES = {"bookworm": ("3.11", 36), "trixie": ("3.13", 41)}  # its Python, and the minor version of its glibc
MIRROR = "http://deb.debian.org/debian"
PUBLISHED_AS_SOURCE = ["nkeys"]  # pure Python, so a wheel that is built here suits any board
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def target_options(arch: str, suite: str) -> list[str]:
    """Those that make pip choose wheels for that system."""
    python, glibc = SUITES[suite]
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    options = ["--only-binary=:all:", f"--python-version={python}"]
    return options + [f"--platform={platform}_{arch}" for platform in reversed(platforms)]


def add_wheels(folder: Path, arch: str, suite: str, extras: str) -> None:
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (project,) = folder.iterdir()
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, *PUBLISHED_AS_SOURCE], check=True)
    wanted = [f"{project}[{extras}]", "pip", "--find-links", folder]
    subprocess.run([*pip, "download", *target_options(arch, suite), "--dest", folder, *wanted], check=True)


@contextmanager
def debian_packages(names: list[str], arch: str, suite: str) -> Iterator[Path]:
    """A folder with their files. apt checks Debian's signatures, and leaves this computer's lists alone."""
    with TemporaryDirectory() as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {MIRROR} {suite} main\n")
        options = {
            "Dir::State": state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": state,
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "APT::Architecture": DEBIAN_ARCHITECTURES[arch],
            "APT::Architectures": DEBIAN_ARCHITECTURES[arch],
            "APT::Update::Error-Mode": "any",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", *names], cwd=state, check=True)
        yield state


def add_debian_packages(out: Path, arch: str, suite: str, *, libusb: bool) -> None:
    """systemd-python has no wheels, pyrealsense2's do not hold libusb, and several doors need a broker."""
    with debian_packages(
        ["python3-systemd", "nats-server", *["libusb-1.0-0"] * libusb], arch, suite
    ) as state:
        files, folder = state / "files", out / "python3-systemd"
        subprocess.run(["dpkg-deb", "--extract", *state.glob("python3-systemd_*.deb"), files], check=True)
        shutil.copytree(files / "usr/lib/python3/dist-packages/systemd", folder)
        shutil.copy(files / "usr/share/doc/python3-systemd/copyright", folder)
        subprocess.run(["dpkg-deb", "--extract", *state.glob("nats-server_*.deb"), files], check=True)
        (out / "nats-server").mkdir()
        for name in ("usr/sbin/nats-server", "usr/share/doc/nats-server/copyright"):
            shutil.copy(files / name, out / "nats-server")
        for package in state.glob("libusb*.deb"):
            (out / "libusb").mkdir()
            shutil.copy(package, out / "libusb/libusb-1.0-0.deb")


def add_installer(out: Path) -> None:
    shutil.copy(ROOT / "tools/install.py", out)
    shutil.copytree(ROOT / "tools/installer", out / "installer", ignore=shutil.ignore_patterns("__pycache__"))


def check_realsense(realsense: Path | bool, arch: str, suite: str) -> None:
    """Raises `ValueError`."""
    python = SUITES[suite][0]
    if realsense is True and arch != "x86_64":
        raise ValueError(
            f"the maker has no pyrealsense2 wheel for {arch} with Python {python}. "
            "Build one as docs/install/cameras.md says, and name it after --realsense."
        )
    pattern = f"pyrealsense2-*-cp{python.replace('.', '')}-*{arch}.whl"
    if isinstance(realsense, Path) and not (realsense.is_file() and realsense.match(pattern)):
        raise ValueError(f"{realsense} is not a file with a name like {pattern}")


def seal(bundle: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    files = sorted(path for path in bundle.rglob("*") if path.is_file() and path.name != "SHA256SUMS")
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(bundle)}\n" for path in files
    ]
    (bundle / "SHA256SUMS").write_text("".join(lines))


def build(out: Path, arch: str, suite: str, realsense: Path | bool = False) -> None:
    """`realsense` is a wheel of pyrealsense2, or `True` for the maker's."""
    check_realsense(realsense, arch, suite)
    out.mkdir(parents=True)
    add_wheels(out / "wheels", arch, suite, "osdp,realsense" if realsense is True else "osdp")
    if isinstance(realsense, Path):
        shutil.copy(realsense, out / "wheels")
    add_debian_packages(out, arch, suite, libusb=bool(realsense))
    for name in ("systemd", "firmware-config"):
        shutil.copytree(ROOT / name, out / name)
    add_installer(out)
    (out / "target.json").write_text(json.dumps({"arch": arch, "python": SUITES[suite][0]}))
    seal(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", metavar="OUT", type=Path, help="a new folder")
    parser.add_argument("--arch", required=True, choices=DEBIAN_ARCHITECTURES, help="the board's `uname -m`")
    parser.add_argument("--suite", default="bookworm", choices=SUITES, help="its Debian release")
    parser.add_argument(
        "--realsense",
        nargs="?",
        const=True,
        default=False,
        type=Path,
        metavar="WHEEL",
        help="add the driver for RealSense cameras: the maker's wheel, or one that you built",
    )
    asked = parser.parse_args()
    try:
        build(asked.out, asked.arch, asked.suite, asked.realsense)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"The bundle is not finished: {error}")
    print(f"Copy {asked.out} to a stick. On the board, run its install.py.")
