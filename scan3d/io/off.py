"""OFF, Geomview's format: counts, then a line for each vertex and for each face."""

import re

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import Cloud, Mesh, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, as_indices, leading, numbers, run_starts, words_per_line
from scan3d.io.polygons import fans, ranks
from scan3d.io.textures import atlas, named_picture

# The keyword is optional. Its prefixes, which writers put in any order, say what a vertex has:
# texture coordinates (ST), a colour, a normal, a fourth coordinate, or a stated dimension (n).
KEYWORD = re.compile(rb"\s*(?:((?:ST|[CN4n])*)OFF)?\s*")
COUNTS = re.compile(rb"(\d+)\s+(\d+).*\n")


def read_off(data: bytes, near: Neighbours) -> Scan:
    text = re.sub(rb"#.*", b"", with_line_feeds(data))
    prefixes, vertices, faces, body = _header(text)
    values = numbers(body)
    counts = words_per_line(body)
    counts = counts[counts > 0]
    if len(counts) < vertices + faces:
        raise ValueError("it is cut short")
    vertex_counts = counts[:vertices]
    face_counts = counts[vertices : vertices + faces]
    faces_start = vertex_counts.sum()
    points, colours, uv = _vertices(values[:faces_start], vertex_counts, prefixes)
    if not faces:
        return Cloud(points, colours=colours)
    triangles = _triangles(values[faces_start:], face_counts)
    texture = None if uv is None else atlas([named_picture(None, near)], uv[triangles])
    return Mesh(points, triangles, colours=colours, texture=texture)


def _header(text: bytes) -> tuple[bytes, int, int, bytes]:
    """The keyword's prefixes, the counts of vertices and of faces, and the text after them."""
    keyword = KEYWORD.match(text)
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
    counts = COUNTS.match(text, position)
    if not counts:
        raise ValueError("it does not start with OFF and two counts")
    vertices = within_limit(int(counts[1]), "points")
    faces = within_limit(int(counts[2]), "triangles")
    if not vertices:
        raise ValueError("it has no vertices")
    return prefixes, vertices, faces, text[counts.end() :]


def _vertices(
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
        line_ends = np.cumsum(counts)
        uv = values[line_ends[:, None] - (2, 1)]  # the last two numbers
    return points, colours, uv


def _triangles(values: Array, counts: Array) -> Array:
    """Triangles (m, 3) from lines that hold a number of corners, the corners, and any colour."""
    starts = run_starts(counts)
    sizes = as_indices(values[starts])
    if ((sizes < 0) | (sizes >= counts)).any():
        raise ValueError("a face has fewer corners than it states")
    indices = as_indices(values[starts.repeat(sizes) + 1 + ranks(sizes)])
    return indices[fans(sizes)]
