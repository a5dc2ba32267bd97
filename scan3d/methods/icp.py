"""Plain ICP distance: what is left between two surfaces after the best rigid motion."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.normal_map import normal_map
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.tree import build_tree

STEP = 2  # cells between a gallery face's points
PROBE_STEP = 6
LEAST_OVERLAP = 0.3


def score(probe: AlignedFace, many: Many) -> Array:
    every = np.s_[::PROBE_STEP, ::PROBE_STEP]
    points, normals = cylinder.wrap(probe.measured_radius)[every], normal_map(probe)[every]
    weights = rigid_weights(many.tools.model)[every]
    used = np.isfinite(points + normals).all(2) & (weights > 0.3)
    scores, radius = np.full(len(many), np.nan), np.full(cylinder.SHAPE, np.nan)
    for i, row in enumerate(many.rows(RADII) if used.sum() > 30 else ()):
        radius[::STEP, ::STEP] = row.reshape(radius[::STEP, ::STEP].shape)
        if many.metric[i]:
            tree = build_tree(cylinder.wrap(radius)[np.isfinite(radius)])
            fit = point_to_plane_icp(
                points[used], normals[used], tree, np.eye(4), 3.0, weights=weights[used], steps=4
            )
            if fit.overlap > LEAST_OVERLAP:
                scores[i] = -np.log(fit.residual + 0.01)
    return scores


def _describe(face: AlignedFace, _: Tools) -> Array:
    return face.measured_radius[::STEP, ::STEP]


RADII = Descriptor("radii", 1, _describe)
