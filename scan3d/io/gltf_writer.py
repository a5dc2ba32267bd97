"""A mesh or cloud as glTF 2 or GLB.

Colours are linear in glTF, and bytes would merge the dark ones, so they are written as floats,
which trimesh does not do.
"""

import base64
import json
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Texture
from scan3d.io.gltf import POINTS, TRIANGLES
from scan3d.io.gltf_file import (
    BINARY_CHUNK,
    CHUNK_HEADER,
    COMPONENTS,
    GLB_HEADER,
    GLB_SIGNATURE,
    GLB_VERSION,
    JSON_CHUNK,
    WIDTHS,
    Entry,
)
from scan3d.io.images import picture_bytes
from scan3d.io.srgb import srgb_to_linear
from scan3d.io.writer import Files

ALIGNMENT = 4  # bytes, of every view and chunk
COMPONENT_CODES = {kind: code for code, kind in COMPONENTS.items()}
TYPE_NAMES = {width: name for name, width in WIDTHS.items()}
VERTEX_TARGET = 34962  # OpenGL's ARRAY_BUFFER
INDEX_TARGET = 34963  # and its ELEMENT_ARRAY_BUFFER


class Buffer:
    """The file's one buffer, with the views and accessors that describe it."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.views: list[Entry] = []
        self.accessors: list[Entry] = []

    def add_view(self, data: bytes, **details: int) -> int:
        place = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.views.append(place | details)
        self.data += _padded(data, b"\0")
        return len(self.views) - 1

    def add_array(self, values: Array, kind: str = "<f4", target: int = VERTEX_TARGET) -> int:
        """Add values (count, width), and give their accessor's number."""
        values = values.astype(kind)
        accessor = {
            "bufferView": self.add_view(values.tobytes(), target=target),
            "componentType": COMPONENT_CODES[kind],
            "count": len(values),
            "type": TYPE_NAMES[values.shape[1]],
        }
        finite = values[np.isfinite(values).all(1)]  # JSON has no NaN
        if len(finite):
            accessor["min"] = finite.min(0).tolist()
            accessor["max"] = finite.max(0).tolist()
        self.accessors.append(accessor)
        return len(self.accessors) - 1


def gltf_files(path: Path, scan: Cloud | Mesh) -> Files:
    """glTF is in metres, so a scan whose unit is known is converted."""
    buffer = Buffer()
    layout = _layout(scan, buffer)
    if path.suffix.lower() == ".glb":
        return {path: _glb(layout, buffer)}
    encoded = base64.b64encode(buffer.data).decode()
    layout["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{encoded}"
    return {path: json.dumps(layout).encode()}


def _layout(scan: Cloud | Mesh, buffer: Buffer) -> Entry:
    metres = scan.millimetres / 1000 if scan.millimetres else 1
    points = scan.points * metres
    triangles = scan.triangles if isinstance(scan, Mesh) else np.zeros((0, 3), int)
    attributes: Entry = {}
    primitive: Entry = {"attributes": attributes, "mode": TRIANGLES if len(triangles) else POINTS}
    layout: Entry = {
        "asset": {"version": "2.0", "generator": "scan3d"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"name": "scan" if scan.metric else NOT_METRIC, "primitives": [primitive]}],
    }
    if isinstance(scan, Mesh) and scan.texture and len(triangles):
        points, uv, triangles = _split_at_seams(points, triangles, scan.texture)
        attributes["TEXCOORD_0"] = buffer.add_array(uv * (1, -1) + (0, 1))  # v runs downwards
        primitive["material"] = 0
        layout |= _material(scan.texture, buffer)
    elif scan.colours is not None:
        attributes["COLOR_0"] = buffer.add_array(srgb_to_linear(scan.colours))
    attributes["POSITION"] = buffer.add_array(points)
    if len(triangles):
        primitive["indices"] = buffer.add_array(triangles.reshape(-1, 1), "<u4", INDEX_TARGET)
    layout["accessors"] = buffer.accessors
    layout["bufferViews"] = buffer.views
    layout["buffers"] = [{"byteLength": len(buffer.data)}]
    return layout


def _split_at_seams(
    points: Array, triangles: Array, texture: Texture
) -> tuple[Array, Array, Array]:
    """Points, their one place each on the picture, and triangles: a seam's vertices are doubled."""
    corners = np.c_[triangles.ravel(), texture.uv.reshape(-1, 2)]
    distinct, numbers = np.unique(corners, axis=0, return_inverse=True)
    vertices = distinct[:, 0].astype(int)
    uv = distinct[:, 1:]
    return points[vertices], uv, numbers.reshape(-1, 3)


def _material(texture: Texture, buffer: Buffer) -> Entry:
    png = picture_bytes(Path("texture.png"), texture.image)
    skin = {"baseColorTexture": {"index": 0}, "metallicFactor": 0}
    return {
        "materials": [{"pbrMetallicRoughness": skin}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": buffer.add_view(png), "mimeType": "image/png"}],
    }


def _glb(layout: Entry, buffer: Buffer) -> bytes:
    text = _padded(json.dumps(layout).encode(), b" ")
    chunks = CHUNK_HEADER.pack(len(text), JSON_CHUNK) + text
    chunks += CHUNK_HEADER.pack(len(buffer.data), BINARY_CHUNK) + buffer.data
    return GLB_HEADER.pack(GLB_SIGNATURE, GLB_VERSION, GLB_HEADER.size + len(chunks)) + chunks


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % ALIGNMENT)
