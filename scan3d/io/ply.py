"""PLY meshes, clouds, strips and range grids.

Libraries drop strips and grids, or read lists a row at a time, so the format is read here.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, RangeImage, Scan, Texture
from scan3d.io.files import Neighbours
from scan3d.io.numbers import as_colours, run_starts
from scan3d.io.ply_file import TYPES, Element, read_elements
from scan3d.io.polygons import END_MARKER, fans, runs_between_markers, strips, triangle_counts
from scan3d.io.textures import atlas, named_picture
from scan3d.io.writer import Files

COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
)
UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
TEXTURE_COMMENT = re.compile(rb"(?im)^comment\s+TextureFile\s+(.+)$")
GRID_SIZE = re.compile(rb"obj_info\s+num_(rows|cols)\s+(\d+)")
# A scan this many times its own size from the origin loses two of single precision's seven digits.
FAR_FROM_ORIGIN = 100


def read_ply(data: bytes, near: Neighbours) -> Scan:
    elements, header = read_elements(data)
    if "vertex" not in elements:
        raise ValueError("it has no vertices")
    vertex = elements["vertex"]
    points = vertex.columns(("x", "y", "z"))
    if points is None:
        raise ValueError("its vertices have no x, y and z")
    colours = vertex.columns(*COLOUR_NAMES)
    if colours is not None:
        colours = as_colours(colours)

    if "face" in elements:
        counts, indices = elements["face"].indices()
        corners = fans(counts)
    elif "tristrips" in elements:
        counts, indices = _strips_of(elements["tristrips"])
        corners = strips(counts)
    elif "range_grid" in elements:
        return _range_grid(points, colours, elements["range_grid"], header)
    else:
        return Cloud(points, colours=colours)

    triangles = indices[corners]
    face = elements.get("face", Element(0))
    vertex_uv = vertex.columns(*UV_NAMES)
    uv = None if vertex_uv is None else vertex_uv[triangles]
    has_corner_uv = len(face.values.get("texcoord", ())) == 2 * len(indices)
    if has_corner_uv:
        uv = face.values["texcoord"].reshape(-1, 2)[corners]
    texture = None if uv is None else _texture(uv, face, counts, header, near)
    return Mesh(points, triangles, colours=colours, texture=texture)


def ply_files(path: Path, scan: Cloud | Mesh) -> Files:
    return {path: ply_bytes(scan, {})}


def ply_bytes(
    scan: Cloud | Mesh, values: Mapping[str, Array], comments: Sequence[str] = ()
) -> bytes:
    """`values` are further properties (n,) of the vertices, as 32-bit floats or as bytes."""
    header = ["ply", "format binary_little_endian 1.0", *(f"comment {text}" for text in comments)]
    if not scan.metric:
        header.append(f"comment {NOT_METRIC}")

    kind = "double" if _is_far_from_origin(scan.points) else "float"
    header.append(f"element vertex {len(scan.points)}")
    header += [f"property {kind} {axis}" for axis in "xyz"]
    vertex_bytes = scan.points.astype("<" + TYPES[kind]).view(np.uint8)
    if scan.colours is not None:
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        vertex_bytes = np.hstack([vertex_bytes, scan.colours])
    for name, column in values.items():
        kind = "float" if column.dtype.kind == "f" else "uchar"
        header.append(f"property {kind} {name}")
        column_bytes = column.astype("<" + TYPES[kind])[:, None].view(np.uint8)
        vertex_bytes = np.hstack([vertex_bytes, column_bytes])

    faces = b""
    if isinstance(scan, Mesh):
        header += [f"element face {len(scan.triangles)}", "property list uchar int vertex_indices"]
        index_bytes = scan.triangles.astype("<i4").view(np.uint8)
        faces = np.insert(index_bytes, 0, values=3, axis=1).tobytes()  # each list's length first
    header.append("end_header\n")
    return "\n".join(header).encode() + vertex_bytes.tobytes() + faces


def _is_far_from_origin(points: Array) -> bool:
    if not len(points):
        return False
    size = np.ptp(points, axis=0).max()
    return bool(np.abs(points).max() > FAR_FROM_ORIGIN * size)


def _strips_of(tristrips: Element) -> tuple[Array, Array]:
    """Counts and corners of the strips, each of which ends at a marker or with its row."""
    lengths, indices = tristrips.indices()
    return runs_between_markers(np.insert(indices, np.cumsum(lengths), END_MARKER))


def _texture(
    uv: Array, face: Element, counts: Array, header: bytes, near: Neighbours
) -> Texture | None:
    """The texture of triangles with corners at `uv` (m, 3, 2), on the header's pictures."""
    names = TEXTURE_COMMENT.findall(header) or [None]
    which: Array | int = 0
    if len(names) > 1:
        which = face.values["texnumber"].repeat(triangle_counts(counts))
    return atlas([named_picture(name, near) for name in names], uv, which)


def _range_grid(points: Array, colours: Array | None, cells: Element, header: bytes) -> RangeImage:
    """Stanford's grid, from the bottom row up. A cell lists its one vertex, or none."""
    sizes = dict(GRID_SIZE.findall(header))
    lengths, indices = cells.indices()
    is_filled = lengths > 0
    vertex_of_cell = np.full(len(lengths), -1)
    vertex_of_cell[is_filled] = indices[run_starts(lengths)[is_filled]]
    shape = (int(sizes[b"rows"]), int(sizes[b"cols"]))
    vertex_of_cell = vertex_of_cell.reshape(shape)[::-1]
    grid = np.where(vertex_of_cell[..., None] < 0, np.nan, points[vertex_of_cell])
    return RangeImage(grid, colours=None if colours is None else colours[vertex_of_cell])
