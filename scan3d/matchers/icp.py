"""Plain ICP distance: what is left between two surfaces after the best rigid motion."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.features.normals import normal_map
from scan3d.matchers.protocol import Takes
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.tree import build_tree

REFERENCE_CELLS = np.s_[::2, ::2]
PROBE_CELLS = np.s_[::6, ::6]  # a few hundred points settle a rigid motion
RIGID = 0.3  # the weight from which a cell is firm enough to use
LEAST_POINTS = 30
REACH = 3.0  # mm; both faces are in the face frame already,
STEPS = 4  # so few steps are needed
LEAST_OVERLAP = 0.3
FLOOR = 0.01  # mm; keeps the logarithm finite


class PointsQuery(NamedTuple):
    points: Array
    normals: Array
    weights: Array


class Icp:
    name = "icp"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return face.aligned.measured_radius[REFERENCE_CELLS]

    def query(self, face: BaseFace) -> PointsQuery:
        points = cylinder.wrap(face.aligned.measured_radius)[PROBE_CELLS]
        normals = normal_map(face)[PROBE_CELLS]
        weights = rigid_weights(face.models.head)[PROBE_CELLS]
        used = np.isfinite(points + normals).all(2) & (weights > RIGID)
        return PointsQuery(points[used], normals[used], weights[used])

    def compare(self, probe: PointsQuery, references: Array) -> Array:
        if len(probe.points) <= LEAST_POINTS:
            return np.full(len(references), np.nan)
        return np.array([_score(probe, template) for template in references])


def _score(probe: PointsQuery, template: Array) -> float:
    radius = np.full(cylinder.SHAPE, np.nan)
    radius[REFERENCE_CELLS] = template
    tree = build_tree(cylinder.wrap(radius)[np.isfinite(radius)])
    registration = point_to_plane_icp(
        probe.points, probe.normals, tree, np.eye(4), REACH, weights=probe.weights, steps=STEPS
    )
    if registration.overlap <= LEAST_OVERLAP:
        return np.nan
    return -np.log(registration.residual + FLOOR)
