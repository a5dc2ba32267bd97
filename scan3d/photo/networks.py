"""MediaPipe's face detector and face mesh, run on a turned square of a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.networks import run_mediapipe

# The networks' inputs, in pixels.
DETECTOR_SIDE = 128
MESH_SIDE = 192

DETECTOR_GRIDS = ((16, 2), (8, 6))  # of its two outputs: cells along a side, and boxes a cell
LEAST_LOGIT = -30  # keeps the sigmoid of a suppressed box from overflowing
LEVEL_BIAS = 0.3  # octaves: the next level is taken a little early, as blur harms less than aliases

# Of a detection's points. In a pair, the subject's right comes first.
EYES = slice(0, 2)
NOSE = 2
MOUTH = 3
EARS = slice(4, 6)


def _anchor_centres() -> Array:
    """The pixel (896, 2) from which each of the detector's boxes is measured."""
    centres = []
    for cells, boxes_a_cell in DETECTOR_GRIDS:
        rows, columns = np.indices((cells, cells))
        corners = np.c_[columns.ravel(), rows.ravel()].repeat(boxes_a_cell, axis=0)
        centres.append((corners + 0.5) * DETECTOR_SIDE / cells)
    return np.vstack(centres)


ANCHOR_CENTRES = _anchor_centres()


class Square(NamedTuple):
    """A region of a picture: its centre and side in pixels, and its tilt."""

    x: float
    y: float
    side: float
    angle: float = 0.0  # radians, clockwise in the picture

    def scaled(self, factor: float) -> "Square":
        return self._replace(side=self.side * factor)

    def distance_to(self, other: "Square") -> float:
        """The pixels between the two centres."""
        return float(np.hypot(self.x - other.x, self.y - other.y))

    def placing(self, pixels: int) -> Array:
        """2x3, from the pixels of a crop of this square, `pixels` wide, to the picture's."""
        cos, sin = np.array([np.cos(self.angle), np.sin(self.angle)]) * self.side / pixels
        linear = np.array([[cos, -sin], [sin, cos]])
        corner = (self.x, self.y) - linear.sum(1) * (pixels - 1) / 2
        return np.c_[linear, corner]


class Detection(NamedTuple):
    confidence: float  # a logit
    square: Square
    points: Array  # (6, 2) right eye, left eye, nose, mouth, right ear, left ear


class Pyramid:
    """A picture at halved sizes, so that a small crop of a large square does not alias."""

    def __init__(self, pixels: Array) -> None:
        self.size = pixels.shape[0], pixels.shape[1]
        self.levels = [pixels]
        while min(self.levels[-1].shape[:2]) >= DETECTOR_SIDE:
            self.levels.append(cv2.pyrDown(self.levels[-1]))

    def crop(self, square: Square, pixels: int, *, border: int = cv2.BORDER_CONSTANT) -> Array:
        """The square, turned upright and resampled to (pixels, pixels)."""
        level = self._level(square.side / pixels)
        placing = square.placing(pixels) / 2**level
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self.levels[level], placing, (pixels, pixels), flags=flags, borderMode=border
        )

    def at(self, places: Array, spacing: float) -> Array:
        """The colours at a grid of places (h, w, 2), which are about `spacing` pixels apart."""
        level = self._level(spacing)
        places = np.nan_to_num(places / 2**level, nan=-1).astype(np.float32)
        return cv2.remap(self.levels[level], places, None, cv2.INTER_CUBIC)

    def _level(self, spacing: float) -> int:
        return int(np.clip(np.log2(spacing) + LEVEL_BIAS, 0, len(self.levels) - 1))


def detect(picture: Pyramid, square: Square, threshold: float) -> list[Detection]:
    """The faces in a square whose logit is above `threshold`, surest first."""
    crop = picture.crop(square, DETECTOR_SIDE) / np.float32(255 / 2) - 1
    outputs = ("regressors", "classificators")
    boxes, logits = run_mediapipe("face_detection_short_range", crop, outputs)

    kept = np.flatnonzero(logits.ravel() > threshold)
    logits = logits.ravel()[kept]
    boxes = boxes.reshape(-1, 8, 2)[kept].astype(float)  # the centre, the size, and 6 points
    places = _in_picture(boxes + ANCHOR_CENTRES[kept, None], square, DETECTOR_SIDE)
    sides = np.abs(boxes[:, 1, 0] * square.side / DETECTOR_SIDE)

    # Weighted non-maximum suppression: the boxes around the surest one are averaged into one face.
    detections = []
    while np.isfinite(logits).any():
        best = logits.argmax()
        overlaps = np.linalg.norm(places[:, 0] - places[best, 0], axis=1) <= sides[best] / 2
        weights = overlaps / (1 + np.exp(-logits.clip(LEAST_LOGIT)))
        (x, y), _, *points = np.average(places, 0, weights)
        face = Square(x, y, sides[best], square.angle)
        detections.append(Detection(float(logits[best]), face, np.array(points)))
        logits[overlaps] = -np.inf
    return detections


def face_mesh(picture: Pyramid, square: Square) -> tuple[Array, float]:
    """The 468 points (468, 2) of the face that fills a square, and the logit that there is one."""
    crop = picture.crop(square, MESH_SIDE, border=cv2.BORDER_REPLICATE) / np.float32(255)
    points, presence = run_mediapipe("face_landmark", crop, ("conv2d_21", "conv2d_31"))
    in_crop = points.reshape(-1, 3)[:, :2]
    return _in_picture(in_crop, square, MESH_SIDE), presence.item()


def _in_picture(points: Array, square: Square, pixels: int) -> Array:
    """A network's points (..., 2) in the picture. It measures from a pixel's corner, not centre."""
    placing = square.placing(pixels)
    return (points - 0.5) @ placing[:, :2].T + placing[:, 2]
