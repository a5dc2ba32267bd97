"""Fit the head model's pose, identity and expression to a surface, ignoring what is not face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, rigid_transform, rotation_matrix, transformed, unit
from scan3d.model.gauss_newton import (
    gauss_newton_step,
    prior_variances,
    sample_surface,
    surface_jacobian,
)
from scan3d.model.head import HeadModel
from scan3d.surface.icp import point_to_plane_residuals
from scan3d.surface.tree import Tree, nearest


class Step(NamedTuple):
    samples: int
    identity_modes: int  # with none, the step is rigid
    scale: float  # mm; a larger gap counts for little
    sigma: float  # mm; how far 3600 samples are believed, which is less than any one deserves


class LandmarkConstraints(NamedTuple):
    """Where some landmarks are known to lie, along some axes."""

    names: Sequence[str]
    places: Array  # (l, 3) on the surface's axes
    axes: Array  # (k, 3) unit vectors
    errors: Array  # (l, k) mm along each axis


ROUGH = [Step(300, 0, s, 8) for s in (12, 9, 7, 6)] + [Step(450, 24, s, 6) for s in (6, 5, 4)]
FINE = (
    [Step(900, 48, scale, sigma) for scale, sigma in ((6, 6), (5, 4), (4, 3), (3, 2.5))]
    + [Step(1600, 110, scale, sigma) for scale, sigma in ((2.5, 2), (2, 1.5), (2, 1.3))]
    + [Step(3600, 200, 1.6, 1.1)]
)
GRAZING = 0.15  # cosine of the angle to the sensor past which nothing is measured


def start_fit(model: HeadModel, pose: Array) -> HeadFit:
    return HeadFit(model.key, pose, np.zeros(len(model.modes)), np.empty(0), np.empty(0), np.inf)


def fit_head(
    model: HeadModel,
    tree: Tree,
    start: HeadFit,
    steps: Sequence[Step],
    *,
    spacing: float,
    viewpoint: Array | None = None,
    constraints: LandmarkConstraints | None = None,
) -> HeadFit:
    """Refine `start` on the tree's points, which are `spacing` mm apart."""
    pose, weights = start.pose, start.coefficients.copy()
    points, normals = sample_surface(model, weights)
    for number, step in enumerate([*steps, steps[-1]]):
        own, across, back = points[: step.samples], normals[: step.samples], np.linalg.inv(pose)
        placed = transformed(pose, own)
        found = nearest(tree, placed, 1 if step.scale > 2 else 3, 2.5 * step.scale + spacing)
        gaps, trust, targets = point_to_plane_residuals(
            placed,
            across @ pose[:3, :3].T,
            tree.points,
            found,
            0.7 * spacing + 0.2 * step.scale,
            step.scale,
        )
        if viewpoint is not None:
            trust *= dot(across, unit(transformed(back, viewpoint) - own)) > GRAZING
        if number == len(steps):
            break
        count = step.identity_modes and len(model.expression) + step.identity_modes
        slopes = surface_jacobian(model.sample_modes, own, across, count)
        precision = trust * len(model.samples) / (len(own) * step.sigma**2)
        if constraints:
            pulls = _pulls(model, weights, constraints, back, count)
            slopes, gaps, precision = map(np.concatenate, zip((slopes, gaps, precision), pulls))
        variances = prior_variances(model, weights, loose=np.clip(step.scale - 2.5, 0, 2) / 20)
        change = gauss_newton_step(slopes, gaps, precision, weights[:count], variances[:count])
        pose = pose @ rigid_transform(rotation_matrix(change[:3]), change[3:6])
        if count:
            weights[:count] += change[6:]
            points, normals = sample_surface(model, weights)
    residual = np.sqrt(trust @ gaps**2 / trust.sum()) if trust.any() else np.inf
    return HeadFit(model.key, pose, weights, transformed(back, targets), trust, float(residual))


def _pulls(
    model: HeadModel, weights: Array, constraints: LandmarkConstraints, back: Array, count: int
) -> tuple[Array, ...]:
    """Slopes, gaps and precision that draw the model's landmarks to the constraints."""
    vertices = model.landmark_numbers(constraints.names).repeat(len(constraints.axes))
    modes = model.modes[:, vertices].transpose(1, 2, 0)
    own, axes = (
        model.mean[vertices] + modes @ weights,
        np.tile(constraints.axes @ back[:3, :3].T, (len(constraints.names), 1)),
    )
    gaps = dot(
        transformed(back, constraints.places).repeat(len(constraints.axes), axis=0) - own, axes
    )
    return surface_jacobian(modes, own, axes, count), gaps, 1 / constraints.errors.ravel() ** 2
