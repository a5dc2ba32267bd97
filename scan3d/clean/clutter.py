"""Hair, hands, shoulders and walls: whatever is not the fitted head."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.topology import keep_vertices

SKIN = 5.0  # mm that a face may stand off the head fitted to it


def remove_clutter(mesh: Mesh, head: Array, *, tolerance: float = SKIN) -> Mesh:
    """The part of a mesh in the face frame that lies on `head`, a grid of radii."""
    window, head = np.ones((5, 5), np.uint8), head.astype(np.float32)
    inner = cv2.erode(np.nan_to_num(head, nan=1e6), window)
    outer = cv2.dilate(np.nan_to_num(head, nan=-1e6), window)
    pixels, radius = cylinder.unwrap(mesh.points)
    # The inside of an open mouth or a nostril is face too, so more is allowed inwards.
    on_head = radius > cylinder.look_up(inner, pixels) - 2 * tolerance
    return keep_vertices(mesh, on_head & (radius < cylinder.look_up(outer, pixels) + tolerance))
