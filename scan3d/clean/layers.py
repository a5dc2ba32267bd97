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
from scan3d.surface.sampling import voxels
from scan3d.surface.topology import keep_vertices, pieces

BURIED = 1.0  # mm behind the surface that a view sees
FOLDS = 0.08  # share of a face that has surface under it, at its lips, lids and nostrils
CAVITIES = 0.7  # and at most, where a mesh has the insides of the mouth and eyes too
BLOCK = 8  # cells a side of the places that those shares count
GLIMPSED = 0.1  # of a piece's vertices, as through an open neck; it still lies inside
SAMPLES = 10_000  # triangles, to judge those shares by
SEAM = 0.01  # mm, within which vertices are one
PIXELS = 250  # across each view: about 1 mm on a head
ALL_SIDES = unit(np.array([way for way in product((-1.0, 0, 1), repeat=3) if any(way)]))
FRONT_SIDES = ALL_SIDES[ALL_SIDES[:, 2] > 0]


def buried_share(points: Array, triangles: Array, radius: Array, outline: Array) -> float:
    """How much of a face has more surface under it.

    `points` are a mesh's vertices in the face frame, and `radius` their outermost surface.
    """
    centres = points[triangles[:: 1 + len(triangles) // SAMPLES]].mean(1)
    centres = centres[outline[cylinder.cells(centres)]]
    rows, columns = cylinder.cells(centres)
    blocks = rows // BLOCK * cylinder.SHAPE[1] + columns // BLOCK
    buried = cylinder.height_above(radius, centres) < -2 * BURIED
    return len(np.unique(blocks[buried])) / max(len(np.unique(blocks)), 1)


def without_inner_surfaces(mesh: Mesh, pose: Array, buried: float) -> Mesh:
    """The mesh without what lies under the face at `pose`. `buried` is its `buried_share`.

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
    places, place = voxels(points, SEAM)
    return pieces(place[triangles], len(places))[place]


def _visible(points: Array, triangles: Array, directions: Array) -> Array:
    """Which points can be seen from far away along any of `directions` (k, 3)."""
    visible = np.zeros(len(points), bool)
    for direction in directions:
        flat = points @ np.reshape(tangents(*direction), (2, 3)).T
        flat -= np.nanmin(flat, axis=0)
        pixels = flat * (PIXELS - 1) / np.nanmax(flat)
        depth = -points @ direction
        view = rasterise(pixels, depth, triangles, (PIXELS, PIXELS))
        visible |= depth < bilinear(view.depth, pixels) + BURIED
        visible[triangles[view.triangle[view.seen]]] = True
    return visible
