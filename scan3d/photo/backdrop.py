"""Tell a fitted head from what lies behind it, where the fit spills over the true outline."""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.photo.outline import outline_colours


class Margins(NamedTuple):
    """In mm on the face."""

    spill: float = 14.0  # the most by which a fit covers the backdrop
    clear: float = 3.0  # outside the fit, from where the backdrop's colour is taken
    fringe: float = 1.3  # inside the true outline, where pixels mix with the backdrop


OF_FACE = Margins()
OF_SCALP = Margins(spill=40, clear=35)  # a skull is only guessed, and hair lies around it
TOLERANCE = 9.0  # weighted Lab units from the backdrop nearby
CONTRAST_SHARES = (0.3, 0.5)  # of the way from it to the head's colour: the least and the most
LIGHTNESS = 0.5  # its weight here: a shadow changes a backdrop's lightness more than its hue


def head_pixels(portrait: Portrait, silhouette: Array, margins: Margins = OF_FACE) -> Array:
    """Which pixels of a fitted head's `silhouette` surely show the head."""
    scale = portrait.view.scale
    is_around = inset(~silhouette) > margins.clear * scale
    if is_around.any():
        colours = outline_colours(portrait.pixels) * np.array((LIGHTNESS, 1, 1), np.float32)
        is_deep = inset(silhouette) > margins.spill * scale
        backdrop = _spread(colours, is_around)
        contrast = np.nan_to_num(np.linalg.norm(_spread(colours, is_deep) - backdrop, axis=2))
        least, most = CONTRAST_SHARES
        tolerance = np.clip(TOLERANCE, least * contrast, most * contrast)
        alike = (np.linalg.norm(colours - backdrop, axis=2) < tolerance) & ~is_deep
        _, labels = cv2.connectedComponents((alike | ~silhouette).view(np.uint8), connectivity=4)
        silhouette = ~np.isin(labels, labels[~silhouette])
    return inset(silhouette) > margins.fringe * scale


def extended(pixels: Array, kept: Array) -> Array:
    """The picture, with each pixel that is not `kept` taking the nearest colour that is."""
    if not kept.any():
        return pixels
    _, nearest = cv2.distanceTransformWithLabels(
        (~kept).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return pixels[kept][nearest - 1]


def inset(region: Array) -> Array:
    """The pixels by which each pixel lies inside a region."""
    return cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)


def _spread(colours: Array, known: Array) -> Array:
    return inpaint(np.where(known[..., None], colours, np.float32(np.nan)))
