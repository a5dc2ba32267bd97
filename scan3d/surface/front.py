"""A face seen from straight ahead, as a grid of heights."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.surface.raster import rasterise

PIXEL = 1.25  # mm, as fine as the cylinder's grid
CORNER = np.array([-90.0, 95.0])  # mm; the x and y of the top left pixel in the face frame
SHAPE = (176, 145)  # rows and columns: 220 by 180 mm, from forehead to below the chin
BACK = -95.0  # mm; what lies further back is ear, hair or collar


def heights(points: Array, triangles: Array) -> Array:
    """The foremost z of a mesh in the face frame, NaN where there is no surface."""
    view = -rasterise(pixels(points[:, :2]), -points[:, 2], triangles, SHAPE).depth
    return np.where(view > BACK, view, np.nan).astype(np.float32)


def pixels(places: Array) -> Array:
    """The pixels (..., 2), column first, of places x, y."""
    return (places - CORNER) * (1 / PIXEL, -1 / PIXEL)


def places() -> tuple[Array, Array]:
    """The x and the y of every pixel."""
    rows, columns = np.indices(SHAPE)
    return CORNER[0] + columns * PIXEL, CORNER[1] - rows * PIXEL
