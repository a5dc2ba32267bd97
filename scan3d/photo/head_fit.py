"""Fit cameras and one head to points seen in photos (the shape part of Blanz and Vetter 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.model.anchors import Anchors
from scan3d.model.gauss_newton import GIVEN_ERROR, gauss_newton_step, prior_variances
from scan3d.model.head import HeadModel
from scan3d.photo.crop import photo_pixels_per_pixel
from scan3d.photo.projection import (
    MM_PER_METRE,
    USUAL_NEARNESS,
    VIEW_PARAMETERS,
    Observations,
    initial_view,
    linearise,
    mesh_observations,
    updated_view,
)

IDENTITY_MODES = 80  # a photo says nothing about the others
NEARNESS_SPREAD = 1 / 8000  # 1/mm, held tight: the mesh network draws every face as if it were near
LEAST_SQUARES_STEPS = 2  # before these, a large residual is the start's fault and no outlier
EARLY_EXPRESSION_SPREAD = 0.25  # of full strength: lets a muscle that is at rest begin to act


@dataclass(frozen=True, eq=False)
class PortraitFit:
    """A head and a camera that explain one crop."""

    portrait: Portrait  # whose view is of the model's frame
    coefficients: Array  # of the model's modes
    residual: float = 0.0  # the median reprojection error, in the photo's pixels


def fit_to_mesh(model: HeadModel, portrait: Portrait, mesh: Array) -> PortraitFit:
    """Fit to the mesh network's points (468, 2), in the photo's pixels."""
    portrait = replace(portrait, mesh=portrait.in_crop(mesh))
    return _fit_from_mean(model, portrait, mesh_observations(model, portrait.mesh))


def fit_to_landmarks(model: HeadModel, portrait: Portrait, given: dict[str, Array]) -> PortraitFit:
    """Fit to named landmarks, in the photo's pixels."""
    anchors = Anchors.named(model, given)
    pixels = portrait.in_crop(np.array([*given.values()]))
    errors = np.full(len(given), GIVEN_ERROR)
    return _fit_from_mean(model, portrait, Observations(anchors, pixels, errors))


def _fit_from_mean(model: HeadModel, portrait: Portrait, observations: Observations) -> PortraitFit:
    start = initial_view(observations.anchors.mean, observations.pixels, portrait.view.centre)
    mean_head = np.zeros((1, len(model.modes)))
    (view,), (coefficients,) = fit_views(model, [[observations]], [start], mean_head)

    projected = view.project(observations.anchors.at(coefficients))
    distances = np.linalg.norm(projected - observations.pixels, axis=1)
    residual = float(np.median(distances) * photo_pixels_per_pixel(portrait))
    return PortraitFit(replace(portrait, view=view), coefficients, residual)


def fit_views(
    model: HeadModel,
    observations: Sequence[Sequence[Observations]],
    views: Sequence[View],
    coefficients: Array,
    *,
    steps: int = 8,
    resting: bool = False,
) -> tuple[list[View], Array]:
    """Refine the views and `coefficients` (p, k) of p photos of one person, by Gauss-Newton.

    Each photo has its own observations, view and expression. All share the identity. It minimises

        Σ log(1 + (residual / error)²)                              see `linearise`
          + Σ ((nearness - USUAL_NEARNESS) / NEARNESS_SPREAD)²
          + Σ expression² / variance + |identity|²

    `resting` expects little expression, for observations that could not tell it from identity.
    """
    views = list(views)
    coefficients = coefficients.copy()
    identities = min(IDENTITY_MODES, len(model.identity))
    modes = len(model.expression) + identities
    columns = _joint_columns(len(views), len(model.expression), identities)
    unknowns = columns.max() + 1

    for step in range(steps):
        least_squares = step < LEAST_SQUARES_STEPS
        blocks = []
        for photo, view in enumerate(views):
            for group in observations[photo]:
                block, residuals, weights = linearise(
                    group, view, coefficients[photo], modes, least_squares=least_squares
                )
                jacobian = np.zeros((len(block), unknowns), np.float32)
                jacobian[:, columns[photo]] = block
                blocks.append((jacobian, residuals, weights))
        jacobian, residuals, weights = map(np.concatenate, zip(*blocks))

        loosened = step < steps / 2 and not resting
        deviations, variances = _prior(model, views, coefficients[:, :modes], loosened=loosened)
        change = gauss_newton_step(jacobian, residuals, weights, deviations, variances)

        by_photo = change[columns]
        views = [updated_view(view, row[:VIEW_PARAMETERS]) for view, row in zip(views, by_photo)]
        coefficients[:, :modes] += by_photo[:, VIEW_PARAMETERS:]
    return views, coefficients


def _joint_columns(photos: int, expressions: int, identities: int) -> Array:
    """For each photo, the columns of its view and modes in the joint problem: (p, 7 + modes).

    The unknowns with no prior come first, as `gauss_newton_step` wants them:

        each pose and scale | each nearness | each expression | the identity
    """
    blocks = []
    used = 0
    for width in VIEW_PARAMETERS - 1, 1, expressions:
        blocks.append(used + np.arange(photos * width).reshape(photos, width))
        used += photos * width
    shared = np.tile(used + np.arange(identities), (photos, 1))
    return np.hstack([*blocks, shared])


def _prior(
    model: HeadModel, views: list[View], coefficients: Array, *, loosened: bool
) -> tuple[Array, Array]:
    """For the unknowns with a prior, in their joint order: distance from its mean, and variance."""
    expressions = len(model.expression)
    nearness = [MM_PER_METRE * (view.nearness - USUAL_NEARNESS) for view in views]
    expression = coefficients[:, :expressions]
    identity = coefficients[0, expressions:]
    deviations = np.r_[nearness, expression.ravel(), identity]

    spread = EARLY_EXPRESSION_SPREAD if loosened else 0.0
    of_nearness = np.full(len(views), (MM_PER_METRE * NEARNESS_SPREAD) ** 2)
    of_expression = [
        prior_variances(model, row, loose=spread)[:expressions] for row in coefficients
    ]
    variances = np.r_[of_nearness, np.ravel(of_expression), np.ones(len(identity))]
    return deviations, variances
