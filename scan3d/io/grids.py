"""Organised scans: PCD, FRGC `.abs` and Bosphorus `.bnt`."""

import io
import re
import struct
from typing import Any

import numpy as np
from PIL import Image

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, RangeImage, Scan
from scan3d.io.files import Neighbours
from scan3d.io.images import named_picture
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers


def read_pcd(data: bytes, _: Neighbours) -> Scan:
    from pypcd4 import MetaData, PointCloud

    end = re.search(rb"(?m)^DATA[ \t]+(\w+)[ \t]*\r?\n", data[: 1 << 16])
    if not end:
        raise ValueError("it has no PCD header")
    lines = [line.strip() for line in data[: end.end()].splitlines()]
    lines = [line for line in lines if line and not line.startswith(b"#")]
    header, body = MetaData.parse_header([line.decode() for line in lines]), data[end.end() :]
    row = sum(size * count for size, count in zip(header.size, header.count))
    size = within_limit(within_limit(header.points, "points") * row, "bytes")
    if sum(header.count) > 4096:
        raise ValueError("its points have too many fields")
    if end[1] == b"binary_compressed" and struct.unpack_from("<II", body)[1] != size:
        raise ValueError("its unpacked size does not match its header")
    if end[1] == b"ascii":  # pypcd4 wants single spaces
        body = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t\r]+", b" ", body))
    stream: Any = io.BytesIO(b"\n".join([*lines, body]))
    table = PointCloud.from_fileobj(stream).pc_data.reshape(-1)
    if len(table) != header.points:
        raise ValueError("it is cut short")
    points, colours = np.stack([table[axis] for axis in "xyz"], 1), None
    for name in {"rgb", "rgba"} & set(table.dtype.names or ()):
        colours = np.ascontiguousarray(table[name]).view(np.uint8).reshape(-1, 4)[:, 2::-1]
    if header.height <= 1:
        return Cloud(points, colours=colours)
    shape = (header.height, header.width, 3)
    points = np.where(points.any(1, keepdims=True), points, np.nan)  # some drivers write 0 0 0
    points, colours = points.reshape(shape), None if colours is None else colours.reshape(shape)
    # Most files state a viewpoint whether or not it is true; a pinhole's columns show that it is.
    slopes = points[::8, ::8, 0] / points[::8, ::8, 2]
    at_origin = np.nanmax(np.nanstd(slopes, axis=0), initial=0) < 0.01 * np.nanstd(slopes)
    return RangeImage(points, colours=colours, viewpoint=np.zeros(3) if at_origin else None)


def read_abs(data: bytes, near: Neighbours) -> Scan:
    header = re.match(rb"\s*(\d+)\s+rows\s+(\d+)\s+columns\s+.*\n", data)
    if not header:
        raise ValueError("it does not start with its rows and columns")
    rows, columns = int(header[1]), int(header[2])
    within_limit(rows * columns, "points")
    values = numbers(data[header.end() :])
    if len(values) != 4 * rows * columns:
        raise ValueError("it is cut short, or holds more than its header says")
    valid, *planes = values.reshape(4, rows, columns)
    picture = named_picture(None, near)
    if picture is not None:
        picture = np.asarray(Image.fromarray(picture).resize((columns, rows)))
    points = np.where(valid[..., None] == 1, np.dstack(planes), np.nan)
    return RangeImage(points, colours=picture, unit="mm")


def read_bnt(data: bytes, near: Neighbours) -> Scan:
    rows, columns, missing, length = struct.unpack_from("<HHdH", data)
    name, count = struct.unpack_from(f"<{length}sI", data, 14)
    within_limit(count / 5, "points")
    table = np.frombuffer(data, "<f8", count, 18 + length).reshape(5, -1).T
    points = np.where(table[:, 2:3] == missing, np.nan, table[:, :3])
    picture, colours = named_picture(name, near), None
    if picture is not None:
        colours = picture[_pixel(table[:, 4], len(picture)), _pixel(table[:, 3], picture.shape[1])]
    if len(table) != rows * columns:
        return Cloud(points, colours=colours, unit="mm")
    shape = (rows, columns, 3)
    colours = None if colours is None else colours.reshape(shape)[::-1]
    return RangeImage(points.reshape(shape)[::-1], colours=colours, unit="mm")


def _pixel(fractions: Array, size: int) -> Array:
    return np.round(np.nan_to_num(fractions).clip(0, 1) * size).astype(int).clip(0, size - 1)
