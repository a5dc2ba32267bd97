"""PCD, the Point Cloud Library's format, from before version 0.6 to 0.7."""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, RangeImage, Scan
from scan3d.io.files import Neighbours
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers, run_starts

LONGEST_HEADER = 1 << 16  # bytes
MOST_VALUES = 4096  # of one point; PCL's largest descriptor has under 2000
HEADER_END = re.compile(rb"(?m)^[ \t]*DATA[ \t]+\w+[ \t]*\r?\n")
COMPRESSED_SIZES = struct.Struct("<II")  # bytes packed and unpacked, before a compressed body
PINHOLE_STEP = 8  # every eighth row and column is enough to recognise a pinhole
PINHOLE_SPREAD = 0.01  # of x/z within a column, as a share of its spread over the image


@dataclass(frozen=True)
class Field:
    name: str
    kind: np.dtype
    count: int


@dataclass(frozen=True)
class Header:
    fields: list[Field]
    points: int
    width: int
    height: int
    viewpoint: Array
    encoding: str

    @property
    def row(self) -> np.dtype:
        """One point. Fields go by their numbers, as every padding field is named `_`."""
        numbered = enumerate(self.fields)
        return np.dtype([(f"f{number}", field.kind, (field.count,)) for number, field in numbered])


def read_pcd(data: bytes, _: Neighbours) -> Scan:
    end = HEADER_END.search(data[:LONGEST_HEADER])
    if not end:
        raise ValueError("it has no PCD header")
    header = _header(data[: end.end()])
    columns = _columns(header, data[end.end() :])
    if not columns.keys() >= set("xyz"):
        raise ValueError("its points have no x, y and z")
    points = np.stack([columns[axis] for axis in "xyz"], 1)
    packed = columns.get("rgb", columns.get("rgba"))
    colours = None if packed is None else _unpacked_colours(packed)
    # The origin is what writers state when they know no better.
    viewpoint = header.viewpoint if header.viewpoint.any() else None
    if header.height <= 1:
        return Cloud(points, colours=colours, viewpoint=viewpoint)

    shape = (header.height, header.width, 3)
    points = np.where(points.any(1, keepdims=True), points, np.nan)  # some drivers write 0 0 0
    points = points.reshape(shape)
    colours = None if colours is None else colours.reshape(shape)
    if viewpoint is None and _is_seen_from_origin(points):
        viewpoint = np.zeros(3)
    return RangeImage(points, colours=colours, viewpoint=viewpoint)


def _header(text: bytes) -> Header:
    """The header, with PCL's own defaults for the lines that older versions lack."""
    lines = [line.split() for line in text.decode("latin-1").lower().splitlines()]
    entries = {words[0]: words[1:] for words in lines if words}
    fields = _fields(entries)
    width = int(entries.get("width", [0])[0])
    height = int(entries.get("height", [1])[0])
    points = within_limit(int(entries.get("points", [width * height])[0]), "points")
    pose = numbers(" ".join(entries.get("viewpoint", ["0 0 0"])).encode())
    position = pose[:3]  # a quaternion follows
    if len(position) < 3 or not np.isfinite(position).all():
        raise ValueError("its VIEWPOINT is not a position")
    header = Header(fields, points, width, height, position, encoding=entries["data"][0])
    within_limit(points * header.row.itemsize, "bytes")
    return header


def _fields(entries: dict[str, list[str]]) -> list[Field]:
    names = entries.get("fields") or entries.get("columns", [])
    sizes = entries.get("size", ["4"] * len(names))
    types = entries.get("type", ["f"] * len(names))
    counts = entries.get("count", ["1"] * len(names))
    if not len(names) == len(sizes) == len(types) == len(counts):
        raise ValueError("its FIELDS, SIZE, TYPE and COUNT differ in length")
    if not set(types) <= set("fiu"):
        raise ValueError("a TYPE is not F, I or U")
    fields = [
        Field(name, np.dtype(f"<{kind}{int(size)}"), int(count))
        for name, kind, size, count in zip(names, types, sizes, counts)
    ]
    if not 0 < sum(abs(field.count) for field in fields) <= MOST_VALUES:
        raise ValueError("its points have no fields, or too many")
    return fields


def _columns(header: Header, body: bytes) -> dict[str, Array]:
    """The first value of each field, for every point."""
    readers = {"ascii": _text, "binary": _binary, "binary_compressed": _compressed}
    if header.encoding not in readers:
        raise ValueError(f"its DATA is {header.encoding}, not one of {', '.join(readers)}")
    columns = readers[header.encoding](header, body)
    return {field.name: column for field, column in zip(header.fields, columns)}


def _text(header: Header, body: bytes) -> list[Array]:
    counts = np.array([field.count for field in header.fields])
    values = numbers(body)
    if len(values) != header.points * counts.sum():
        raise ValueError("it is cut short, or holds more than its header says")
    table = values.reshape(-1, counts.sum())
    columns = []
    for field, start in zip(header.fields, run_starts(counts)):
        column = table[:, start]
        # A colour is written as the integer that it packs, even under TYPE F, or as a tiny float.
        is_integer = field.name in ("rgb", "rgba") and (column == column.round()).all()
        if is_integer and np.abs(column).max(initial=0) < 2**32:
            columns.append(column.astype(np.int64).astype("<u4"))
        else:
            columns.append(column.astype(field.kind))
    return columns


def _binary(header: Header, body: bytes) -> list[Array]:
    if len(body) < header.points * header.row.itemsize:
        raise ValueError("it is cut short")
    table = np.frombuffer(body, header.row, header.points)
    return [table[f"f{i}"][:, 0] for i in range(len(header.fields))]


def _compressed(header: Header, body: bytes) -> list[Array]:
    """pypcd4 unpacks it, given the one kind of header that it knows."""
    from pypcd4 import PointCloud

    size = header.points * header.row.itemsize
    _, stated_size = COMPRESSED_SIZES.unpack_from(body)
    if stated_size != size:
        raise ValueError("its unpacked size does not match its header")
    as_bytes = (
        "VERSION 0.7\nFIELDS byte\nSIZE 1\nTYPE U\nCOUNT 1\n"
        f"WIDTH {size}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {size}\nDATA binary_compressed\n"
    )
    stream: Any = io.BytesIO(as_bytes.encode() + body)
    unpacked = PointCloud.from_fileobj(stream).pc_data["byte"]
    columns = []
    start = 0
    for field in header.fields:  # each holds its values for all points before the next starts
        column = np.frombuffer(unpacked, field.kind, header.points * field.count, start)
        columns.append(column[:: field.count])
        start += column.nbytes
    return columns


def _unpacked_colours(packed: Array) -> Array:
    """Colours (n, 3) from values whose bytes are blue, green, red and alpha."""
    if packed.itemsize != 4:
        raise ValueError("its colours do not have a SIZE of 4")
    bgra = np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4)
    return bgra[:, 2::-1]


def _is_seen_from_origin(grid: Array) -> bool:
    """Whether x/z is the same down each column, as for a pinhole at the origin."""
    sample = grid[::PINHOLE_STEP, ::PINHOLE_STEP]
    ratios = sample[..., 0] / sample[..., 2]
    within_columns = np.nanmax(np.nanstd(ratios, axis=0), initial=0)
    return bool(within_columns < PINHOLE_SPREAD * np.nanstd(ratios))
