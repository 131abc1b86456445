"""A Debian for aarch64 in a folder, whose programs qemu runs one by one on this computer's kernel."""

import shutil
import subprocess
from pathlib import Path

# In a mount namespace of its own, so that nothing stays mounted.
_ENTER = """
root=$1 shared=$2; shift 2
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
mount --bind -o ro "$shared" "$root/work/shared"
set -- PATH=/usr/bin:/bin LANG=C.UTF-8 OPENBLAS_NUM_THREADS=1 CI=true "$@"
# A Raspberry Pi 5's processor. On qemu 7.2's default one, OpenBLAS's SVE code gives wrong answers.
exec chroot "$root" env -i -C /work/checks QEMU_CPU=cortex-a76 "$@"
"""


class Emulated:
    """Its `/work/checks` is where commands run, and `shared` lies beside that."""

    def __init__(self, root: Path, shared: Path) -> None:
        if not root.exists():
            shutil.rmtree(draft := root.with_suffix(".part"), ignore_errors=True)
            options = ["--arch=arm64", "--variant=minbase", "--include=python3,libsystemd0"]
            subprocess.run(["debootstrap", *options, "bookworm", draft], check=True)
            draft.rename(root)
        self.root, self.checks, self._shared = root, root / "work/checks", shared
        for folder in (root / "work", root / "opt/facelatch"):
            shutil.rmtree(folder, ignore_errors=True)
        self.checks.mkdir(parents=True)
        (root / "work/shared").mkdir()

    def run(self, *command: object) -> None:
        enter = ["unshare", "--mount", "sh", "-ec", _ENTER, "sh", self.root, self._shared]
        subprocess.run([*enter, *map(str, command)], check=True)
