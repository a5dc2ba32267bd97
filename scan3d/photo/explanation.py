"""How well other people's heads explain one photo: by its landmarks, and by its shading."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.model.anchors import mesh_anchors
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.light import earlier_neighbours, fit_light, log_brightness, skin_weights
from scan3d.photo.photometric_fit import photometric_fit
from scan3d.photo.projection import VIEW_PARAMETERS, incidence_cosines, pixel_jacobian
from scan3d.surface.bilinear import bilinear

GRAZING = 0.3  # cosine to the camera, below which a sample may show the background
SOFT_SKIN = 0.5  # the weight of a sample that expressions move; a firm one has 1 more
LEAST_SAMPLES = 100
# The prior precision of a view's change. Landmarks hardly show its nearness, so that is held.
VIEW_PRIOR = np.diag([1e-6] * 6 + [2000])
LIGHT_BLUR = 1.0  # mm


class PosedPhoto(NamedTuple):
    model: HeadModel
    portrait: Portrait
    view: View  # of the model's frame
    coefficients: Array  # of the head that was fitted to it


class Fits(NamedTuple):
    misfits: Array  # (n,) NaN where too little of a face shows
    view_changes: Array  # (n, 7) from the photo's own view to the best one for each face


def resting_anchors(model: HeadModel, coefficients: Array) -> Array:
    """Where (468, 3) the mesh network's points lie on a head, with its expression taken out."""
    identity = coefficients.copy()
    identity[: len(model.expression)] = 0
    return mesh_anchors(model)[0].at(identity).astype(np.float32)


def fit_anchors(photo: PosedPhoto, resting: Array) -> Fits:
    """Give each of many heads (n, 468, 3) the photo's expression, and fit its view to the mesh.

    One Gauss-Newton step is enough, with one Jacobian for all: change = (Jᵀ J + prior)⁻¹ Jᵀ r.
    """
    model, portrait, view, coefficients = photo
    anchors, errors = mesh_anchors(model)
    fitted = anchors.at(coefficients)
    expression = coefficients.copy()
    expression[len(model.expression) :] = 0
    heads = resting + (anchors.at(expression) - anchors.mean)

    # A profile has no mesh, so its own fitted head stands in for one.
    seen = portrait.mesh if len(portrait.mesh) else view.project(fitted)
    scales = (incidence_cosines(view, fitted, anchors.normals) > 0) / errors
    residuals = (seen - view.project(heads)) / view.scale * scales[:, None]
    residuals = residuals.reshape(len(heads), -1)
    jacobian = (pixel_jacobian(view, fitted) * scales[:, None, None]).reshape(-1, VIEW_PARAMETERS)
    changes = np.linalg.solve(jacobian.T @ jacobian + VIEW_PRIOR, jacobian.T @ residuals.T).T
    return Fits(((residuals - changes @ jacobian.T) ** 2).mean(1), changes)


def fit_surfaces(photo: PosedPhoto, stacks: list[Array], starts: Array) -> Fits:
    """The photometric fit of each surface in stacks (n, samples, 6), on the skin that shows.

    The very last surface must have no gap.
    """
    model, portrait, view, coefficients = photo
    points, normals = sample_surface(model, coefficients)
    weights = skin_weights(model) * (SOFT_SKIN + model.rigidity)
    weights = weights * (incidence_cosines(view, points, normals) > GRAZING)
    weights *= portrait.shows(view.project(points))
    used = np.flatnonzero(weights)
    if len(used) < LEAST_SAMPLES:
        return Fits(np.full(len(starts), np.nan), starts)
    surfaces = np.concatenate([stack.take(used, axis=1) for stack in stacks])
    neighbours = earlier_neighbours(model)[used]
    pair_weights = np.minimum(weights[used], weights[neighbours])
    among_used = np.searchsorted(used, neighbours).clip(max=len(used) - 1)
    return Fits(*photometric_fit(portrait, view, surfaces, pair_weights, among_used, starts))


def light_on(photo: PosedPhoto, view: View, surface: Array, rotation: Array) -> Array:
    """The light that the photo shows on a surface (samples, 6), on the axes `rotation` leads to."""
    points, normals = np.split(np.nan_to_num(surface), 2, axis=1)
    brightness = bilinear(log_brightness(photo.portrait, LIGHT_BLUR)[..., 0], view.project(points))
    weights = skin_weights(photo.model) * (incidence_cosines(view, points, normals) > GRAZING)
    weights *= np.isfinite(brightness)
    return fit_light(normals @ rotation.T, np.nan_to_num(brightness), weights)
