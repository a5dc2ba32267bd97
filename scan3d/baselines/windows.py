"""What the detectors that slide a window share: the pyramid, and merging the hits."""

from collections.abc import Iterator

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.photo.crop import SMALLEST_FACE

SMALLEST_SHARE = 1 / 16  # of the picture's shorter side, which bounds the time for a large one
LONGEST = 200  # windows along its longer side, at most
BORDER = 0.15  # of its shorter side, added all round, so that a close-up has a whole window
SAME_PLACE = 0.2  # sides between the centres of two hits on one face,
SAME_SIZE = 0.4  # and the log ratio of their sides


def pyramid(pixels: Array, window: int, step: float) -> Iterator[tuple[Array, Array]]:
    """Ever smaller grey pictures, each with the 3x3 from a window's (left, top, 1) to its box."""
    shorter, longer = sorted(pixels.shape[:2])
    border = int(BORDER * shorter)
    grey = np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), border, mode="edge")
    side = max(SMALLEST_FACE, SMALLEST_SHARE * shorter, longer / LONGEST)
    while side <= min(grey.shape):
        size = np.round(np.multiply(grey.shape[::-1], window / side)).astype(int)
        grey_now = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        across, down = np.divide(grey.shape[::-1], size)
        x, y = np.array([across, down]) * window / 2 - 0.5 - border
        yield grey_now, np.array([[across, 0, x], [0, down, y], [0, 0, side]])
        side *= step


def boxes_of(hits: Array, placing: Array) -> Array:
    """The boxes (n, 3) of the windows that a mask marks by their top left corners."""
    rows, columns = np.nonzero(hits)
    return np.c_[columns, rows, np.ones(len(rows))] @ placing.T


def merged(boxes: Array, least_hits: int) -> Array:
    """The mean of each crowd of hits (n, 3). It takes the place of all smaller ones within it."""
    from scipy.spatial import KDTree

    x, y, sides = boxes.T
    logs = np.log(sides)
    near = KDTree(boxes[:, :2]).query_ball_point(boxes[:, :2], SAME_PLACE * sides)
    crowds = [np.array(own)[np.abs(logs[own] - log) < SAME_SIZE] for own, log in zip(near, logs)]
    counts = np.array([len(crowd) for crowd in crowds], int)
    faces = []
    while counts.max(initial=0) >= least_hits:
        best = counts.argmax()
        face = boxes[crowds[best]].mean(0)
        faces.append(face)
        is_within = np.hypot(x - face[0], y - face[1]) < face[2] / 2
        counts[best] = counts[is_within & (logs < np.log(face[2]) + SAME_SIZE)] = 0
    return np.reshape(faces, (-1, 3))
