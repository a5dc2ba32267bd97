"""The fixed grid of the face frame: radii on a cylinder about an upright axis behind the nose."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface.bilinear import bilinear_with_gradient
from scan3d.surface.raster import Raster, rasterise
from scan3d.surface.topology import keep_triangles
from scan3d.surface.triangulate import grid_triangles

AXIS = -105.0  # mm along z
TOP = 100.0  # mm above the nose tip
ROW_STEP = 1.25  # mm
COLUMN_STEP = np.radians(0.75)
SHAPE = (168, 256)  # the middle of the columns is the face's plane of symmetry
MIDDLE = (SHAPE[1] - 1) / 2
ANGLES = (np.arange(SHAPE[1]) - MIDDLE) * COLUMN_STEP
HEIGHTS = TOP - np.arange(SHAPE[0]) * ROW_STEP
LONGEST_EDGE = 15.0  # mm; a longer one would bridge the gap under a nose or a chin


def unwrap(points: Array) -> tuple[Array, Array]:
    """The grid pixels (n, 2; column first) and the radii (n,) of points in the face frame."""
    x, z = points[:, 0].astype(np.float32), (points[:, 2] - AXIS).astype(np.float32)
    pixels = np.empty((len(points), 2))
    pixels[:, 0] = np.arctan2(x, z) / COLUMN_STEP + MIDDLE
    pixels[:, 1] = (TOP - points[:, 1]) / ROW_STEP
    return pixels, np.sqrt(x * x + z * z)


def cells(points: Array) -> tuple[Array, Array]:
    """The rows and columns of the cells nearest to points (n, 3)."""
    return cells_at(unwrap(points)[0])


def cells_at(pixels: Array) -> tuple[Array, Array]:
    """The rows and columns of the cells nearest to pixels (n, 2) that `unwrap` gave."""
    column, row = pixels.round().astype(int).T
    return row.clip(0, SHAPE[0] - 1), column.clip(0, SHAPE[1] - 1)


def widened(cells: Array, margin: int) -> Array:
    """A mask of the grid with every cell that lies within `margin` cells of it."""
    return cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, 5) <= margin + 0.5


def wrap(radius: Array) -> Array:
    """Points (height, width, 3) of a grid of radii."""
    points = np.empty((*SHAPE, 3))
    points[..., 0], points[..., 2] = radius * np.sin(ANGLES), radius * np.cos(ANGLES) + AXIS
    points[..., 1] = HEIGHTS[:, None] + 0 * radius
    return points


def draw(points: Array, triangles: Array) -> Raster:
    """The outermost surface in each cell. Its `depth` is minus the radius."""
    pixels, radius = unwrap(points)
    pixels[np.abs(pixels[:, 0] - MIDDLE) > 0.7 * SHAPE[1]] = np.nan  # the seam at the back
    return rasterise(pixels, -radius, triangles, SHAPE)


def grid_mesh(radius: Array, colours: Array | None = None) -> Mesh:
    points = wrap(radius)
    triangles = grid_triangles(points, LONGEST_EDGE)
    colours = None if colours is None else colours.reshape(-1, 3)
    mesh = Mesh(points.reshape(-1, 3), triangles, colours=colours, unit="mm")
    return keep_triangles(mesh, np.ones(len(triangles), bool))


def height_above(radius: Array, points: Array) -> Array:
    """How far (n,) points lie outside the surface, along its normal; NaN where there is none."""
    pixels, own = unwrap(points)
    under, across, down = bilinear_with_gradient(radius, pixels)
    return (own - under) / np.sqrt(
        1 + (across / (under * COLUMN_STEP)) ** 2 + (down / ROW_STEP) ** 2
    )
