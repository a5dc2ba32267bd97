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

ABS_HEADER = re.compile(rb"\s*(\d+)\s+rows\s+(\d+)\s+columns\s+.*\n")
ABS_PLANES = 4  # a flag that is 1 for a valid sample, then x, y and z
BNT_HEADER = struct.Struct("<HHdH")  # rows, columns, the z of a missing point, a name's length
BNT_PLANES = 5  # x, y and z, then u and v: fractions of the picture's width and height


def read_abs(data: bytes, near: Neighbours) -> Scan:
    header = ABS_HEADER.match(data)
    if not header:
        raise ValueError("it does not start with its rows and columns")
    rows = int(header[1])
    columns = int(header[2])
    within_limit(rows * columns, "points")
    values = numbers(data[header.end() :])
    if len(values) != ABS_PLANES * rows * columns:
        raise ValueError("it is cut short, or holds more than its header says")
    valid, *planes = values.reshape(ABS_PLANES, rows, columns)
    picture = named_picture(None, near)
    if picture is not None:
        picture = np.asarray(Image.fromarray(picture).resize((columns, rows)))
    points = np.where(valid[..., None] == 1, np.dstack(planes), np.nan)
    return RangeImage(points, colours=picture, unit="mm")


def read_bnt(data: bytes, near: Neighbours) -> Scan:
    """After the header come the picture's name, a count of doubles, and those, plane by plane."""
    rows, columns, missing_z, name_length = BNT_HEADER.unpack_from(data)
    name_and_count = struct.Struct(f"<{name_length}sI")
    picture_name, count = name_and_count.unpack_from(data, BNT_HEADER.size)
    within_limit(count / BNT_PLANES, "points")
    values = np.frombuffer(data, "<f8", count, offset=BNT_HEADER.size + name_and_count.size)
    planes = values.reshape(BNT_PLANES, -1)
    _, _, z, u, v = planes
    points = np.where(z[:, None] == missing_z, np.nan, planes[:3].T)
    picture = named_picture(picture_name, near)
    colours = None
    if picture is not None:
        height, width = picture.shape[:2]
        colours = picture[_pixel(v, height), _pixel(u, width)]
    if len(points) != rows * columns:
        return Cloud(points, colours=colours, unit="mm")
    shape = (rows, columns, 3)  # stored from the bottom row up
    if colours is not None:
        colours = colours.reshape(shape)[::-1]
    return RangeImage(points.reshape(shape)[::-1], colours=colours, unit="mm")


def _pixel(fractions: Array, size: int) -> Array:
    """The rows or columns at these fractions of a picture's side."""
    places = np.nan_to_num(fractions).clip(0, 1) * size
    return np.round(places).astype(int).clip(0, size - 1)
