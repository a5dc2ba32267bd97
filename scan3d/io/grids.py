"""Organised scans: FRGC `.abs` and Bosphorus `.bnt`."""

import re
import struct

import numpy as np
from PIL import Image

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, RangeImage, Scan
from scan3d.io.files import Neighbours
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers
from scan3d.io.textures import named_picture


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
