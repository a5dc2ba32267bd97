"""Ways to spoil a photo that make two people's look alike. Each takes pixels and landmarks."""

from collections.abc import Callable

import cv2
import numpy as np

from scan3d.core.arrays import Array

Landmarks = dict[str, Array]

# Lengths are in times the distance from between the eyes to the mouth, which no turn changes.
BLUR = 0.06
LENS_RADII = (0.42, 0.32)
LENS_COLOUR = (14, 14, 18)
MASK_COLOUR = (150, 190, 220)
MASK_HALF_WIDTH = 1.0
MASK_TOP = 0.3  # below the eyes
MASK_LENGTH = 1.45
GLARE_WIDTH = 0.45
GLARE_LEVEL = 330  # grey levels at its middle, so that it saturates on any skin
LAMP_WIDTH = 0.5  # over which the light falls off across the face
LAMP_RANGE = (0.3, 1.25)  # factors on the two sides


def blurred(pixels: Array, landmarks: Landmarks) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), BLUR * _unit_length(landmarks))


def with_dark_glasses(pixels: Array, landmarks: Landmarks) -> Array:
    pixels = pixels.copy()
    length = _unit_length(landmarks)
    radii = _whole(length * np.array(LENS_RADII))
    pupils = _whole(landmarks["pu_r"]), _whole(landmarks["pu_l"])
    for pupil in pupils:
        cv2.ellipse(pixels, pupil, radii, 0, 0, 360, LENS_COLOUR, cv2.FILLED)
    return cv2.line(pixels, *pupils, LENS_COLOUR, max(radii[1] // 4, 1))


def with_mask(pixels: Array, landmarks: Landmarks) -> Array:
    outline = np.array([(0, 0), (1, 0.2), (0.9, 0.7), (0.4, 1), (-0.4, 1), (-0.9, 0.7), (-1, 0.2)])
    places = outline * (MASK_HALF_WIDTH, MASK_LENGTH) + (0, MASK_TOP)
    corners = _between_eyes(landmarks) + places * _unit_length(landmarks)
    return cv2.fillConvexPoly(pixels.copy(), corners.astype(np.int32), MASK_COLOUR)


def with_glare(pixels: Array, landmarks: Landmarks) -> Array:
    squares = (_offsets(pixels, landmarks) ** 2).sum(2, keepdims=True)
    glare = GLARE_LEVEL * np.exp(-squares / (2 * GLARE_WIDTH**2))
    return (pixels + glare).clip(0, 255).astype(np.uint8)


def under_one_lamp(pixels: Array, landmarks: Landmarks) -> Array:
    across = np.tanh(_offsets(pixels, landmarks)[..., :1] / LAMP_WIDTH)
    return (pixels * np.interp(across, (-1, 1), LAMP_RANGE)).clip(0, 255).astype(np.uint8)


SPOILINGS: dict[str, Callable[[Array, Landmarks], Array]] = {
    "blur": blurred,
    "dark glasses": with_dark_glasses,
    "mask": with_mask,
    "glare": with_glare,
    "one lamp": under_one_lamp,
}


def _between_eyes(landmarks: Landmarks) -> Array:
    return (landmarks["pu_r"] + landmarks["pu_l"]) / 2


def _unit_length(landmarks: Landmarks) -> float:
    return float(np.linalg.norm(landmarks["sto"] - _between_eyes(landmarks)))


def _offsets(pixels: Array, landmarks: Landmarks) -> Array:
    """Of each pixel (h, w, 2), from between the eyes."""
    rows, columns = np.indices(pixels.shape[:2])
    return (np.dstack([columns, rows]) - _between_eyes(landmarks)) / _unit_length(landmarks)


def _whole(values: Array) -> list[int]:
    return values.round().astype(int).tolist()
