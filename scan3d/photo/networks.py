"""MediaPipe's face detector and face mesh, run on a turned square of a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.networks import run_mediapipe

DETECTOR_SIDE, MESH_SIDE = 128, 192
CELL_CENTRES = np.vstack(
    [
        (np.indices((cells, cells))[::-1].reshape(2, -1).T.repeat(each, axis=0) + 0.5)
        * DETECTOR_SIDE
        / cells
        for cells, each in ((16, 2), (8, 6))
    ]
)


class Square(NamedTuple):
    x: float
    y: float
    side: float
    angle: float = 0.0  # radians, clockwise in the picture

    def placing(self, pixels: int) -> Array:
        """2x3, from the pixels of a crop of this square to the picture's."""
        c, s = np.array([np.cos(self.angle), np.sin(self.angle)]) * self.side / pixels
        turn = np.array([[c, -s], [s, c]])
        return np.c_[turn, (self.x, self.y) - turn.sum(1) * (pixels - 1) / 2]


class Detection(NamedTuple):
    confidence: float  # a logit
    square: Square
    points: Array  # (6, 2) right eye, left eye, nose, mouth, right ear, left ear


class Pyramid:
    """A picture at halved sizes, so that a small crop of a large square does not alias."""

    def __init__(self, pixels: Array) -> None:
        self.levels = [pixels]
        while min(self.levels[-1].shape[:2]) >= DETECTOR_SIDE:
            self.levels.append(cv2.pyrDown(self.levels[-1]))

    def crop(self, square: Square, pixels: int, *, border: int = cv2.BORDER_CONSTANT) -> Array:
        level = int(np.clip(np.log2(square.side / pixels) + 0.3, 0, len(self.levels) - 1))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        placing = square.placing(pixels) / 2**level
        return cv2.warpAffine(
            self.levels[level], placing, (pixels, pixels), flags=flags, borderMode=border
        )


def detect(picture: Pyramid, square: Square, least: float) -> list[Detection]:
    """The faces in a square whose confidence is at least `least`, surest first."""
    crop = picture.crop(square, DETECTOR_SIDE) / np.float32(127.5) - 1
    boxes, logits = run_mediapipe(
        "face_detection_short_range", crop, ("regressors", "classificators")
    )
    sure = np.flatnonzero(logits.ravel() > least)
    boxes, logits = boxes.reshape(-1, 8, 2)[sure].astype(float), logits.ravel()[sure]
    placing, found = square.placing(DETECTOR_SIDE), []
    places = (boxes + CELL_CENTRES[sure, None] - 0.5) @ placing[:, :2].T + placing[:, 2]
    sides = boxes[:, 1, 0] * square.side / DETECTOR_SIDE
    while np.isfinite(logits).any():
        best = logits.argmax()
        same = np.linalg.norm(places[:, 0] - places[best, 0], axis=1) <= abs(sides[best]) / 2
        centre, _, *points = np.average(places, 0, same / (1 + np.exp(-logits.clip(-30))))
        found.append(
            Detection(
                float(logits[best]),
                Square(centre[0], centre[1], abs(sides[best]), square.angle),
                np.array(points),
            )
        )
        logits[same] = -np.inf
    return found


def face_mesh(picture: Pyramid, square: Square) -> tuple[Array, float]:
    """The 468 points (468, 2) of the face that fills a square, and the logit that there is one."""
    crop = picture.crop(square, MESH_SIDE, border=cv2.BORDER_REPLICATE) / np.float32(255)
    points, presence = run_mediapipe("face_landmark", crop, ("conv2d_21", "conv2d_31"))
    placing = square.placing(MESH_SIDE)
    return (points.reshape(-1, 3)[:, :2] - 0.5) @ placing[:, :2].T + placing[:, 2], presence.item()
