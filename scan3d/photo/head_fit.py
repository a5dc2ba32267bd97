"""Fit a camera and a head to points seen in a photo (the shape part of Blanz and Vetter 1999)."""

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
    mean_head = np.zeros(len(model.modes))
    view, coefficients = fit_view(model, [observations], start, mean_head)

    projected = view.project(observations.anchors.at(coefficients))
    distances = np.linalg.norm(projected - observations.pixels, axis=1)
    residual = float(np.median(distances) * photo_pixels_per_pixel(portrait))
    return PortraitFit(replace(portrait, view=view), coefficients, residual)


def fit_view(
    model: HeadModel,
    observations: Sequence[Observations],
    view: View,
    coefficients: Array,
    *,
    steps: int = 8,
    resting: bool = False,
) -> tuple[View, Array]:
    """Refine a photo's view and its head's `coefficients` (k,), by Gauss-Newton. It minimises

        Σ log(1 + (residual / error)²)                              see `linearise`
          + ((nearness - USUAL_NEARNESS) / NEARNESS_SPREAD)²
          + Σ expression² / variance + |identity|²

    `resting` expects little expression, for observations that could not tell it from identity.
    """
    coefficients = coefficients.copy()
    modes = len(model.expression) + min(IDENTITY_MODES, len(model.identity))
    for step in range(steps):
        least_squares = step < LEAST_SQUARES_STEPS
        blocks = [
            linearise(group, view, coefficients, modes, least_squares=least_squares)
            for group in observations
        ]
        jacobian, residuals, weights = map(np.concatenate, zip(*blocks))
        jacobian = jacobian.astype(np.float32)

        loosened = step < steps / 2 and not resting
        deviations, variances = _prior(model, view, coefficients[:modes], loosened=loosened)
        change = gauss_newton_step(jacobian, residuals, weights, deviations, variances)
        view = updated_view(view, change[:VIEW_PARAMETERS])
        coefficients[:modes] += change[VIEW_PARAMETERS:]
    return view, coefficients


def _prior(
    model: HeadModel, view: View, coefficients: Array, *, loosened: bool
) -> tuple[Array, Array]:
    """For the nearness and then each mode: its distance from the prior's mean, and the variance."""
    deviations = np.r_[MM_PER_METRE * (view.nearness - USUAL_NEARNESS), coefficients]
    spread = EARLY_EXPRESSION_SPREAD if loosened else 0.0
    of_modes = prior_variances(model, coefficients, loose=spread)[: len(coefficients)]
    return deviations, np.r_[(MM_PER_METRE * NEARNESS_SPREAD) ** 2, of_modes]
