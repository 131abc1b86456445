import gc
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would go through all that the tests have imported


@pytest.fixture(scope="session")
def shared():
    """The folder of face data beside the checkout, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the face data in ../shared")
    return folder


class SmallDisk:
    def __init__(self, folder):
        self.folder, self._filler = folder, folder / "filler"

    def fill(self, leaving=0):
        with suppress(OSError), self._filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        os.truncate(self._filler, self._filler.stat().st_size - leaving)

    def empty(self):
        self._filler.unlink()


@pytest.fixture
def small_disk(tmp_path):
    """A tmpfs of 24 MB."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield SmallDisk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)
