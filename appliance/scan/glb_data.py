"""A GLB file's document, and the arrays that its accessors describe."""

import binascii
import os
import re
import struct
from collections.abc import Sequence
from io import BytesIO
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from appliance.scan.gltf import Accessor, Document
from appliance.scan.limits import ScanError, check_limit

_HEADER = struct.Struct("<4sIII4s")  # "glTF", version, file size, and the first chunk's size and type
_CHUNK = struct.Struct("<I4s")
_MAX_JSON_BYTES = 128_000_000  # Open3D writes its arrays into the JSON
_MAX_JSON_VALUES = 1_000_000
_BLOCK_ROWS = 16_384
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3}
_INLINE = re.compile(rb'"data:[^,]{0,100};base64,')
_UNSUPPORTED = {
    rb"KHR_draco_mesh_compression": "Draco compression",
    rb"_meshopt_compression": "meshopt compression",
    rb"EXT_mesh_gpu_instancing": "GPU instancing",
}

_Item = TypeVar("_Item")


class GlbData:
    """An open GLB file: its document, and access to its buffers."""

    def __init__(self, file: BinaryIO) -> None:
        self.document = _read_document(file)
        # Each buffer that has been opened: its bytes, and where it starts and ends in them.
        self._buffers: dict[int, tuple[BinaryIO, int, int]] = {}
        chunk = file.read(_CHUNK.size)
        if chunk.endswith(b"BIN\0") and not any(buffer.uri for buffer in self.document.buffers[:1]):
            self._buffers[0] = file, file.tell(), file.tell() + _CHUNK.unpack(chunk)[0]

    def read(self, accessor: Accessor, shape: str) -> NDArray[Any]:
        """(count, 1) for a SCALAR, (count, 3) for a VEC3. The caller has checked that so many may be held."""
        if accessor.sparse or accessor.buffer_view is None:
            raise ScanError("unsupported: sparse accessors. Export without them")
        if accessor.type != msgspec.Raw(f'"{shape}"') or accessor.component_type not in _TYPES:
            raise ScanError(f"damaged: an accessor is not a {shape} of numbers")
        view = item(self.document.buffer_views, accessor.buffer_view, "buffer view")
        source, start, end = self._open(view.buffer)
        kind, width = np.dtype(_TYPES[accessor.component_type]), _WIDTHS[shape]
        row_bytes = width * kind.itemsize
        stride = view.byte_stride or row_bytes
        needed = accessor.byte_offset + (accessor.count - 1) * stride + row_bytes
        if stride < row_bytes or needed > view.byte_length or start + view.byte_offset + needed > end:
            raise ScanError("damaged: an accessor does not fit in its buffer")
        values = np.empty((accessor.count, width), kind)
        source.seek(start + view.byte_offset + accessor.byte_offset)
        for done in range(0, accessor.count, _BLOCK_ROWS):
            rows = values[done : done + _BLOCK_ROWS]
            block = source.read(len(rows) * stride)
            rows[:] = np.ndarray(rows.shape, kind, block, strides=(stride, kind.itemsize))
        return values

    def _open(self, index: int) -> tuple[BinaryIO, int, int]:
        """A `data:` URI holds its bytes itself. No other URI is ever followed."""
        if index not in self._buffers:
            uri = memoryview(item(self.document.buffers, index, "buffer").uri)
            if not uri:
                raise ScanError("damaged: a buffer has no data")
            if not (prefix := _INLINE.match(uri)):
                raise ScanError("unsupported: geometry in another file. Export one self-contained GLB")
            data = binascii.a2b_base64(uri[prefix.end() : -1])
            self._buffers[index] = BytesIO(data), 0, len(data)
        return self._buffers[index]


def item(items: Sequence[_Item], index: int, name: str) -> _Item:
    if index >= len(items):
        raise ScanError(f"damaged: there is no {name} {index}")
    return items[index]


def _read_document(file: BinaryIO) -> Document:
    header, size = file.read(_HEADER.size), os.fstat(file.fileno()).st_size
    if not header.startswith(b"glTF"):
        raise ScanError("damaged: not a GLB file")
    if len(header) < _HEADER.size:
        raise ScanError("cut off: the header has no end")
    _, version, promised, json_bytes, _ = _HEADER.unpack(header)
    if version != 2:
        raise ScanError(f"unsupported: glTF version {version}. Export version 2")
    if size < promised:
        raise ScanError(f"cut off: the header promises {promised:,} bytes, and there are {size:,}")
    check_limit(json_bytes, _MAX_JSON_BYTES, "bytes of JSON")
    text = file.read(json_bytes)
    check_limit(text.count(b",") + text.count(b"{"), _MAX_JSON_VALUES, "values of JSON")
    try:
        document = msgspec.json.decode(text, type=Document)
    except RecursionError:
        raise ScanError("too large: the JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise ScanError(f"damaged: {str(error)[:200]}") from None
    for extension, name in _UNSUPPORTED.items():
        if re.search(extension, memoryview(document.extensions_required)):
            raise ScanError(f"unsupported: {name}. Export without it")
    return document
