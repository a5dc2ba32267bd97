"""PLY meshes, clouds, strips and range grids.

Libraries drop strips and grids, or read lists a row at a time, so the body is read here.
"""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, RangeImage, Scan
from scan3d.io.files import Neighbours
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, numbers, runs_between_markers, strips, whole
from scan3d.io.textures import atlas, named_picture
from scan3d.io.writer import Files

TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "float": "f", "double": "d", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H",
    "int32": "i", "uint32": "I", "int64": "q", "uint64": "Q", "float32": "f", "float64": "d",
}  # fmt: skip
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class Element:
    """A table of the file. A list property has a type for its length too."""

    rows: int
    properties: list[tuple[str, str, str | None]] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)
    lengths: dict[str, Array] = field(default_factory=dict)

    def columns(self, *choices: str) -> Array | None:
        """The first of these groups of columns that it has."""
        found = (names for names in map(str.split, choices) if self.values.keys() >= set(names))
        return next((np.stack([self.values[n] for n in names], 1) for names in found), None)

    def indices(self) -> tuple[Array, Array]:
        name = next(name for name in [*self.lengths, "vertex_indices"] if name != "texcoord")
        return self.lengths[name], whole(self.values[name])


def read_ply(data: bytes, near: Neighbours) -> Scan:
    elements, header = _parse(data)
    vertex = elements["vertex"]
    points = vertex.columns("x y z")
    if points is None:
        raise ValueError("its vertices have no x, y and z")
    colours = vertex.columns("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    colours = None if colours is None else as_colours(colours)
    if "face" in elements:
        counts, indices = elements["face"].indices()
        corners = fans(counts)
    elif "tristrips" in elements:
        lengths, indices = elements["tristrips"].indices()
        counts, indices = runs_between_markers(np.insert(indices, np.cumsum(lengths), -1))
        corners = strips(counts)
    elif "range_grid" in elements:
        return _range_grid(points, colours, elements["range_grid"], header)
    else:
        return Cloud(points, colours=colours)

    triangles, texture = indices[corners], None
    face, vertex_uv = (
        elements.get("face", Element(0)),
        vertex.columns("s t", "u v", "texture_u texture_v"),
    )
    uv = None if vertex_uv is None else vertex_uv[triangles]
    if len(face.values.get("texcoord", ())) == 2 * len(indices):
        uv = face.values["texcoord"].reshape(-1, 2)[corners]
    if uv is not None:
        names = re.findall(rb"(?im)^comment\s+TextureFile\s+(.+)$", header) or [None]
        which = face.values["texnumber"].repeat((counts - 2).clip(0)) if names[1:] else 0
        texture = atlas([named_picture(name, near) for name in names], uv, which)
    return Mesh(points, triangles, colours=colours, texture=texture)


def ply_files(path: Path, scan: Cloud | Mesh) -> Files:
    # Single precision would blur a scan that lies far from its origin.
    far = len(scan.points) and np.abs(scan.points).max() > 100 * np.ptp(scan.points, axis=0).max()
    kind = "double" if far else "float"
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(scan.points)}"]
    header[2:2] = [] if scan.metric else [f"comment {NOT_METRIC}"]
    header += [f"property {kind} {axis}" for axis in "xyz"]
    vertices, faces = scan.points.astype("<" + TYPES[kind]).view(np.uint8), b""
    if scan.colours is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        vertices = np.hstack([vertices, scan.colours])
    if isinstance(scan, Mesh):
        header += [f"element face {len(scan.triangles)}", "property list uchar int vertex_indices"]
        faces = np.insert(scan.triangles.astype("<i4").view(np.uint8), 0, 3, axis=1).tobytes()
    return {path: "\n".join([*header, "end_header\n"]).encode() + vertices.tobytes() + faces}


def _parse(data: bytes) -> tuple[dict[str, Element], bytes]:
    start = re.match(rb"ply[ \t]*(\r\n|\n|\r)", data)
    end = re.search(rb"[\r\n]end_header[ \t]*", data[: 1 << 20])
    if not start or not end:
        raise ValueError("it has no PLY header, so it may be another format under this name")
    header, elements, encoding = data[: end.start()], {}, ""
    for line in header.splitlines():
        match line.decode("latin-1").split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, rows]:
                limit = "points" if name == "vertex" else "triangles"
                element = elements[name] = Element(within_limit(int(rows), limit))
            case ["property", "list", length, kind, name] if elements:
                element.properties.append((name.lower(), TYPES[kind], TYPES[length]))
            case ["property", kind, name] if elements:
                element.properties.append((name.lower(), TYPES[kind], None))
    body, order = memoryview(data)[end.end() + len(start[1]) :], BYTE_ORDERS[encoding]
    elements = {name: e for name, e in elements.items() if e.rows and e.properties}
    if encoding == "ascii":  # once parsed, text is a binary body of doubles
        body = numbers(bytes(body)).view(np.uint8).data
        for element in elements.values():
            element.properties = [
                (name, "d", length and "d") for name, _, length in element.properties
            ]
    for element in elements.values():
        body = body[_fill(element, body, order) :]
    if encoding == "ascii" and len(body):
        raise ValueError("it holds more numbers than its header lists")
    if "vertex" not in elements:
        raise ValueError("it has no vertices")
    return elements, header


def _fill(element: Element, body: memoryview, order: str) -> int:
    """Read an element's rows from the start of `body`, and say how many bytes they took."""
    if element.rows > len(body):
        raise ValueError("it is cut short")
    first_row, _ = _walk(element, body, order, 1)
    layout: list[tuple[str, str, tuple[int, ...]]] = []
    for (name, kind, length), cells in zip(element.properties, first_row):
        layout += [(f"{name} length", order + length, ())] if length else []
        layout += [(name, order + kind, (len(cells[0]),))]
    row = np.dtype(layout)
    lists = [name for name, _, length in element.properties if length]
    if element.rows * row.itemsize <= len(body):
        table = np.frombuffer(body, row, element.rows)
        if all((table[f"{name} length"] == table[name].shape[1]).all() for name in lists):
            element.values = {name: table[name].ravel() for name, *_ in element.properties}
            element.lengths = {name: whole(table[f"{name} length"]) for name in lists}
            return table.nbytes
    columns, size = _walk(element, body, order, element.rows)
    for (name, _, length), cells in zip(element.properties, columns):
        element.values[name] = np.array([value for cell in cells for value in cell])
        if length:
            element.lengths[name] = np.array([len(cell) for cell in cells])
    return size


def _walk(element: Element, body: memoryview, order: str, rows: int) -> tuple[list[list], int]:
    """Rows one by one, for lists whose lengths differ."""
    columns: list[list] = [[] for _ in element.properties]
    at = 0
    try:
        for _ in range(rows):
            for (_, kind, length), cells in zip(element.properties, columns):
                count = 1
                if length:
                    count = int(struct.unpack_from(order + length, body, at)[0])
                    at += struct.calcsize(order + length)
                cells.append(struct.unpack_from(f"{order}{count}{kind}", body, at))
                at += count * struct.calcsize(order + kind)
    except struct.error:
        raise ValueError("it is cut short") from None
    return columns, at


def _range_grid(points: Array, colours: Array | None, cells: Element, header: bytes) -> RangeImage:
    sizes = dict(re.findall(rb"obj_info\s+num_(rows|cols)\s+(\d+)", header))
    lengths, indices = cells.indices()
    index = np.full(len(lengths), -1)
    index[lengths > 0] = indices[(np.cumsum(lengths) - lengths)[lengths > 0]]
    index = index.reshape(int(sizes[b"rows"]), int(sizes[b"cols"]))[::-1]
    grid = np.where(index[..., None] < 0, np.nan, points[index])
    return RangeImage(grid, colours=None if colours is None else colours[index])
