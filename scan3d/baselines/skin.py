"""Faces as blobs of skin colour, by a table of likelihoods (after Jones and Rehg 2002).

Unlike theirs, the table was counted on simulated colours. Hands, wood and sand pass too.
"""

from functools import cache

import cv2
import numpy as np
import scipy

from scan3d.core.arrays import Array
from scan3d.model.head import DATA

TABLE = DATA / "skin.npz"
LEVELS = 32  # of each channel
WORKING_SIDE = 240  # pixels of the picture's longer side
OPENING = 3  # pixels of that picture
CLOSING = 7
LEAST_AREA = 200
MOST_ELONGATION = 3.0
LEAST_FILL = 0.6  # of its ellipse
# A blob takes in the neck, and often the ears or the hair. So its width says most.
FACE_WIDTHS = 1.05  # a face's box, in the ellipse's widths
FROM_TOP = 0.65  # widths from the ellipse's top down to the face's middle


class Skin:
    name = "skin"

    def detect(self, pixels: Array) -> Array:
        from skimage.measure import label, regionprops

        scale = max(pixels.shape[:2]) / WORKING_SIDE
        size = np.round(np.divide(pixels.shape[1::-1], scale)).astype(int).clip(1)
        small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        mask = (log_ratios(small) > 0).astype(np.uint8)
        for operation, side in (cv2.MORPH_OPEN, OPENING), (cv2.MORPH_CLOSE, CLOSING):
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
            mask = cv2.morphologyEx(mask, operation, disc)

        boxes = []
        for blob in regionprops(label(scipy.ndimage.binary_fill_holes(mask))):
            width = blob.axis_minor_length
            length = blob.axis_major_length
            is_oval = length < MOST_ELONGATION * width
            is_solid = blob.area > max(LEAST_AREA, LEAST_FILL * np.pi / 4 * width * length)
            if is_oval and is_solid:
                downwards = np.array([np.sin(blob.orientation), np.cos(blob.orientation)])
                rise = max(length / 2 - FROM_TOP * width, 0)
                boxes.append([*(blob.centroid[::-1] - rise * downwards), FACE_WIDTHS * width])
        return np.reshape(boxes, (-1, 3)) * scale


def log_ratios(pixels: Array) -> Array:
    """For RGB bytes (..., 3): log P(colour | skin) - log P(colour | anything else)."""
    return _table()[tuple(np.moveaxis(pixels // (256 // LEVELS), -1, 0))]


@cache
def _table() -> Array:
    with np.load(TABLE) as file:
        return file["log_ratios"]
