"""STL and OFF."""

import re
from pathlib import Path

import numpy as np

from scan3d.core.pose import unit
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, leading, numbers, ranks, whole, words_per_line
from scan3d.surface.topology import weld

FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
STL_HEADER = 84


def read_stl(data: bytes, _: Neighbours) -> Scan:
    # A binary header may start with "solid" too, so the size decides.
    count = int.from_bytes(data[80:STL_HEADER], "little")
    if 0 <= len(data) - STL_HEADER - count * FACET.itemsize < FACET.itemsize:
        facets = np.frombuffer(data, FACET, within_limit(count, "triangles"), STL_HEADER)
        corners = facets["corners"].reshape(-1, 3)
    elif b"endsolid" in data[-1024:].lower():
        corners = numbers(b" ".join(re.findall(rb"(?im)^[ \t]*+vertex[ \t](.*)", data))).reshape(
            -1, 3
        )
    else:
        raise ValueError("it is cut short, or is another format under this name")
    return weld(Mesh(corners, np.arange(len(corners), dtype=np.int32)))


def write_stl(path: Path, mesh: Mesh) -> None:
    facets = np.zeros(len(mesh.triangles), FACET)
    facets["corners"] = corners = mesh.points[mesh.triangles]
    facets["normal"] = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    path.write_bytes(
        ("scan3d" if mesh.metric else NOT_METRIC).encode().ljust(80)
        + len(facets).to_bytes(4, "little")
        + facets.tobytes()
    )


def read_off(data: bytes, _: Neighbours) -> Scan:
    text = re.sub(rb"#.*", b"", with_line_feeds(data))
    header = re.match(rb"\s*(?:ST)?(C?)(N?)OFF\s*(\d+)\s+(\d+).*\n", text)
    if not header:
        raise ValueError("it does not start with OFF and two counts")
    vertices, faces = (
        within_limit(int(header[3]), "points"),
        within_limit(int(header[4]), "triangles"),
    )
    values, counts = numbers(text[header.end() :]), words_per_line(text[header.end() :])
    counts = counts[counts > 0]
    if len(counts) < vertices + faces:
        raise ValueError("it is cut short")
    split = counts[:vertices].sum()
    width = 6 + 3 * len(header[2]) if header[1] else 3
    table = leading(values[:split], counts[:vertices], width)
    colours = as_colours(table[:, -3:]) if header[1] else None
    if not faces:
        return Cloud(table[:, :3], colours=colours)
    counts = counts[vertices : vertices + faces]
    starts = split + np.cumsum(counts) - counts
    sizes = whole(values[starts])
    if ((sizes < 0) | (sizes >= counts)).any():
        raise ValueError("a face has fewer corners than it states")
    indices = whole(values[starts.repeat(sizes) + 1 + ranks(sizes)])
    return Mesh(table[:, :3], indices[fans(sizes)], colours=colours)
