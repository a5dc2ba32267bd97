"""Face networks that a user names: an ONNX file, a Hugging Face name, or a folder with dlib's."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, require
from scan3d.core.photo import Portrait
from scan3d.core.pose import unit

DLIB_WEIGHTS = "dlib_face_recognition_resnet_model_v1.dat"
PLACED = ("pu_r", "pu_l", "prn", "ch_r", "ch_l")
# Where those landmarks lie, as x + iy, in the crops that each family of networks was trained on.
ARCFACE_CROP = np.array([38.3 + 51.7j, 73.5 + 51.5j, 56 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j])
DLIB_CROP = np.array([49 + 48j, 99 + 48j, 74 + 78j, 53 + 102j, 95 + 102j])


@dataclass(frozen=True, eq=False)
class Embedder:
    run: Callable[[Array], Array]  # from an RGB crop
    side: int
    template: Array
    stranger: float  # the usual cosine between two people
    spread: float

    def embed(self, portrait: Portrait) -> Array:
        seen = np.array([portrait.landmarks[name] for name in PLACED]) @ (1, 1j)
        seen_centred, wanted = seen - seen.mean(), self.template - self.template.mean()
        # A turned face is narrower but no shorter, so only heights set the scale.
        upright = np.exp(-1j * np.angle(seen[3:].mean() - seen[:2].mean())) * 1j
        factor = upright * wanted.imag.std() / (seen_centred * upright).imag.std()
        shift = self.template.mean() - factor * seen.mean()
        matrix = np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
        pixels = cv2.GaussianBlur(portrait.pixels, (0, 0), max(0.35 / abs(factor), 0.2))
        crop = cv2.warpAffine(
            pixels, matrix, (self.side, self.side), borderMode=cv2.BORDER_REPLICATE
        )
        return unit(np.ravel(self.run(crop)).astype(float))

    def standardised(self, cosines: Array) -> Array:
        """Standard deviations above a stranger's cosine, after Fisher's transform."""
        return (np.arctanh(cosines.clip(-0.999, 0.999)) - np.arctanh(self.stranger)) / self.spread


@cache
def load_embedder(name: str) -> Embedder:
    path = Path(name)
    if path.is_dir():
        weights = next(path.rglob(DLIB_WEIGHTS), None)
        if weights is None:
            raise Scan3dError(f"{name}: the folder does not hold {DLIB_WEIGHTS}; put it there")
        network = require("dlib", "dlib").face_recognition_model_v1(str(weights))
        return Embedder(network.compute_face_descriptor, 150, DLIB_CROP, 0.84, 0.15)
    if not path.is_file():
        if path.suffix == ".onnx" or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
            raise Scan3dError(
                f"{name}: no such network; give an ONNX file, dlib's folder, or a Hugging Face name"
            )
        path = _download(name)
    return _onnx(path)


def _download(name: str) -> Path:
    hub = require("huggingface_hub", "hub")
    try:
        folder = Path(hub.snapshot_download(name, allow_patterns="*.onnx"))
        return min(folder.rglob("*.onnx"), key=lambda path: (len(path.name), path.name))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise Scan3dError(
            f"{name}: no ONNX network could be fetched ({cause}); check the name and the connection"
        ) from error


def _onnx(path: Path) -> Embedder:
    def run(crop: Array) -> Array:
        pixels = crop.transpose(2, 0, 1)[None].astype(np.float32)
        network.setInput(pixels if scales_itself else pixels / 127.5 - 1)
        return network.forward()

    try:
        network = cv2.dnn.readNetFromONNX(data := np.fromfile(path, np.uint8))
        scales_itself = (
            b"_minusscalar0" in data[:1_000_000].tobytes()
        )  # as MXNet's exports, such as SFace, do
        run(np.zeros((112, 112, 3), np.uint8))
    except cv2.error as error:
        raise Scan3dError(
            f"{path}: not an ONNX network that takes a 112x112 RGB face; give one that does"
        ) from error
    return Embedder(run, 112, ARCFACE_CROP, 0.1, 0.11)
