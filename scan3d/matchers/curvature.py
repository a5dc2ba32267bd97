"""Depth and curvature of the convex regions, which expressions disturb least."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import Takes
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.curvature import curvature

STEP = 3  # cells between the places that are compared; curvature changes no faster
SCALE = 7.0  # mm; smaller neighbourhoods show mostly noise
# The differences past which more says little: of radius (mm), and of both curvatures (1/mm).
ALIKE = np.array([[2.0], [0.012], [0.008]], np.float32)
LEAST_PLACES = 60
FLOOR = 1e-3  # keeps the logarithm finite


class ConvexQuery(NamedTuple):
    convex: Array  # which places are compared; all that follows is for those
    values: Array  # (3, places)
    weights: Array


class Curvature:
    name = "curvature"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        """Rows (3, places): the radius, and the larger and the smaller principal curvature."""
        mesh = cylinder.grid_mesh(face.aligned.radius)
        curvatures = curvature(mesh, scale=SCALE)
        cells = cylinder.cells(mesh.points)
        maps = np.full((3, *cylinder.SHAPE), np.nan, np.float32)
        maps[0][cells] = face.aligned.measured_radius[cells]
        maps[1][cells] = curvatures.maximum
        maps[2][cells] = curvatures.minimum
        return maps[:, ::STEP, ::STEP].reshape(3, -1)

    def query(self, face: BaseFace) -> ConvexQuery:
        values = self.template(face)
        weights = rigid_weights(face.models.head)[::STEP, ::STEP].ravel()
        convex = np.isfinite(values).all(0) & (values[1] + values[2] > 0) & (weights > 0)
        return ConvexQuery(convex, values[:, convex], weights[convex])

    def compare(self, probe: ConvexQuery, references: Array) -> Array:
        differences = (references[..., probe.convex] - probe.values) / ALIKE
        shared = np.isfinite(differences).all(1)
        differences = np.nan_to_num(differences)
        weights = shared * probe.weights
        totals = np.where(shared.sum(1) < LEAST_PLACES, np.nan, weights.sum(1))
        # A common offset in radius comes from the frame, and not from the face.
        offsets = (differences[:, 0] * weights).sum(1) / totals
        differences[:, 0] -= offsets[:, None]
        losses = np.log1p(differences**2).mean(1)
        return -np.log((losses * weights).sum(1) / totals + FLOOR)
