"""Join pictures of one surface with no seam, in the gradient domain (Pérez et al. 2003).

Colours are logarithms here, so a change of light or exposure is a smooth offset with no gradient.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.photo.light import DARK

SHARPNESS = 3  # the power on weights, for gradients: two layers that share one would blur it
UNSEEN = 1e-15  # a total weight below this gives no gradient


class Layer(NamedTuple):
    colours: Array  # (h, w, 3) logarithms
    weights: Array  # (h, w) from 0 to 1

    def mirrored(self, weight: float = 1.0) -> "Layer":
        return Layer(self.colours[:, ::-1], weight * self.weights[:, ::-1])


def logarithms(pixels: Array) -> Array:
    return np.log(pixels + np.float32(DARK))


def pixels_of(colours: Array) -> Array:
    """The inverse of `logarithms`, as uint8."""
    return (np.exp(colours) - DARK).round().clip(0, 255).astype(np.uint8)


def blended(layers: Iterable[Layer], reach: float) -> Array:
    """The picture u (h, w, 3) that has the layers' gradients g, and over `reach` pixels their mean.

        minimise  Σ |∇u - g|² + |u - mean|² / reach²

    What no layer shows is filled smoothly from around it.
    """
    sums = totals = gradient_sums = gradient_totals = np.zeros(1, np.float32)
    for colours, weights in layers:
        weights = weights.astype(np.float32)
        sums = sums + colours * weights[..., None]
        totals = totals + weights[..., None]
        of_pairs = cv2.erode(weights, np.ones((2, 2)), anchor=(0, 0))[..., None] ** SHARPNESS
        gradient_sums = gradient_sums + _gradients(colours) * of_pairs
        gradient_totals = gradient_totals + of_pairs
    mean = np.nan_to_num(inpaint(sums / np.where(totals > 0, totals, np.float32(np.nan))))
    gradients = np.where(gradient_totals > UNSEEN, gradient_sums, 0) / (gradient_totals + UNSEEN)
    return screened_poisson(gradients, mean, reach)


def screened_poisson(gradients: Array, mean: Array, reach: float) -> Array:
    """Solve (1 / reach² - Δ) u = mean / reach² - div g, for `gradients` g (2, h, w, c).

    With free borders, the cosine transform makes Δ diagonal (Bhat et al. 2008).
    """
    from scipy.fft import dctn, idctn

    down, right = gradients
    divergence = np.diff(down, axis=0, prepend=0) + np.diff(right, axis=1, prepend=0)
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in mean.shape[:2])
    eigenvalues = reach**-2 + rows[:, None, None] + columns[:, None]
    spectrum = dctn(mean / reach**2 - divergence, axes=(0, 1))
    return idctn(spectrum / eigenvalues, axes=(0, 1)).astype(np.float32)


def _gradients(image: Array) -> Array:
    """Forward differences (2, h, w, c) down and to the right; 0 at the far borders."""
    down = np.diff(image, axis=0, append=image[-1:])
    right = np.diff(image, axis=1, append=image[:, -1:])
    return np.stack([down, right])
