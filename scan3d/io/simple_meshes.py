"""STL and OFF."""

import re
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.pose import unit
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, leading, numbers, ranks, whole, words_per_line
from scan3d.io.textures import atlas, named_picture
from scan3d.io.writer import Files
from scan3d.surface.topology import weld

FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
STL_HEADER = 84
STL_ENDING = 1024  # bytes, within which a text file has its last "endsolid"
# The keyword is optional. Its prefixes, which writers put in any order, say what a vertex has:
# texture coordinates (ST), a colour, a normal, a fourth coordinate, or a stated dimension (n).
OFF_KEYWORD = re.compile(rb"\s*(?:((?:ST|[CN4n])*)OFF)?\s*")
OFF_COUNTS = re.compile(rb"(\d+)\s+(\d+).*\n")


def read_stl(data: bytes, _: Neighbours) -> Scan:
    corners = _binary_corners(data)
    if corners is None:
        corners = _text_corners(data)
    return weld(Mesh(corners, np.arange(len(corners), dtype=np.int32)))


def stl_files(path: Path, mesh: Mesh) -> Files:
    facets = np.zeros(len(mesh.triangles), FACET)
    facets["corners"] = corners = mesh.points[mesh.triangles]
    facets["normal"] = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    title = ("scan3d" if mesh.metric else NOT_METRIC).encode().ljust(80)
    return {path: title + len(facets).to_bytes(4, "little") + facets.tobytes()}


def read_off(data: bytes, near: Neighbours) -> Scan:
    text = re.sub(rb"#.*", b"", with_line_feeds(data))
    prefixes, vertices, faces, body = _off_header(text)
    values = numbers(body)
    counts = words_per_line(body)
    counts = counts[counts > 0]
    if len(counts) < vertices + faces:
        raise ValueError("it is cut short")
    split = counts[:vertices].sum()
    points, colours, uv = _off_vertices(values[:split], counts[:vertices], prefixes)
    if not faces:
        return Cloud(points, colours=colours)
    counts = counts[vertices : vertices + faces]
    starts = split + np.cumsum(counts) - counts
    sizes = whole(values[starts])
    if ((sizes < 0) | (sizes >= counts)).any():
        raise ValueError("a face has fewer corners than it states")
    indices = whole(values[starts.repeat(sizes) + 1 + ranks(sizes)])
    triangles = indices[fans(sizes)]
    texture = None if uv is None else atlas([named_picture(None, near)], uv[triangles])
    return Mesh(points, triangles, colours=colours, texture=texture)


def _binary_corners(data: bytes) -> Array | None:
    """The corners (3m, 3) of a binary STL, or None if it is not one.

    A binary header may start with "solid" too, so the size decides. Letters in the place of the
    count would claim more bytes than a file may have.
    """
    count = int.from_bytes(data[80:STL_HEADER], "little")
    end = STL_HEADER + count * FACET.itemsize
    if end > len(data):
        return None
    rest = data[end:]
    is_padding = rest.rstrip(rest[-1:]).isascii()  # one repeated byte, perhaps after some text
    if not is_padding and len(rest) % FACET.itemsize == 0:
        if count:
            raise ValueError("it holds more triangles than its header says")
        count = len(rest) // FACET.itemsize  # a writer that streams never fills the count in
    facets = np.frombuffer(data, FACET, within_limit(count, "triangles"), STL_HEADER)
    return facets["corners"].reshape(-1, 3)


def _text_corners(data: bytes) -> Array:
    if b"endsolid" not in data.rstrip(b"\0 \t\r\n")[-STL_ENDING:].lower():
        raise ValueError("it is cut short, or is another format under this name")
    lines = re.findall(rb"(?im)^[ \t]*+vertex[ \t](.*)", with_line_feeds(data))
    values = numbers(b" ".join(lines))
    if len(values) != 3 * len(lines):
        raise ValueError("a vertex is not three numbers")
    return values.reshape(-1, 3)


def _off_header(text: bytes) -> tuple[bytes, int, int, bytes]:
    """The keyword's prefixes, the counts of vertices and of faces, and the text after them."""
    keyword = OFF_KEYWORD.match(text)
    assert keyword  # all of it is optional
    prefixes = keyword[1] or b""
    position = keyword.end()
    if text.startswith(b"BINARY", position):
        raise ReadError("binary OFF is not read; export it as text, or as PLY")
    if b"n" in prefixes:
        dimension = re.compile(rb"3\s+").match(text, position)
        if not dimension:
            raise ReadError("its vertices do not have 3 dimensions; export it as plain OFF")
        position = dimension.end()
    counts = OFF_COUNTS.match(text, position)
    if not counts:
        raise ValueError("it does not start with OFF and two counts")
    vertices = within_limit(int(counts[1]), "points")
    faces = within_limit(int(counts[2]), "triangles")
    if not vertices:
        raise ValueError("it has no vertices")
    return prefixes, vertices, faces, text[counts.end() :]


def _off_vertices(
    values: Array, counts: Array, prefixes: bytes
) -> tuple[Array, Array | None, Array | None]:
    """Points, colours and texture coordinates. A line has them in this order, normals second."""
    dimensions = 4 if b"4" in prefixes else 3
    colour_start = dimensions + (3 if b"N" in prefixes else 0)
    uv_width = 2 if b"ST" in prefixes else 0
    points = leading(values, counts, dimensions)
    if dimensions == 4:
        points = points[:, :3] / points[:, 3:]
    colours = None
    # A colour of one number is a place in a palette that the file does not hold.
    if b"C" in prefixes and counts.min() >= colour_start + 3 + uv_width:
        colours = as_colours(leading(values, counts, colour_start + 3)[:, colour_start:])
    uv = None
    if uv_width and counts.min() >= colour_start + uv_width:
        uv = values[np.cumsum(counts)[:, None] - (2, 1)]
    return points, colours, uv
