"""Depth and curvature of the convex regions, which expressions disturb least."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.curvature import curvature

STEP = 3  # cells between the places that are compared
SCALE = 7.0  # mm
ALIKE = np.array([[2.0], [0.012], [0.008]], np.float32)  # radius (mm) and both curvatures (1/mm)
LEAST_PLACES = 60


def score(probe: AlignedFace, many: Many) -> Array:
    own = BENDS.of(probe, many.tools).reshape(3, -1)
    weights = rigid_weights(many.tools.model)[::STEP, ::STEP].ravel()
    convex = np.isfinite(own).all(0) & (own[1] + own[2] > 0) & (weights > 0)
    gaps = (many.rows(BENDS).reshape(len(many), 3, -1)[..., convex] - own[:, convex]) / ALIKE
    shared = np.isfinite(gaps).all(1)
    gaps, weights = np.nan_to_num(gaps), shared * weights[convex]
    totals = np.where(shared.sum(1) < LEAST_PLACES, np.nan, weights.sum(1))
    gaps[:, 0] -= ((gaps[:, 0] * weights).sum(1) / totals)[:, None]
    return -np.log((np.log1p(gaps**2).mean(1) * weights).sum(1) / totals + 1e-3)


def _describe(face: AlignedFace, _: Tools) -> Array:
    mesh = cylinder.grid_mesh(face.radius)
    row, column = cylinder.cells(mesh.points)
    bends, maps = curvature(mesh, scale=SCALE), np.full((3, *cylinder.SHAPE), np.nan)
    maps[:, row, column] = face.measured_radius[row, column], bends.maximum, bends.minimum
    return maps[:, ::STEP, ::STEP]


BENDS = Descriptor("curvature", 1, _describe)
