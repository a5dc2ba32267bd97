"""The outer surface of a mesh that has more inside it, as skin from MRI or CT has."""

from itertools import product

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import transformed, unit
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear
from scan3d.surface.normals import tangents
from scan3d.surface.raster import rasterise
from scan3d.surface.sampling import strided, voxels
from scan3d.surface.topology import keep_vertices, pieces

BURIED = 1.0  # mm behind the surface that a view sees, from which a point is hidden
FOLDS = 0.08  # share of a face that has surface under it, at its lips, lids and nostrils
CAVITIES = 0.7  # and at most, where a mesh has the insides of the mouth and eyes too
BLOCK = 8  # cells a side of the places that those shares count
GLIMPSED = 0.1  # of a piece's vertices, as through an open neck; it still lies inside
SAMPLES = 10_000  # triangles, to judge those shares by
SEAM = 0.01  # mm, within which vertices are one
PIXELS = 250  # across each view: about 1 mm on a head
# Directions to look from: a cube's 6 faces, 12 edges and 8 corners, and the 9 of them in front.
ALL_SIDES = unit(np.array([way for way in product((-1.0, 0, 1), repeat=3) if any(way)]))
FRONT_SIDES = ALL_SIDES[ALL_SIDES[:, 2] > 0]


def buried_share(points: Array, triangles: Array, radius: Array, outline: Array) -> float:
    """How much of a face has more surface under it.

    `points` are a mesh's vertices in the face frame, and `radius` their outermost surface on the
    cylinder grid. The share is of the grid's blocks within the mask `outline`.
    """
    centres = points[strided(triangles, SAMPLES)].mean(1)
    centres = centres[outline[cylinder.cells(centres)]]
    rows, columns = cylinder.cells(centres)
    blocks = rows // BLOCK * cylinder.SHAPE[1] + columns // BLOCK
    buried = cylinder.height_above(radius, centres) < -2 * BURIED
    return len(np.unique(blocks[buried])) / max(len(np.unique(blocks)), 1)


def without_inner_surfaces(mesh: Mesh, pose: Array, buried: float) -> Mesh:
    """The mesh without what lies under the face. `buried` is its `buried_share`.

    `pose` (4, 4) takes the face frame to the mesh's.

    Under a whole face, all that is hidden goes. Otherwise only separate pieces do, as the inside of
    a mouth runs on from the lips.
    """
    points = transformed(np.linalg.inv(pose), mesh.points)
    seen = _visible(points, mesh.triangles, FRONT_SIDES)
    if buried > CAVITIES:
        return keep_vertices(mesh, seen)
    piece = _welded_pieces(points, mesh.triangles)
    outside = np.bincount(piece, seen) > GLIMPSED * np.bincount(piece)
    return keep_vertices(mesh, outside[piece])


def outer_surface(mesh: Mesh) -> Mesh:
    """What can be seen of a mesh in mm from any side."""
    return keep_vertices(mesh, _visible(mesh.points, mesh.triangles, ALL_SIDES))


def _welded_pieces(points: Array, triangles: Array) -> Array:
    """The number of each vertex's piece, across seams too."""
    welded, welded_numbers = voxels(points, SEAM)
    return pieces(welded_numbers[triangles], len(welded))[welded_numbers]


def _visible(points: Array, triangles: Array, directions: Array) -> Array:
    """Which points can be seen from far away along any of `directions` (k, 3)."""
    visible = np.zeros(len(points), bool)
    for direction in directions:
        image_axes = np.reshape(tangents(*direction), (2, 3))
        projected = points @ image_axes.T
        projected -= np.nanmin(projected, axis=0)
        pixels = projected * (PIXELS - 1) / np.nanmax(projected)
        depth = -points @ direction
        view = rasterise(pixels, depth, triangles, (PIXELS, PIXELS))
        visible |= depth < bilinear(view.depth, pixels) + BURIED
        # On a steep side the depths disagree, so the corners of each triangle seen count too.
        visible[triangles[view.triangle[view.seen]]] = True
    return visible
