"""Arrays as the JSON and the pictures that a gallery holds."""

import json

import cv2
import numpy as np

from scan3d.core.arrays import Array


def as_json(details: object) -> str:
    return json.dumps(details, default=lambda array: array.tolist())


def named_points(lists: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(point) for name, point in lists.items()}


def encode_picture(image: Array, suffix: str = ".png") -> bytes:
    """One channel, or three in RGB order; of 8 or 16 bits."""
    return cv2.imencode(suffix, _other_order(image))[1].tobytes()


def decode_picture(data: bytes) -> Array:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("a stored picture cannot be decoded")
    return _other_order(image)


def _other_order(image: Array) -> Array:
    """Between RGB and OpenCV's BGR."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
