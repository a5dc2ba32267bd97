"""Light as 9 spherical harmonics, fitted to the logarithm of brightness so that gamma drops out."""

from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import dot
from scan3d.model.head import HeadModel
from scan3d.photo.crop import blurred

HARMONICS = 9  # up to the second order, which holds nearly all of a matte surface's shading
DARK = 8.0  # grey levels added before the logarithm, which would otherwise magnify noise

IRLS_ROUNDS = 3
OUTLIER = 0.1  # log brightness: a spot or a shadow a tenth darker has half the weight
RIDGE = 1e-4  # of the total weight; half a sphere of normals leaves some harmonics nearly free

PAINTED = 0.15  # share of a lip's, brow's, eye's or hair's colour, past which a sample is not skin
SKIN_GAP = 1.5  # mm from a painted sample within which none counts, since a fit is never exact
SKIN_RAMP = 2.5  # mm beyond that, over which the weight rises to 1


def harmonics(normals: Array, more: Array | None = None) -> Array:
    """The 9 terms (..., 9) for unit normals (..., 3), and after them any `more` (..., k)."""
    x, y, z = np.ascontiguousarray(np.moveaxis(normals, -1, 0))
    terms = [np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1]
    if more is not None:
        terms.extend(np.moveaxis(more, -1, 0))
    return np.ascontiguousarray(np.moveaxis(np.array(terms), 0, -1))


def shading_gradient(normals: Array, light: Array) -> Array:
    """The derivative (n, 3) of `harmonics(normals) @ light` as unit normals (n, 3) turn."""
    x, y, z = normals.T
    _, along_x, along_y, along_z, xy, xz, yz, saddle, zonal = light
    by_x = along_x + xy * y + xz * z + 2 * saddle * x
    by_y = along_y + xy * x + yz * z - 2 * saddle * y
    by_z = along_z + xz * x + yz * y + 6 * zonal * z
    gradient = np.stack([by_x, by_y, by_z], 1)
    return gradient - dot(gradient, normals)[:, None] * normals


def log_brightness(portrait: Portrait, blur: float) -> Array:
    """(h, w, 3): the crop's, blurred by `blur` mm, and its gradient a mm to the right and down."""
    grey = cv2.cvtColor(portrait.pixels, cv2.COLOR_RGB2GRAY)
    brightness = blurred(np.log(grey + np.float32(DARK)), blur, portrait.view)
    by_y, by_x = np.gradient(brightness)
    scale = portrait.view.scale
    return np.dstack([brightness, by_x * scale, by_y * scale]).astype(np.float32)


def fit_light(normals: Array, brightness: Array, weights: Array) -> Array:
    """The light (9,) that best explains log brightness (n,) at normals (n, 3), by IRLS.

        minimise  Σ weight · log(1 + (residual / OUTLIER)²)
        residual = brightness - harmonics(normal) · light

    A weak ridge holds every harmonic but the constant one.
    """
    basis = harmonics(normals)
    directional = np.diag(np.arange(HARMONICS) > 0)
    robust_weights = weights
    for _ in range(IRLS_ROUNDS):
        weighted = basis.T * robust_weights
        ridge = RIDGE * (robust_weights.sum() + 1) * directional
        normal_matrix = weighted @ basis + ridge + 1e-9 * np.eye(HARMONICS)
        light = np.linalg.solve(normal_matrix, weighted @ brightness)
        residuals = brightness - basis @ light
        robust_weights = weights / (1 + (residuals / OUTLIER) ** 2)
    return light


@cache
def skin_weights(model: HeadModel) -> Array:
    """For each sample, how sure it is (0 to 1) to be plain skin: no lip, brow, eye or hair."""
    painted = model.at_samples(model.albedo.max(0)[:, None])[:, 0] > PAINTED
    distances = np.sqrt(_squared_distances(model.samples, model.samples[painted]).min(1))
    return np.clip((distances - SKIN_GAP) / SKIN_RAMP, 0, 1)


@cache
def earlier_neighbours(model: HeadModel) -> Array:
    """For each sample, the nearest one of skin before it. Albedo cancels between the two."""
    squared_distances = _squared_distances(model.samples, model.samples)
    is_earlier = np.tri(len(model.samples), k=-1, dtype=bool)
    squared_distances[~is_earlier] = np.inf
    squared_distances[:, skin_weights(model) < 0.5] = np.inf
    return squared_distances.argmin(1)


def _squared_distances(a: Array, b: Array) -> Array:
    """(n, m), between points (n, 3) and (m, 3)."""
    a = a.astype(np.float32)
    b = b.astype(np.float32)
    return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0)
