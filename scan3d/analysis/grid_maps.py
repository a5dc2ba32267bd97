"""Where two scans differ, on the cylinder grid."""

import numpy as np

from scan3d.analysis.change import difference_of
from scan3d.core.arrays import Array
from scan3d.core.pose import dot, transformed
from scan3d.features.base import BaseFace
from scan3d.features.normals import normal_map
from scan3d.surface import cylinder


def distance_map(first: BaseFace, second: BaseFace) -> Array:
    """On the first's grid, the mm that it stands above the second, aligned as for their change.

    NaN unless both were measured there.
    """
    points = cylinder.wrap(first.aligned.measured_radius).reshape(-1, 3)
    placed = transformed(difference_of(second, first).transform, points)
    return cylinder.height_above(second.aligned.measured_radius, placed).reshape(cylinder.SHAPE)


def angle_map(first: BaseFace, second: BaseFace) -> Array:
    """The degrees between two normal maps, NaN unless both faces measured the cell."""
    cosines = dot(normal_map(first), normal_map(second)).clip(-1, 1)
    in_both = first.aligned.measured & second.aligned.measured
    return np.where(in_both, np.degrees(np.arccos(cosines)), np.nan)
