"""How well other people's heads explain one photo by its shading."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.light import earlier_neighbours, fit_light, log_brightness, skin_weights
from scan3d.photo.photometric_fit import Samples, photometric_fit
from scan3d.photo.projection import incidence_cosines
from scan3d.surface.bilinear import bilinear

GRAZING = 0.3  # cosine to the camera, below which a sample may show the background
SOFT_SKIN = 1.0  # the weight of a sample that expressions move; a firm one has 1 more
LEAST_SAMPLES = 100
MOUTH = (0, -37)  # mm from the nose tip: the middle of a box in which the lips count too
MOUTH_REACH = (32, 15)
LIGHT_BLUR = 1.0  # mm


class PosedPhoto(NamedTuple):
    model: HeadModel
    portrait: Portrait
    view: View  # of the model's frame
    coefficients: Array  # of the head that was fitted to it


class Fits(NamedTuple):
    misfits: Array  # (n,) NaN where too little of a face shows
    view_changes: Array  # (n, 7) from the photo's own view to the best one for each face


def fit_surfaces(photo: PosedPhoto, stacks: list[Array], starts: Array) -> Fits:
    """The photometric fit of each surface in stacks (n, samples, 6), on the skin that shows.

    The very last surface must have no gap.
    """
    model, portrait, view, coefficients = photo
    points, normals = sample_surface(model, coefficients)
    on_mouth = (np.abs(model.samples[:, :2] - MOUTH) < MOUTH_REACH).all(1)
    weights = np.maximum(skin_weights(model), on_mouth) * (SOFT_SKIN + model.rigidity)
    weights = weights * (incidence_cosines(view, points, normals) > GRAZING)
    weights *= portrait.shows(view.project(points))
    used = np.flatnonzero(weights)
    if len(used) < LEAST_SAMPLES:
        return Fits(np.full(len(starts), np.nan), starts)
    surfaces = np.concatenate([stack.take(used, axis=1) for stack in stacks])
    neighbours = earlier_neighbours(model)[used]
    pair_weights = np.minimum(weights[used], weights[neighbours])
    among_used = np.searchsorted(used, neighbours).clip(max=len(used) - 1)
    lips = model.at_samples(model.region("lips")[:, None])[used]
    samples = Samples(pair_weights, among_used, lips)
    return Fits(*photometric_fit(portrait, view, surfaces, samples, starts))


def light_on(photo: PosedPhoto, view: View, surface: Array, rotation: Array) -> Array:
    """The light that the photo shows on a surface (samples, 6), on the axes `rotation` leads to."""
    points, normals = np.split(np.nan_to_num(surface), 2, axis=1)
    brightness = bilinear(log_brightness(photo.portrait, LIGHT_BLUR)[..., 0], view.project(points))
    weights = skin_weights(photo.model) * (incidence_cosines(view, points, normals) > GRAZING)
    weights *= np.isfinite(brightness)
    return fit_light(normals @ rotation.T, np.nan_to_num(brightness), weights)
