"""STL, binary or text: loose triangles, whose corners are welded into a mesh."""

import re
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.core.scan import NOT_METRIC, Mesh, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers
from scan3d.io.writer import Files
from scan3d.surface.topology import weld

# A binary file is a title, the count of its facets, and the facets. Sizes are in bytes.
TITLE_SIZE = 80
COUNT_SIZE = 4
HEADER_SIZE = TITLE_SIZE + COUNT_SIZE
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
TEXT_ENDING = 1024  # bytes, within which a text file has its last "endsolid"
VERTEX_LINE = re.compile(rb"(?im)^[ \t]*+vertex[ \t](.*)")


def read_stl(data: bytes, _: Neighbours) -> Scan:
    corners = _binary_corners(data)
    if corners is None:
        corners = _text_corners(data)
    return weld(Mesh(corners, np.arange(len(corners), dtype=np.int32)))


def stl_files(path: Path, mesh: Mesh) -> Files:
    corners = mesh.points[mesh.triangles]
    facets = np.zeros(len(corners), FACET)
    facets["corners"] = corners
    facets["normal"] = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    title = "scan3d" if mesh.metric else NOT_METRIC
    header = title.encode().ljust(TITLE_SIZE) + len(facets).to_bytes(COUNT_SIZE, "little")
    return {path: header + facets.tobytes()}


def _binary_corners(data: bytes) -> Array | None:
    """The corners (3m, 3) of a binary STL, or None if it is not one.

    A binary header may start with "solid" too, so the size decides. Letters in the place of the
    count would claim more bytes than a file may have.
    """
    count = int.from_bytes(data[TITLE_SIZE:HEADER_SIZE], "little")
    end = HEADER_SIZE + count * FACET.itemsize
    if end > len(data):
        return None
    rest = data[end:]
    is_padding = rest.rstrip(rest[-1:]).isascii()  # one repeated byte, perhaps after some text
    if not is_padding and len(rest) % FACET.itemsize == 0:
        if count:
            raise ValueError("it holds more triangles than its header says")
        count = len(rest) // FACET.itemsize  # a writer that streams never fills the count in
    facets = np.frombuffer(data, FACET, within_limit(count, "triangles"), HEADER_SIZE)
    return facets["corners"].reshape(-1, 3)


def _text_corners(data: bytes) -> Array:
    ending = data.rstrip(b"\0 \t\r\n")[-TEXT_ENDING:]
    if b"endsolid" not in ending.lower():
        raise ValueError("it is cut short, or is another format under this name")
    lines = VERTEX_LINE.findall(with_line_feeds(data))
    values = numbers(b" ".join(lines))
    if len(values) != 3 * len(lines):
        raise ValueError("a vertex is not three numbers")
    return values.reshape(-1, 3)
