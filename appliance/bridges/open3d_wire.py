"""The messages of `open3d.io.rpc`: two msgpack maps back to back, of which the first names the second."""

from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from appliance.protocol.arrays import pack
from appliance.protocol.wire import RawScan
from appliance.scan.arrays import checked
from appliance.scan.limits import MAX_FACES, MAX_VERTICES, ScanError
from appliance.scan.units import Unit

MAX_MESSAGE_BYTES = 24 * (MAX_VERTICES + MAX_FACES) + 65_536  # the largest scan, in 64-bit numbers
_PAIR = b"\x92"  # msgpack for "an array of two follows"


class _Kind(msgspec.Struct):
    """The first map of a message, which names its type."""

    msg_id: str


class _Array(msgspec.Struct):
    """An array as Open3D serialises it."""

    type: Literal["<f4", "<f8", "<i4", "<i8", ""] = ""
    shape: tuple[int, ...] = ()
    data: memoryview = memoryview(b"")

    def values(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.type).reshape(self.shape) if self.data else np.empty(0)


class _Geometry(msgspec.Struct):
    """The vertices and faces of a mesh or point cloud."""

    vertices: _Array
    faces: _Array = msgspec.field(default_factory=_Array)


class _MeshData(msgspec.Struct):
    """The body of a `set_mesh_data` message."""

    data: _Geometry


def decode_scan(message: bytes, unit: Unit) -> RawScan:
    """Raises `ScanError` for anything but one mesh or point cloud."""
    try:
        kind, body = msgspec.msgpack.decode(_PAIR + message, type=tuple[_Kind, msgspec.Raw])
        if kind.msg_id != "set_mesh_data":
            raise ScanError(f"{kind.msg_id[:40]!r} is not a mesh or a point cloud")
        geometry = msgspec.msgpack.decode(body, type=_MeshData).data
        # Declaring millimetres scales nothing, and a 64-bit index is checked before it could wrap round.
        scan = checked(geometry.vertices.values(), geometry.faces.values(), Unit.MM)
    except (ValueError, TypeError, msgspec.DecodeError, RecursionError) as error:
        raise ScanError(str(error)[:200]) from error
    return pack(scan.vertices, scan.faces, unit)


def encode_status(error: str | None) -> bytes:
    status = {"code": int(error is not None), "str": error or ""}
    return msgspec.msgpack.encode({"msg_id": "status"}) + msgspec.msgpack.encode(status)
