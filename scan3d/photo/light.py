"""Light as 9 spherical harmonics, fitted to the logarithm of brightness so that gamma drops out."""

from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.model.head import HeadModel

DARK = 8.0  # grey levels added before the logarithm, which would otherwise magnify noise


def harmonics(normals: Array, more: Array | None = None) -> Array:
    """The 9 terms (..., 9) for unit normals (..., 3), and after them any `more`."""
    x, y, z = np.ascontiguousarray(np.moveaxis(normals, -1, 0))
    terms = [np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, 3 * z * z - 1]
    terms += [] if more is None else [*np.moveaxis(more, -1, 0)]
    return np.ascontiguousarray(np.moveaxis(np.array(terms), 0, -1))


def log_brightness(portrait: Portrait, blur: float) -> Array:
    """The crop, blurred by `blur` mm, and its slopes a mm to the right and down: (h, w, 3)."""
    grey, scale = cv2.cvtColor(portrait.pixels, cv2.COLOR_RGB2GRAY), portrait.view.scale
    level = cv2.GaussianBlur(np.log(grey + np.float32(DARK)), (0, 0), max(blur * scale, 0.3))
    down, across = np.gradient(level)
    return np.dstack([level, across * scale, down * scale]).astype(np.float32)


def fit_light(normals: Array, brightness: Array, weights: Array) -> Array:
    """The 9 coefficients that best explain log brightness (n,), discounting what they cannot."""
    terms, robust = harmonics(normals), weights
    for _ in range(3):
        weighted = terms.T * robust
        light = np.linalg.solve(
            weighted @ terms
            + 1e-4 * (robust.sum() + 1) * np.diag(np.arange(9) > 0)
            + 1e-9 * np.eye(9),
            weighted @ brightness,
        )
        robust = weights / (1 + ((brightness - terms @ light) / 0.1) ** 2)
    return light


@cache
def skin_weights(model: HeadModel) -> Array:
    """For each sample, how sure it is (0 to 1) to be plain skin: no lip, brow, eye or hair."""
    painted = model.at_samples(model.albedo.max(0)[:, None])[:, 0] > 0.15
    gaps = np.sqrt(_squares(model.samples, model.samples[painted]).min(1))
    return np.clip((gaps - 1.5) / 2.5, 0, 1)


@cache
def earlier_neighbours(model: HeadModel) -> Array:
    """For each sample, the nearest bare one before it. Skin colour cancels between the two."""
    squares = _squares(model.samples, model.samples)
    squares[:, skin_weights(model) < 0.5] = np.inf
    squares[~np.tri(len(squares), k=-1, dtype=bool)] = np.inf
    return squares.argmin(1)


def _squares(a: Array, b: Array) -> Array:
    a, b = a.astype(np.float32), b.astype(np.float32)
    return ((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0)
