"""Legacy VTK surfaces, text or binary."""

import re

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, Mesh, Scan
from scan3d.io.files import Neighbours
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, counted_runs, fans, numbers, strips, whole
from scan3d.io.textures import atlas, named_picture

TYPES = {
    b"float": ">f4", b"double": ">f8", b"int": ">i4", b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8", b"long": ">i8", b"unsigned_char": "u1",
}  # fmt: skip
STRIP, POLYGON_TYPES = 6, (5, 7, 9)  # cell types of an unstructured grid


class Sections:
    """The file's keyword lines, and the numbers that follow each."""

    def __init__(self, data: bytes) -> None:
        header = re.match(rb"(?i)# vtk DataFile.*\n.*\n\s*(ASCII|BINARY)", data)
        if not header:
            raise ValueError("it has no legacy VTK header")
        self.data, self.start, self.binary = data, header.end(), header[1].upper() == b"BINARY"

    def find(self, keyword: bytes, start: int = 0) -> re.Match[bytes] | None:
        pattern = re.compile(rb"\n[ \t]*" + keyword + rb"[ \t]+([ -~]+)\r?\n")
        return pattern.search(self.data, max(start - 1, self.start))

    def values(self, line: re.Match[bytes], count: int, kind: bytes) -> Array:
        if self.binary:
            return np.frombuffer(self.data, TYPES[kind], count, line.end())
        end = re.compile(rb"\n[ \t]*[A-Z_]{4}|\Z").search(self.data, line.end() - 1)
        values = numbers(self.data[line.end() : end and end.start()])
        if len(values) != count:
            raise ValueError(f"{line[0].split()[0].decode()} does not hold as many as it states")
        return values

    def cells(self, keyword: bytes) -> tuple[Array, Array]:
        """The count of each cell's corners, and all the corners."""
        line = self.find(keyword)
        if not line:
            return np.zeros(0, int), np.zeros(0, int)
        rows, size = map(int, line[1].split())
        within_limit(rows, "triangles")
        offsets, connectivity = (self.find(k, line.end()) for k in (b"OFFSETS", b"CONNECTIVITY"))
        if not offsets or not connectivity:
            return counted_runs(self.values(line, size, b"int"), rows)
        counts = np.diff(whole(self.values(offsets, rows, offsets[1].strip())))
        if counts.min(initial=0) < 0 or counts.sum() != size:
            raise ValueError("its cell offsets are out of order")
        return counts, whole(self.values(connectivity, size, connectivity[1].strip()))


def read_vtk(data: bytes, near: Neighbours) -> Scan:
    file = Sections(data)
    if not (line := file.find(b"POINTS")):
        raise ValueError("it has no POINTS")
    count = within_limit(int(line[1].split()[0]), "points")
    points = file.values(line, 3 * count, line[1].split()[1]).reshape(-1, 3)
    parts = []
    for keyword, cover in (b"POLYGONS", fans), (b"TRIANGLE_STRIPS", strips):
        counts, corners = file.cells(keyword)
        parts.append(corners[cover(counts)])
    if line := file.find(b"CELL_TYPES"):
        counts, corners = file.cells(b"CELLS")
        types = file.values(line, len(counts), b"int")
        for chosen, cover in (np.isin(types, POLYGON_TYPES), fans), (types == STRIP, strips):
            parts.append(corners[chosen.repeat(counts)][cover(counts[chosen])])
    triangles, colours, texture = np.vstack(parts), None, None
    if point_data := file.find(b"POINT_DATA"):
        if line := file.find(b"COLOR_SCALARS", point_data.end()):
            channels = file.values(line, count * int(line[1].split()[1]), b"unsigned_char")
            colours = as_colours(
                channels.reshape(count, -1)[:, [0, 1, 2] if len(channels) > 2 * count else [0] * 3]
            )
        if len(triangles) and (line := file.find(b"TEXTURE_COORDINATES", point_data.end())):
            _, width, kind = line[1].split()
            uv = file.values(line, count * int(width), kind).reshape(count, -1)[:, [0, 1]]
            texture = atlas([named_picture(None, near)], uv[triangles])
    if not len(triangles):
        return Cloud(points, colours=colours)
    return Mesh(points, triangles, colours=colours, texture=texture)
