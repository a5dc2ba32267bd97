"""Cut a scan down to the face: without shoulders, walls, and specks that are not joined to it."""

import cv2
import numpy as np

from scan3d.clean.occluders import HAIR_REGION, Joins
from scan3d.clean.patches import patch_surroundings, share_within
from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear
from scan3d.surface.topology import keep_vertices

FACE_MARGIN = 9  # cells around the outline that still count as face
DEEPEST = 35.0  # mm under the head's surface; a cleft or a wound reaches no further
LEAST_RADIUS = 40.0  # mm from the grid's axis; nearer lies only what closes a mesh's neck
SWELLING_FOOT = 22  # cells around a swelling, which it may push out of the outline, or overhang
# Shares of a raised patch's border or area. A hairline has level skin along half of its border, so
# it lies between the two.
PARTLY = 0.25
MOSTLY = 0.8
CHIN_ANGLE = np.radians(35)  # round from the nose, to either side
CHIN_REGION = (cylinder.HEIGHTS[:, None] < 0) & (np.abs(cylinder.ANGLES) < CHIN_ANGLE)
# Cells. A vertex is held against the head's least and greatest radius within this window, so that
# a small sideways error of the fit costs nothing on a steep side.
HEAD_WINDOW = np.ones((5, 5), np.uint8)
FAR = 1e6  # mm; stands in for NaN, which OpenCV's erosion and dilation cannot skip


def sure_skin(points: Array, joins: Joins, outline: Array) -> Array:
    """Which points (n, 3) in the frame of `joins` are skin of the face, wherever the model lies.

    They are the skin that joins the face, the hollows under it, and whatever lies at a swelling.
    """
    pixels, radius = cylinder.unwrap(points)
    cells = cylinder.cells_at(pixels)
    hairless = outline & ~HAIR_REGION
    joined = (joins.skin & hairless)[cells]

    skin_radius = joins.skin_radius[cells]
    under_skin = (radius < skin_radius) & (radius > skin_radius - DEEPEST)
    in_hollow = under_skin & hairless[cells] & ~joins.covered[cells]

    under_chin = cylinder.dilated(outline, 2 * FACE_MARGIN) & CHIN_REGION
    swellings = _swellings(joins, hairless | under_chin)
    swellings |= joins.raised & outline & CHIN_REGION  # there it may run on into a thick neck
    rows = pixels[:, 1]
    near_grid = (rows > -FACE_MARGIN) & (rows < cylinder.SHAPE[0] + FACE_MARGIN)
    at_swelling = cylinder.dilated(swellings, SWELLING_FOOT)[cells]
    at_swelling &= near_grid & (radius > LEAST_RADIUS)
    return joined | in_hollow | at_swelling


def remove_clutter(mesh: Mesh, skin: Array, head: Array, *, tolerance: float) -> Mesh:
    """Of a mesh in the face frame, the vertices marked `skin`, and those that lie on `head`.

    `head` is a grid of radii, NaN past the face. `tolerance` is in mm.
    """
    head = head.astype(np.float32)
    inner = cv2.erode(np.nan_to_num(head, nan=FAR), HEAD_WINDOW)
    outer = cv2.dilate(np.nan_to_num(head, nan=-FAR), HEAD_WINDOW)
    pixels, radius = cylinder.unwrap(mesh.points)
    # The inside of an open mouth or a nostril is face too, so more is allowed inwards.
    on_head = radius > bilinear(inner, pixels) - 2 * tolerance
    on_head &= radius < bilinear(outer, pixels) + tolerance
    return keep_vertices(mesh, skin | on_head)


def _swellings(joins: Joins, hairless: Array) -> Array:
    """The raised skin that is no hair: level skin rings it or, where no hair grows, borders it."""
    count, patches = cv2.connectedComponents(joins.raised.astype(np.uint8))
    level_border = share_within(patch_surroundings(patches), joins.level, count)
    on_face = share_within(patches, hairless, count) > PARTLY
    is_swelling = (level_border > MOSTLY) | (on_face & (level_border > PARTLY))
    return joins.raised & is_swelling[patches]
