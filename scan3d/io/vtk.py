"""Legacy VTK surfaces, text or binary."""

import re

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, Mesh, Scan, Texture
from scan3d.io.files import Neighbours
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, as_indices, numbers
from scan3d.io.polygons import counted_runs, fans, strips
from scan3d.io.textures import atlas, named_picture

TYPES = {
    b"float": ">f4",
    b"double": ">f8",
    b"int": ">i4",
    b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8",
    b"long": ">i8",
    b"unsigned_char": "u1",
}
HEADER = re.compile(rb"(?i)# vtk DataFile.*\n.*\n\s*(ASCII|BINARY)")
SECTION_END = re.compile(rb"\n[ \t]*[A-Z_]{4}|\Z")  # four capitals are a keyword, and not NAN
# The cell types of an unstructured grid that are surface.
TRIANGLE = 5
TRIANGLE_STRIP = 6
POLYGON = 7
QUAD = 9


class Sections:
    """The file's keyword lines, and the numbers that follow each."""

    def __init__(self, data: bytes) -> None:
        header = HEADER.match(data)
        if not header:
            raise ValueError("it has no legacy VTK header")
        self.data = data
        self.start = header.end()
        self.is_binary = header[1].upper() == b"BINARY"

    def find(self, keyword: bytes, start: int = 0) -> re.Match[bytes] | None:
        """The first line from `start` on with this keyword. Group 1 is the rest of the line."""
        pattern = re.compile(rb"\n[ \t]*" + keyword + rb"[ \t]+([ -~]+)\r?\n")
        return pattern.search(self.data, max(start - 1, self.start))

    def values(self, line: re.Match[bytes], count: int, kind: bytes) -> Array:
        """The `count` numbers under a keyword line."""
        if self.is_binary:
            return np.frombuffer(self.data, TYPES[kind], count, line.end())
        end = SECTION_END.search(self.data, line.end() - 1)
        assert end  # the end of the file, if nothing else
        values = numbers(self.data[line.end() : end.start()])
        if len(values) != count:
            keyword = line[0].split()[0].decode()
            raise ValueError(f"{keyword} does not hold as many as it states")
        return values

    def cells(self, keyword: bytes) -> tuple[Array, Array]:
        """The count of each cell's corners, and all the corners."""
        line = self.find(keyword)
        if not line:
            return np.zeros(0, int), np.zeros(0, int)
        rows, size = map(int, line[1].split())
        within_limit(rows, "triangles")
        offsets = self.find(b"OFFSETS", line.end())
        connectivity = self.find(b"CONNECTIVITY", line.end())
        if not offsets or not connectivity:  # before version 5, each cell starts with its count
            return counted_runs(self.values(line, size, b"int"), rows)
        counts = np.diff(self._indices(offsets, rows))
        if counts.min(initial=0) < 0 or counts.sum() != size:
            raise ValueError("its cell offsets are out of order")
        return counts, self._indices(connectivity, size)

    def _indices(self, line: re.Match[bytes], count: int) -> Array:
        return as_indices(self.values(line, count, kind=line[1].strip()))


def read_vtk(data: bytes, near: Neighbours) -> Scan:
    file = Sections(data)
    points = _points(file)
    triangles = np.vstack([*_polydata_triangles(file), *_unstructured_triangles(file)])
    colours = None
    texture = None
    if point_data := file.find(b"POINT_DATA"):
        colours = _colours(file, point_data.end(), len(points))
        if len(triangles):
            texture = _texture(file, point_data.end(), len(points), triangles, near)
    if not len(triangles):
        return Cloud(points, colours=colours)
    return Mesh(points, triangles, colours=colours, texture=texture)


def _points(file: Sections) -> Array:
    line = file.find(b"POINTS")  # count, type
    if not line:
        raise ValueError("it has no POINTS")
    words = line[1].split()
    count = within_limit(int(words[0]), "points")
    return file.values(line, 3 * count, kind=words[1]).reshape(-1, 3)


def _polydata_triangles(file: Sections) -> list[Array]:
    parts = []
    for keyword, cover in (b"POLYGONS", fans), (b"TRIANGLE_STRIPS", strips):
        counts, corners = file.cells(keyword)
        parts.append(corners[cover(counts)])
    return parts


def _unstructured_triangles(file: Sections) -> list[Array]:
    line = file.find(b"CELL_TYPES")
    if not line:
        return []
    counts, corners = file.cells(b"CELLS")
    types = file.values(line, len(counts), b"int")
    is_polygon = np.isin(types, (TRIANGLE, POLYGON, QUAD))
    is_strip = types == TRIANGLE_STRIP
    parts = []
    for chosen, cover in (is_polygon, fans), (is_strip, strips):
        chosen_corners = corners[chosen.repeat(counts)]
        parts.append(chosen_corners[cover(counts[chosen])])
    return parts


def _colours(file: Sections, start: int, vertices: int) -> Array | None:
    line = file.find(b"COLOR_SCALARS", start)  # name, channels
    if not line:
        return None
    channels = int(line[1].split()[1])
    values = file.values(line, vertices * channels, b"unsigned_char").reshape(vertices, -1)
    is_grey = values.shape[1] < 3  # perhaps with an alpha
    return as_colours(values[:, [0, 0, 0] if is_grey else [0, 1, 2]])


def _texture(
    file: Sections, start: int, vertices: int, triangles: Array, near: Neighbours
) -> Texture | None:
    line = file.find(b"TEXTURE_COORDINATES", start)
    if not line:
        return None
    _, dimensions, kind = line[1].split()
    values = file.values(line, vertices * int(dimensions), kind).reshape(vertices, -1)
    uv = values[:, [0, 1]]
    return atlas([named_picture(None, near)], uv[triangles])
