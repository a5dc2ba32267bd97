"""Where two scans differ."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, transformed
from scan3d.features.base import BaseFace
from scan3d.features.normals import normal_map
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.tree import build_tree

RIGID = 0.5  # the weight from which a cell is firm enough to align on
STRIDE = 5  # one such cell in so many is plenty for a rigid motion
REACH = 3.0  # mm; both faces are in the face frame already


def distance_map(first: BaseFace, second: BaseFace) -> Array:
    """On the first's grid, the mm that it stands above the second, with their rigid parts aligned.

    NaN unless both were measured there.
    """
    points = cylinder.wrap(first.aligned.measured_radius)
    normals = normal_map(first)
    weights = rigid_weights(first.models.head)
    used = np.isfinite(points + normals).all(2) & (weights > RIGID)
    other = second.aligned
    registration = point_to_plane_icp(
        points[used][::STRIDE],
        normals[used][::STRIDE],
        build_tree(cylinder.wrap(other.radius)[other.measured]),
        np.eye(4),
        REACH,
        weights=weights[used][::STRIDE],
    )
    placed = transformed(registration.transform, points).reshape(-1, 3)
    return cylinder.height_above(other.measured_radius, placed).reshape(cylinder.SHAPE)


def angle_map(first: BaseFace, second: BaseFace) -> Array:
    """The degrees between two normal maps, NaN unless both faces measured the cell."""
    cosines = dot(normal_map(first), normal_map(second)).clip(-1, 1)
    in_both = first.aligned.measured & second.aligned.measured
    return np.where(in_both, np.degrees(np.arccos(cosines)), np.nan)
