"""Refine a head by the shading in photos of it (after Kemelmacher-Shlizerman and Basri 2011)."""

from collections.abc import Sequence

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.model.gauss_newton import gauss_newton_step, sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.head_fit import IDENTITY_MODES
from scan3d.photo.light import (
    HARMONICS,
    earlier_neighbours,
    fit_light,
    harmonics,
    log_brightness,
    skin_weights,
)
from scan3d.photo.projection import incidence_cosines, view_jacobian
from scan3d.surface.bilinear import bilinear

ROUNDS = 4  # few, since the fit to the mesh starts it near
BLUR = 1.5  # mm; pores and noise are finer than any mode
GRAZING = 0.3  # incidence cosine, below which a sample may fall on the background
ALBEDO_CORRELATION = 0.4  # how much of the skin's own colour two neighbouring samples share
SHADING_ERROR = 0.06  # of log brightness between neighbouring samples, of which there are thousands
OUTLIER = 0.5  # of that error: the residual at which a sample has half its weight

# Steps for forward differences.
MODE_STEP = 0.3  # standard deviations
NORMAL_STEP = 1e-3


def refine_identity(model: HeadModel, portraits: Sequence[Portrait], coefficients: Array) -> Array:
    """The coefficients (p, k) of p photos, with their shared identity moved to explain the shading.

    Each round fits every photo's light, then takes a Gauss-Newton step on

        Σ cauchy(r[i] - ALBEDO_CORRELATION · r[neighbour of i]) + |identity - its start|²
        r = log brightness(project(sample)) - harmonics(normal) · light

    Depth moves only along the model's modes, which keeps it a face. Slow changes of albedo partly
    cancel between neighbours. The portraits' views are of the model's frame, and stay as they are.
    """
    count = min(IDENTITY_MODES, len(model.identity))
    modes = slice(len(model.expression), len(model.expression) + count)
    start = coefficients[0, modes]
    normals_by_mode = _normal_jacobian(model, coefficients[0], modes)
    images = [log_brightness(portrait, BLUR) for portrait in portraits]

    refined = coefficients.copy()
    for _ in range(ROUNDS):
        blocks = [
            _linearise(model, portrait, image, row, modes, normals_by_mode)
            for portrait, image, row in zip(portraits, images, refined)
        ]
        jacobian, residuals, weights = map(np.concatenate, zip(*blocks))
        moved = refined[0, modes] - start
        refined[:, modes] += gauss_newton_step(jacobian, residuals, weights, moved, np.ones(count))
    return refined


def _linearise(
    model: HeadModel,
    portrait: Portrait,
    image: Array,
    coefficients: Array,
    modes: slice,
    normals_by_mode: Array,
) -> tuple[Array, Array, Array]:
    """One photo's Jacobian (s, modes), residuals (s,) and weights (s,), under its best light."""
    view = portrait.view
    points, normals = sample_surface(model, coefficients)
    pixels = view.project(points)
    sampled = np.nan_to_num(bilinear(image, pixels))
    brightness = sampled[:, 0]
    image_gradient = sampled[:, 1:]
    visible = (incidence_cosines(view, points, normals) > GRAZING) & portrait.shows(pixels)
    usable = skin_weights(model) * visible

    light = fit_light(normals, brightness, usable)
    basis = harmonics(normals)
    shading = basis @ light

    # A mode turns a sample, which changes its shading, and moves it to another pixel.
    shading_by_normal = _shading_gradient(normals, light, shading)
    _, brightness_by_point = view_jacobian(view, points, image_gradient)
    shading_by_mode = shading_by_normal[:, None] @ normals_by_mode
    brightness_by_mode = brightness_by_point[:, None] @ model.sample_modes[..., modes]

    neighbours = earlier_neighbours(model)
    jacobian = _decorrelated((shading_by_mode - brightness_by_mode)[:, 0], neighbours)
    residuals = _decorrelated(brightness - shading, neighbours)
    variances = SHADING_ERROR**2 + (residuals / OUTLIER) ** 2
    weights = np.minimum(usable, usable[neighbours]) / variances

    # What a change of light could explain says nothing about shape.
    jacobian -= _projected_onto(_decorrelated(basis, neighbours), jacobian, weights)
    return jacobian.astype(np.float32), residuals, weights


def _normal_jacobian(model: HeadModel, coefficients: Array, modes: slice) -> Array:
    """The derivative (s, 3, modes) of each sample's normal by each of `modes`."""
    _, normals = sample_surface(model, coefficients)
    differences = []
    for direction in np.eye(len(coefficients))[modes]:
        _, turned = sample_surface(model, coefficients + MODE_STEP * direction)
        differences.append(turned - normals)
    return np.stack(differences, 2) / MODE_STEP


def _shading_gradient(normals: Array, light: Array, shading: Array) -> Array:
    """The derivative (s, 3) by the normals of their `shading` (s,) under `light`."""
    differences = [harmonics(normals + NORMAL_STEP * axis) @ light - shading for axis in np.eye(3)]
    return np.stack(differences, 1) / NORMAL_STEP


def _decorrelated(values: Array, neighbours: Array) -> Array:
    return values - ALBEDO_CORRELATION * values[neighbours]


def _projected_onto(basis: Array, columns: Array, weights: Array) -> Array:
    """The part of `columns` (s, m) that `basis` (s, 9) spans: B (Bᵀ W B)⁻¹ Bᵀ W · columns."""
    weighted = basis.T * weights
    normal_matrix = weighted @ basis + 1e-6 * np.eye(HARMONICS)
    return basis @ np.linalg.solve(normal_matrix, weighted @ columns)
