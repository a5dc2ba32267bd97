"""Cutting a head out of a picture, so that nothing of its surroundings is left."""

import cv2
import numpy as np

from scan3d.core.arrays import Array

FAR_OUTSIDE = 1e6  # pixels; OpenCV draws with 32-bit integers
COLOUR_SAMPLES = 10_000  # pixels are enough for a median


def hull_mask(pixels: Array, shape: tuple[int, ...]) -> Array:
    """Which pixels of a picture lie in the convex hull of places (n, 2), column first."""
    mask = np.zeros(shape[:2], np.uint8)
    finite = pixels[np.isfinite(pixels).all(1)].clip(-FAR_OUTSIDE, FAR_OUTSIDE)
    if len(finite):
        cv2.fillConvexPoly(mask, cv2.convexHull(finite.round().astype(np.int32)), 1)
    return mask > 0


def grown(mask: Array, reach: int) -> Array:
    """The mask, and all that lies within `reach` pixels of it across and down."""
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1, 2 * reach + 1))) > 0


def box_around(mask: Array) -> tuple[slice, slice]:
    """The rows and columns that a mask spans, which must not be empty."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def usual_colour(picture: Array, mask: Array) -> Array:
    """The median colour under a mask; black if it is empty."""
    stride = 1 + int(np.sqrt(mask.size / COLOUR_SAMPLES))
    colours = picture[::stride, ::stride][mask[::stride, ::stride]]
    return np.median(colours, axis=0).astype(np.uint8) if len(colours) else np.zeros(3, np.uint8)


def painted_outside(picture: Array, mask: Array, colour: Array | None = None) -> Array:
    """The picture in one flat colour outside a mask: by default, the usual one there."""
    if colour is None:
        colour = usual_colour(picture, ~mask)
    return np.where(mask[..., None], picture, colour)


def shrunk(picture: Array, share: float) -> Array:
    """The picture with about this share of its pixels."""
    size = np.ceil(np.sqrt(share) * np.array(picture.shape[1::-1])).astype(int)
    return cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA)
