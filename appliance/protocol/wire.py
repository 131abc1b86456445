"""A message's layout in ZeroMQ parts: an empty one, the version, the header, then two for each scan."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from appliance.protocol.messages import AppraiseScan, Enrol, Frame, Reply, Request, WorkOutUnit
from appliance.reasons import Reason, Refusal
from appliance.scan.limits import MAX_FACES, MAX_VERTICES, ScanError, check_size
from appliance.scan.units import Unit

VERSION = b"facelatch/1"
ROW_BYTES = 12  # three float32 for a vertex, three int32 for a face
MAX_PART_BYTES = ROW_BYTES * max(MAX_VERTICES, MAX_FACES)
MAX_HEADER_BYTES = 262_144  # an enrolment may hold ten surfaces

RequestT = TypeVar("RequestT", bound=Request)


@dataclass(frozen=True)
class RawScan:
    """A scan as the bytes that travel: views of the sender's arrays, or of ZeroMQ's buffers."""

    vertices: memoryview
    faces: memoryview
    unit: Unit

    def __post_init__(self) -> None:
        if self.vertices.nbytes % ROW_BYTES or self.faces.nbytes % ROW_BYTES:
            raise ScanError(f"cut off: an array's length is not a multiple of {ROW_BYTES} bytes")
        check_size(self.vertices.nbytes // ROW_BYTES, self.faces.nbytes // ROW_BYTES)


def encode(header: Request | Reply, scans: Sequence[RawScan] = ()) -> list[bytes | memoryview]:
    arrays = (array for scan in scans for array in (scan.vertices, scan.faces))
    return [b"", VERSION, msgspec.json.encode(header), *arrays]


def decode_request(
    parts: Sequence[memoryview], decoder: msgspec.json.Decoder[RequestT]
) -> tuple[RequestT, list[RawScan]]:
    """Raises `Refusal` for anything but a whole request of a type that `decoder` takes."""
    try:
        if len(parts) < 3 or parts[0].nbytes or parts[1] != VERSION:
            raise ValueError(f"expected an empty part, then {VERSION.decode()}, then a header")
        header, *arrays = parts[2:]
        if header.nbytes > MAX_HEADER_BYTES:
            raise ValueError(f"the header is over {MAX_HEADER_BYTES:,} bytes")
        request = decoder.decode(header)
        units = _units(request)
        if len(arrays) != 2 * len(units):
            raise ValueError(f"expected {2 * len(units)} parts after the header, got {len(arrays)}")
        return request, list(map(RawScan, arrays[::2], arrays[1::2], units))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Refusal(Reason.BAD_MESSAGE, str(error)) from error


@contextmanager
def endpoint(socket_path: Path) -> Iterator[str]:
    """An address for `socket_path`, however deep its folder: an ipc address holds only 107 bytes."""
    folder = os.open(socket_path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"ipc:///proc/self/fd/{folder}/{socket_path.name}"
    finally:
        os.close(folder)


def _units(request: Request) -> Sequence[Unit]:
    """The unit of each scan that follows the header."""
    match request:
        case Frame() | AppraiseScan():
            return (request.unit,)
        case WorkOutUnit():
            return (Unit.MM,)  # which leaves its numbers as they are
        case Enrol():
            return request.units
        case _:
            return ()
