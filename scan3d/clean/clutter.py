"""Hair, hands, shoulders and walls: whatever is not the fitted head."""

import cv2
import numpy as np

from scan3d.clean.holes import spread
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.pose import move
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder, front
from scan3d.surface.topology import keep_vertices

SKIN = 5.0  # mm that a face may stand off the head fitted to it
CLIFF = 2.5  # mm between neighbouring pixels of the front view: steeper than most skin
HOVERING = 3.0  # mm in front of the face's edge, from which a separate piece covers it
LEAST_TRIANGLES = 200
SMALLEST_COVER = 60  # pixels


def uncover(mesh: Mesh, pose: Array) -> tuple[Mesh, Array]:
    """The mesh without pieces that hover before the face at `pose`, and its front view.

    This comes before the close fit, which could bend a brow or a jaw out to meet them.
    """
    if len(mesh.triangles) < LEAST_TRIANGLES:
        raise NoFaceError("no face found: its points do not form a surface")
    points = move(np.linalg.inv(pose), mesh.points)
    view = front.heights(points, mesh.triangles)
    window = np.ones((3, 3), np.uint8)
    with np.errstate(invalid="ignore"):
        gentle = (np.abs(np.diff(view, axis=0, append=np.nan)) < CLIFF) & (
            np.abs(np.diff(view, axis=1, append=np.nan)) < CLIFF
        )
    count, labels = cv2.connectedComponents(
        cv2.morphologyEx(gentle.view(np.uint8), cv2.MORPH_OPEN, window), connectivity=4
    )
    x, y = front.places()
    middle = (np.abs(x) < 45) & (y > -15) & (y < 35) & (view < 8) & (labels > 0)
    nose = (np.abs(x) < 24) & (y > -18) & (y < 55) & (view < 10)
    face = (labels == np.bincount(labels[middle], minlength=1).argmax()) & gentle
    sizes, skin = np.bincount(labels.ravel()), spread(np.where(face, view, np.nan))
    beside, covers = (
        cv2.dilate(face.view(np.uint8), window, iterations=7) > 0,
        np.zeros(count, np.uint8),
    )
    for label in np.flatnonzero(sizes[1:] > SMALLEST_COVER) + 1:
        piece = labels == label
        rise, is_nose = (view - skin)[beside & piece], nose[piece].mean() > 0.9
        covers[label] = not is_nose and len(rise) > 10 and np.quantile(rise, 0.35) > HOVERING
    if not covers.any():
        return mesh, view
    covered = (cv2.dilate(covers[labels], window, iterations=3) > 0) & ~face
    hit = cylinder.look_up(covered, front.pixels(points[:, :2])) > 0.3
    hit &= ~(points[:, 2] < cylinder.look_up(view, front.pixels(points[:, :2])) - HOVERING)
    return keep_vertices(mesh, ~hit), np.where(covered, np.nan, view)


def remove_clutter(mesh: Mesh, head: Array, *, tolerance: float = SKIN) -> Mesh:
    """The part of a mesh in the face frame that lies on `head`, a grid of radii."""
    window, head = np.ones((5, 5), np.uint8), head.astype(np.float32)
    inner = cv2.erode(np.nan_to_num(head, nan=1e6), window)
    outer = cv2.dilate(np.nan_to_num(head, nan=-1e6), window)
    pixels, radius = cylinder.unwrap(mesh.points)
    # The inside of an open mouth or a nostril is face too, so more is allowed inwards.
    on_head = radius > cylinder.look_up(inner, pixels) - 2 * tolerance
    return keep_vertices(mesh, on_head & (radius < cylinder.look_up(outer, pixels) + tolerance))
