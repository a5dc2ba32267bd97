"""The fixed grid of the face frame: radii on a cylinder about an upright axis behind the nose."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface.bilinear import bilinear_with_gradient
from scan3d.surface.raster import Raster, rasterise
from scan3d.surface.topology import without_unused_vertices
from scan3d.surface.triangulate import grid_triangles

AXIS = -105.0  # mm along z from the nose tip: about the middle of a head
TOP = 100.0  # mm above the nose tip, which takes in the forehead
ROW_STEP = 1.25  # mm
COLUMN_STEP = np.radians(0.75)  # as wide as a row is high, at a radius of 95 mm
SHAPE = (168, 256)  # rows and columns: 210 mm by 192 degrees
MIDDLE = (SHAPE[1] - 1) / 2  # the column of the face's plane of symmetry
ANGLES = (np.arange(SHAPE[1]) - MIDDLE) * COLUMN_STEP
HEIGHTS = TOP - np.arange(SHAPE[0]) * ROW_STEP
LONGEST_EDGE = 15.0  # mm; a longer one would bridge the gap under a nose or a chin
# Columns from the middle. Vertices further round are off the grid, and are not drawn: a triangle
# across the seam at the back would stretch over the whole face.
DRAWN_COLUMNS = 0.7 * SHAPE[1]


def unwrap(points: Array) -> tuple[Array, Array]:
    """The grid pixels (n, 2; column first) and the radii (n,) of points in the face frame."""
    x = points[:, 0].astype(np.float32)
    z = (points[:, 2] - AXIS).astype(np.float32)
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


def dilated(cells: Array, margin: int) -> Array:
    """A mask of the grid with every cell that lies within `margin` cells of it."""
    distance = cv2.distanceTransform((~cells).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return distance <= margin + 0.5


def wrap(radius: Array) -> Array:
    """Points (height, width, 3) of a grid of radii."""
    points = np.empty((*SHAPE, 3))
    points[..., 0] = radius * np.sin(ANGLES)
    points[..., 1] = HEIGHTS[:, None] + 0 * radius  # NaN where the radius is
    points[..., 2] = radius * np.cos(ANGLES) + AXIS
    return points


def draw(points: Array, triangles: Array) -> Raster:
    """The outermost surface in each cell. Its `depth` is minus the radius."""
    pixels, radius = unwrap(points)
    pixels[np.abs(pixels[:, 0] - MIDDLE) > DRAWN_COLUMNS] = np.nan
    return rasterise(pixels, -radius, triangles, SHAPE)


def grid_mesh(radius: Array, colours: Array | None = None) -> Mesh:
    """The mesh in the face frame of a grid of radii, with `colours` (height, width, 3)."""
    points = wrap(radius)
    triangles = grid_triangles(points, LONGEST_EDGE)
    colours = None if colours is None else colours.reshape(-1, 3)
    mesh = Mesh(points.reshape(-1, 3), triangles, colours=colours, unit="mm")
    return without_unused_vertices(mesh)


def height_above(radius: Array, points: Array) -> Array:
    """How far (n,) points lie outside the surface, along its normal; NaN where there is none.

    To first order, that is the difference in radius over sqrt(1 + |slope of the surface|^2).
    """
    pixels, point_radius = unwrap(points)
    surface_radius, per_column, per_row = bilinear_with_gradient(radius, pixels)
    slope_around = per_column / (surface_radius * COLUMN_STEP)
    slope_down = per_row / ROW_STEP
    return (point_radius - surface_radius) / np.sqrt(1 + slope_around**2 + slope_down**2)
