"""Shared memory that hands scans to the worker with one copy. It has no name and is in no folder."""

import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from appliance.protocol.wire import MAX_PART_BYTES, RawScan
from appliance.recognition.verdict import MAX_CAPTURES
from appliance.scan.units import Unit

_SIZE_BYTES = MAX_CAPTURES * 2 * MAX_PART_BYTES  # only pages that are written take up memory
_KEPT_BYTES = 8 << 20  # enough for a usual scan, which then meets no page faults


@dataclass(frozen=True)
class Place:
    """Where one scan's arrays are in the buffer, and their unit."""

    vertices: slice
    faces: slice
    unit: Unit


class ScanBuffer:
    """An anonymous shared-memory file, through which the daemon passes scans to the worker."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._memory = mmap.mmap(fd, _SIZE_BYTES)

    @classmethod
    def create(cls) -> Self:
        fd = os.memfd_create("facelatch-scans")
        os.ftruncate(fd, _SIZE_BYTES)
        return cls(fd)

    def put(self, scans: Sequence[RawScan]) -> list[Place]:
        self._memory.seek(0)
        return [Place(self._write(scan.vertices), self._write(scan.faces), scan.unit) for scan in scans]

    def get(self, places: Sequence[Place]) -> list[RawScan]:
        """Views that are good until the next `put`."""
        view = memoryview(self._memory)
        return [RawScan(view[place.vertices], view[place.faces], place.unit) for place in places]

    def trim(self) -> None:
        """Give back the memory that an unusually large job took."""
        if self._memory.tell() > _KEPT_BYTES:
            self._memory.madvise(mmap.MADV_REMOVE, _KEPT_BYTES)

    def close(self) -> None:
        self._memory.close()
        os.close(self.fd)

    def _write(self, array: memoryview) -> slice:
        start = self._memory.tell()
        return slice(start, start + self._memory.write(array))
