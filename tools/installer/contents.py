"""What the bundle holds, and whether it is whole and suits this board."""

import hashlib
import json
import platform
import sys
from pathlib import Path

from .system import Refused


def release_name(bundle: Path) -> str:
    (wheel,) = bundle.glob("wheels/facelatch-*.whl")
    return (
        f"{wheel.name.split('-')[1]}-{hashlib.sha256((bundle / 'SHA256SUMS').read_bytes()).hexdigest()[:8]}"
    )


def check_bundle(bundle: Path) -> list[Path]:
    """Returns its own files, without those that another computer has left on the stick."""
    lines = (bundle / "SHA256SUMS").read_text().splitlines()
    sums = {Path(name): digest for digest, name in (line.split("  ", 1) for line in lines)}
    for name, digest in sums.items():
        if (
            not (bundle / name).is_file()
            or hashlib.sha256((bundle / name).read_bytes()).hexdigest() != digest
        ):
            raise Refused(f"{name} is missing or damaged. Copy the bundle to the stick again.")
    target = json.loads((bundle / "target.json").read_text())
    # A Raspberry Pi may run a 32-bit system on a 64-bit kernel.
    arch = platform.machine() if sys.maxsize > 2**32 else "a 32-bit system"
    python = "{}.{}".format(*sys.version_info)
    if target != {"arch": arch, "python": python}:
        raise Refused(
            f"the bundle is for {target['arch']} with Python {target['python']}, and this is {arch} with "
            f"Python {python}. Build one with the right --arch and --suite."
        )
    return list(sums)


def require_camera_driver(files: list[Path]) -> None:
    if not any(name.match("wheels/pyrealsense2-*.whl") for name in files):
        raise Refused("this door has a camera, and the bundle has no driver. Build one with --realsense.")
