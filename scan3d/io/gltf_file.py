"""A glTF file's JSON, and the arrays that its buffers hold."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.io.files import Neighbours, read_bytes
from scan3d.io.limits import within_limit

Entry = dict[str, Any]  # an object of the JSON

GLB_HEADER = struct.Struct("<4sII")  # signature, version, length of the file
CHUNK_HEADER = struct.Struct("<I4s")  # length, type
GLB_SIGNATURE = b"glTF"
GLB_VERSION = 2
JSON_CHUNK = b"JSON"
BINARY_CHUNK = b"BIN\0"
# OpenGL's codes for signed and unsigned bytes and shorts, unsigned ints, and floats.
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
EXTENSIONS = {"KHR_mesh_quantization", "KHR_texture_transform", "EXT_texture_webp"}
# These families say how a surface is lit, which changes neither its shape nor its base colour.
LIGHTING_EXTENSIONS = ("KHR_materials_", "KHR_lights_", "EXT_lights_")


class GltfFile:
    """Buffers are read only when something that is drawn needs them."""

    def __init__(self, data: bytes, near: Neighbours) -> None:
        chunks = _chunks(data) if data.startswith(GLB_SIGNATURE) else {JSON_CHUNK: memoryview(data)}
        self.layout: Entry = json.loads(bytes(chunks[JSON_CHUNK]))
        self.near = near
        self._binary_chunk = chunks.get(BINARY_CHUNK)
        self._buffers: dict[int, memoryview] = {}
        _check_support(self.layout)

    def entry(self, table: str, index: int) -> Entry:
        entries = self.layout.get(table, [])
        if not 0 <= index < len(entries):
            raise ValueError(f"it refers to number {index} of its {len(entries)} {table}")
        return entries[index]

    def count(self, accessor: int) -> int:
        """How many rows an accessor has, known before it is read."""
        count = self.entry("accessors", accessor)["count"]
        if count < 0:
            raise ValueError(f"an accessor claims {count} rows")
        return int(count)

    def array(self, index: int) -> Array:
        """An accessor's values (count, width). Normalised integers become fractions."""
        accessor = self.entry("accessors", index)
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        shape = (self.count(index), WIDTHS[accessor["type"]])
        within_limit(shape[0] * shape[1] * kind.itemsize, "bytes")
        is_stored = "bufferView" in accessor
        values = self._stored(accessor, kind, shape) if is_stored else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._stored(sparse["indices"], index_kind, (sparse["count"], 1))[:, 0]
            values = values.copy()
            values[rows] = self._stored(sparse["values"], kind, (sparse["count"], shape[1]))
        return fractions(values) if accessor.get("normalized") else values

    def view(self, index: int) -> memoryview:
        view = self.entry("bufferViews", index)
        buffer = self._buffer(view["buffer"])
        start = view.get("byteOffset", 0)
        end = start + view["byteLength"]
        if not 0 <= start <= end <= len(buffer):
            raise ValueError("a buffer is cut short")
        return buffer[start:end]

    def _stored(self, source: Entry, kind: np.dtype, shape: tuple[int, int]) -> Array:
        view = self.view(source["bufferView"])
        rows, width = shape
        row_size = width * kind.itemsize
        stride = self.entry("bufferViews", source["bufferView"]).get("byteStride") or row_size
        start = source.get("byteOffset", 0)
        if start < 0 or stride < row_size or start + (rows - 1) * stride + row_size > len(view):
            raise ValueError("an accessor does not fit its buffer view")
        return np.ndarray(shape, kind, view, start, (stride, kind.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            self._buffers[index] = self._read_buffer(self.entry("buffers", index).get("uri"))
            within_limit(sum(map(len, self._buffers.values())), "bytes")
        return self._buffers[index]

    def _read_buffer(self, uri: str | None) -> memoryview:
        if uri is None:
            if self._binary_chunk is None:
                raise ValueError("a buffer has no data")
            return self._binary_chunk
        if uri.startswith("data:"):
            return memoryview(embedded(uri))
        path = self.near.find(uri, unquote(uri))
        if path is None:
            raise ReadError(self.near.notes.pop())
        return memoryview(read_bytes(path))


def embedded(uri: str) -> bytes:
    """The bytes in a `data:` URI."""
    return base64.b64decode(uri.partition(",")[2])


def fractions(values: Array) -> Array:
    """Integers as shares of the largest that their type holds, from 0 or -1 to 1."""
    if values.dtype.kind == "f":
        return values
    return np.maximum(values / np.iinfo(values.dtype).max, -1)


def compression_error() -> ReadError:
    return ReadError("its geometry is compressed; export it without Draco or meshopt")


def _version_error() -> ReadError:
    return ReadError("it is not glTF 2; export it again as glTF 2.0")


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    """The first two chunks of a GLB, by type. Any others belong to extensions."""
    _, version, length = GLB_HEADER.unpack_from(data)
    if version != GLB_VERSION:
        raise _version_error()
    if length > len(data):
        raise ValueError("it is cut short")
    chunks: dict[bytes, memoryview] = {}
    position = GLB_HEADER.size
    for _ in range(2):
        if position + CHUNK_HEADER.size <= length:
            size, kind = CHUNK_HEADER.unpack_from(data, position)
            position += CHUNK_HEADER.size
            chunks[kind] = memoryview(data)[position : position + size]
            position += size
    return chunks


def _check_support(layout: Entry) -> None:
    if not str(layout.get("asset", {}).get("version", "2")).startswith("2"):
        raise _version_error()
    for name in layout.get("extensionsRequired", []):
        if name in COMPRESSIONS:
            raise compression_error()
        if name not in EXTENSIONS and not name.startswith(LIGHTING_EXTENSIONS):
            raise ReadError(
                f"it requires the extension {name[:80]}, which is not read; export it without"
            )
