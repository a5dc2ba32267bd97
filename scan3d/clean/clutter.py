"""Cut a scan down to the face: without shoulders, walls, and specks that are not joined to it."""

import cv2
import numpy as np

from scan3d.clean.occluders import HAIRY, Joins
from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear
from scan3d.surface.topology import keep_vertices

FACE_MARGIN = 9  # cells around the outline that still count as face
DEEPEST = 35.0  # mm under the head's surface; a cleft or a wound reaches no further
LEAST_RADIUS = 40.0  # mm from the grid's axis; nearer lies only what closes a mesh's neck
SWELLING_FOOT = 22  # cells around a swelling, which it may push out of the outline, or overhang
PARTLY, MOSTLY = 0.25, 0.8  # a hairline has level skin along half of its border
BY_THE_CHIN = (cylinder.HEIGHTS[:, None] < 0) & (np.abs(cylinder.ANGLES) < np.radians(35))


def sure_skin(points: Array, joins: Joins, outline: Array) -> Array:
    """Which points in the frame of `joins` are skin of the face, wherever the model lies."""
    pixels, radius = cylinder.unwrap(points)
    cells = cylinder.cells_at(pixels)
    rows = pixels[:, 1]
    hairless = outline & ~HAIRY
    joined = (joins.skin & hairless)[cells]
    hollow = hairless[cells] & ~joins.covered[cells] & (radius < joins.skin_radius[cells])
    hollow &= radius > joins.skin_radius[cells] - DEEPEST

    under_chin = cylinder.widened(outline, 2 * FACE_MARGIN) & BY_THE_CHIN
    swellings = _swellings(joins, hairless | under_chin)
    swellings |= joins.proud & outline & BY_THE_CHIN  # there it may run on into a thick neck
    at_swelling = cylinder.widened(swellings, SWELLING_FOOT)[cells] & (radius > LEAST_RADIUS)
    at_swelling &= (rows > -FACE_MARGIN) & (rows < cylinder.SHAPE[0] + FACE_MARGIN)
    return joined | hollow | at_swelling


def remove_clutter(mesh: Mesh, skin: Array, head: Array, *, tolerance: float) -> Mesh:
    """Of a mesh in the face frame, the vertices marked `skin`, and those that lie on `head`.

    `head` is a grid of radii, NaN past the face.
    """
    window = np.ones((5, 5), np.uint8)
    inner = cv2.erode(np.nan_to_num(head.astype(np.float32), nan=1e6), window)
    outer = cv2.dilate(np.nan_to_num(head.astype(np.float32), nan=-1e6), window)
    pixels, radius = cylinder.unwrap(mesh.points)
    # The inside of an open mouth or a nostril is face too, so more is allowed inwards.
    on_head = radius > bilinear(inner, pixels) - 2 * tolerance
    on_head &= radius < bilinear(outer, pixels) + tolerance
    return keep_vertices(mesh, skin | on_head)


def _swellings(joins: Joins, hairless: Array) -> Array:
    """The proud skin that is no hair: level skin rings it or, where no hair grows, borders it."""
    count, groups = cv2.connectedComponents(joins.proud.astype(np.uint8))
    grown = cv2.dilate(groups.astype(np.uint16), np.ones((3, 3)))
    rings = np.where(joins.proud, 0, grown)
    ringed = _shares(rings, joins.level, count)
    on_face = _shares(groups, hairless, count) > PARTLY
    return joins.proud & ((ringed > MOSTLY) | (on_face & (ringed > PARTLY)))[groups]


def _shares(groups: Array, cells: Array, count: int) -> Array:
    """How much of each numbered group lies in `cells`."""
    sizes = np.bincount(groups.ravel(), minlength=count)
    return np.bincount(groups[cells], minlength=count) / sizes.clip(1)
