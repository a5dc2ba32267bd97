"""2D face networks that a user names: ONNX files in ArcFace's style, or dlib's."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, require
from scan3d.core.photo import Portrait
from scan3d.core.pose import unit
from scan3d.model.network_files import NetworkFile

Family = Literal["arcface", "dlib"]

PLACED = ("pu_r", "pu_l", "prn", "ch_r", "ch_l")
# Where those landmarks lie, as x + iy, in the crops that each family of networks was trained on.
CROP_LANDMARKS = {
    "arcface": np.array([38.3 + 51.7j, 73.5 + 51.5j, 56 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j]),
    "dlib": np.array([49 + 48j, 99 + 48j, 74 + 78j, 53 + 102j, 95 + 102j]),
}
CROP_SIDES = {"arcface": 112, "dlib": 150}
ANTI_ALIAS = 0.35  # of a crop's pixel: the blur before a larger picture is shrunk
LEAST_BLUR = 0.2  # pixels; OpenCV takes no width of 0
# What to subtract from a pixel, and then divide by, for inputs of -1 to 1, 0 to 255 and 0 to 1.
# The commonest comes first.
SCALINGS = ((127.5, 127.5), (0.0, 1.0), (0.0, 255.0))
SHORTEST_EMBEDDING = 16  # numbers; recognisers give 128 or more, and age or pose networks a few
MOST_COSINE = 0.999  # keeps Fisher's transform finite

_running = threading.Lock()  # an OpenCV network keeps its input between two calls


@dataclass(frozen=True)
class Embedder:
    """A network that turns a face into a unit vector. Equal ones give equal vectors."""

    digest: str  # SHA-256 of the network's file
    family: Family
    scaling: tuple[float, float] | None
    run: Callable[[Array], Array] = field(compare=False)  # from an RGB crop
    # The mean and spread of drawn strangers' scores, if it was tried on some.
    tried_strangers: tuple[float, float] | None = field(default=None, compare=False)

    def embed(self, portrait: Portrait) -> Array:
        return self.embed_picture(portrait.pixels, portrait.landmarks)

    def embed_picture(self, pixels: Array, landmarks: dict[str, Array]) -> Array:
        vector = np.ravel(self.run(self._crop(pixels, landmarks))).astype(float)
        if not np.isfinite(vector).all():
            raise Scan3dError("the face network gives numbers that are not finite")
        return unit(vector)

    def _crop(self, pixels: Array, landmarks: dict[str, Array]) -> Array:
        """The picture under the similarity z -> factor · z + shift that places its landmarks."""
        seen = np.array([landmarks[name] for name in PLACED]) @ (1, 1j)
        wanted = CROP_LANDMARKS[self.family]
        eyes_to_mouth = seen[3:].mean() - seen[:2].mean()
        upright = np.exp(-1j * np.angle(eyes_to_mouth)) * 1j
        # A turned face is narrower but no shorter, so only heights set the scale.
        factor = upright * wanted.imag.std() / (seen * upright).imag.std()
        shift = wanted.mean() - factor * seen.mean()
        matrix = np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
        blurred = cv2.GaussianBlur(pixels, (0, 0), max(ANTI_ALIAS / abs(factor), LEAST_BLUR))
        side = CROP_SIDES[self.family]
        return cv2.warpAffine(blurred, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)


def fisher(cosines: Array | float) -> Array:
    """Fisher's transform, after which cosines spread about normally."""
    return np.arctanh(np.clip(cosines, -MOST_COSINE, MOST_COSINE))


def read_embedders(file: NetworkFile) -> list[Embedder]:
    """The file's network, under each scaling that its input may need."""
    return [_dlib(file)] if file.is_dlib else _onnx(file)


def _dlib(file: NetworkFile) -> Embedder:
    dlib = require("dlib", "dlib")
    try:
        network = dlib.face_recognition_model_v1(str(file.path))
    except RuntimeError as error:
        raise Scan3dError("dlib cannot read the weights") from error
    return Embedder(file.digest, "dlib", None, network.compute_face_descriptor)


def _onnx(file: NetworkFile) -> list[Embedder]:
    try:
        network = cv2.dnn.readNetFromONNX(np.fromfile(file.path, np.uint8))
    except (cv2.error, OSError) as error:
        raise Scan3dError("not an ONNX network that OpenCV can read") from error
    side = CROP_SIDES["arcface"]
    output = _forward(network, SCALINGS[0], np.zeros((side, side, 3), np.uint8))
    if output.squeeze().ndim > 1 or output.size < SHORTEST_EMBEDDING:
        shape = "x".join(map(str, output.shape))
        raise Scan3dError(f"the network gives {shape} numbers, which is no embedding of a face")
    return [
        Embedder(file.digest, "arcface", scaling, partial(_forward, network, scaling))
        for scaling in SCALINGS
    ]


def _forward(network: Any, scaling: tuple[float, float], crop: Array) -> Array:
    offset, divisor = scaling
    pixels = crop.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    try:
        with _running:
            network.setInput((pixels - offset) / divisor)
            return np.array(network.forward())
    except cv2.error as error:
        raise Scan3dError("not an ONNX network that takes a 112x112 RGB face") from error
