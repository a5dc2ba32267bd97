"""Where two faces differ, in millimetres."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import transformed
from scan3d.methods.base import Tools
from scan3d.methods.normal_map import normal_map
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.tree import build_tree


def distance_map(a: AlignedFace, b: AlignedFace, tools: Tools) -> Array:
    """On `a`'s grid, how far it stands above `b` once their rigid parts are aligned.

    NaN unless both were measured there.
    """
    points, normals, weights = (
        cylinder.wrap(a.measured_radius),
        normal_map(a),
        rigid_weights(tools.model),
    )
    used = np.isfinite(points + normals).all(2) & (weights > 0.5)
    tree = build_tree(cylinder.wrap(b.radius)[b.measured])
    pose = point_to_plane_icp(
        points[used][::5], normals[used][::5], tree, np.eye(4), 3.0, weights=weights[used][::5]
    ).transform
    return cylinder.height_above(
        b.measured_radius, transformed(pose, points).reshape(-1, 3)
    ).reshape(cylinder.SHAPE)
