"""Face networks that a user names: ONNX files, a Hugging Face name, or a folder with dlib's."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, about, require
from scan3d.core.photo import Portrait
from scan3d.core.pose import unit
from scan3d.evaluation.network_trial import Trial, fisher
from scan3d.model.network_files import NetworkFile, network_files

PLACED = ("pu_r", "pu_l", "prn", "ch_r", "ch_l")
# Where those landmarks lie, as x + iy, in the crops that each family of networks was trained on.
ARCFACE_CROP = np.array([38.3 + 51.7j, 73.5 + 51.5j, 56 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j])
DLIB_CROP = np.array([49 + 48j, 99 + 48j, 74 + 78j, 53 + 102j, 95 + 102j])
ARCFACE_SIDE = 112
DLIB_SIDE = 150
# Strangers' usual cosine and spread in each family. A trial can only raise them.
ARCFACE_STRANGERS = (0.1, 0.11)
DLIB_STRANGERS = (0.84, 0.15)
# dlib's published weights need no trial: their strangers' scores on real faces are known.
PUBLISHED_DLIB = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
# What to subtract from a pixel, and then divide by, for inputs of -1 to 1, 0 to 255 and 0 to 1.
# The commonest comes first.
SCALINGS = ((127.5, 127.5), (0.0, 1.0), (0.0, 255.0))
SHORTEST_EMBEDDING = 16  # numbers; recognisers give 128 or more, and age or pose networks a few
LEAST_SEPARATION = 2.0  # standard deviations; networks that see only colour reach about 1
CLEARLY_BETTER = 1.25  # times the separation, for a rarer scaling to be chosen over a commoner one

_running = threading.Lock()  # a network keeps its input between two calls


@dataclass(frozen=True, eq=False)
class Embedder:
    run: Callable[[Array], Array]  # from an RGB crop
    side: int
    template: Array
    stranger: float  # the usual cosine between two people
    spread: float
    digest: str  # SHA-256 of the network's file

    def embed(self, portrait: Portrait) -> Array:
        return self.embed_picture(portrait.pixels, portrait.landmarks)

    def embed_picture(self, pixels: Array, landmarks: dict[str, Array]) -> Array:
        vector = np.ravel(self.run(self._crop(pixels, landmarks))).astype(float)
        if not np.isfinite(vector).all():
            raise Scan3dError("the face network gives numbers that are not finite")
        return unit(vector)

    def standardised(self, cosines: Array) -> Array:
        """Standard deviations above a stranger's cosine, after Fisher's transform."""
        return (fisher(cosines) - fisher(self.stranger)) / self.spread

    def _crop(self, pixels: Array, landmarks: dict[str, Array]) -> Array:
        seen = np.array([landmarks[name] for name in PLACED]) @ (1, 1j)
        seen_centred = seen - seen.mean()
        wanted = self.template - self.template.mean()
        # A turned face is narrower but no shorter, so only heights set the scale.
        upright = np.exp(-1j * np.angle(seen[3:].mean() - seen[:2].mean())) * 1j
        factor = upright * wanted.imag.std() / (seen_centred * upright).imag.std()
        shift = self.template.mean() - factor * seen.mean()
        matrix = np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
        pixels = cv2.GaussianBlur(pixels, (0, 0), max(0.35 / abs(factor), 0.2))
        size = self.side, self.side
        return cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)


class Tried(NamedTuple):
    separation: float
    embedder: Embedder
    trial: Trial


def load_embedder(name: str) -> Embedder:
    """The network that the name stands for now. Each content is loaded and tried only once."""
    with about(name):
        return _recogniser(network_files(name))


@lru_cache(maxsize=4)
def _recogniser(files: tuple[NetworkFile, ...]) -> Embedder:
    """Of these networks, the one that tells people apart best, with its strangers' scores."""
    if files[0].is_dlib and files[0].digest == PUBLISHED_DLIB:
        return _dlib(files[0])
    best = None
    refusals = []
    for file in files:
        try:
            tried = _best_scaling(file)
        except Scan3dError as refusal:
            refusals.append(f"{file.path.name}: {refusal}" if len(files) > 1 else str(refusal))
            continue
        if best is None or tried.separation > best.separation:
            best = tried
    if best is None:
        raise Scan3dError(f"{'; '.join(refusals)}; give a network that recognises faces")
    stranger, spread = best.trial.strangers()
    usual = best.embedder
    return replace(usual, stranger=max(stranger, usual.stranger), spread=max(spread, usual.spread))


def _best_scaling(file: NetworkFile) -> Tried:
    """The network, fed in the way that tells people apart best, or an error if no way does."""
    results = []
    failures = []
    for embedder in [_dlib(file)] if file.is_dlib else _onnx(file):
        try:
            trial = Trial(embedder.embed_picture)
        except Scan3dError as failure:  # a wrong scaling can overflow
            failures.append(failure)
            continue
        results.append(Tried(trial.separation(), embedder, trial))
    if not results:
        raise failures[0]
    best = results[0]
    for tried in results[1:]:
        if tried.separation > CLEARLY_BETTER * best.separation:
            best = tried
    if best.separation < LEAST_SEPARATION:
        raise Scan3dError(
            "the network does not tell drawn faces of different people apart (one person scores "
            f"{best.separation:.1f} standard deviations above strangers, "
            f"and {LEAST_SEPARATION:.0f} are needed)"
        )
    return best


def _dlib(file: NetworkFile) -> Embedder:
    dlib = require("dlib", "dlib")
    try:
        network = dlib.face_recognition_model_v1(str(file.path))
    except RuntimeError as error:
        raise Scan3dError("dlib cannot read the weights") from error
    run = network.compute_face_descriptor
    return Embedder(run, DLIB_SIDE, DLIB_CROP, *DLIB_STRANGERS, file.digest)


def _onnx(file: NetworkFile) -> list[Embedder]:
    """The network under each scaling of its input."""
    try:
        network = cv2.dnn.readNetFromONNX(np.fromfile(file.path, np.uint8))
    except (cv2.error, OSError) as error:
        raise Scan3dError("not an ONNX network that OpenCV can read") from error
    runs = [partial(_forward, network, *scaling) for scaling in SCALINGS]
    output = runs[0](np.zeros((ARCFACE_SIDE, ARCFACE_SIDE, 3), np.uint8))
    if output.squeeze().ndim > 1 or output.size < SHORTEST_EMBEDDING:
        shape = "x".join(map(str, output.shape))
        raise Scan3dError(f"the network gives {shape} numbers, which is no embedding of a face")
    return [
        Embedder(run, ARCFACE_SIDE, ARCFACE_CROP, *ARCFACE_STRANGERS, file.digest) for run in runs
    ]


def _forward(network: Any, offset: float, divisor: float, crop: Array) -> Array:
    pixels = crop.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    try:
        with _running:
            network.setInput((pixels - offset) / divisor)
            return np.array(network.forward())
    except cv2.error as error:
        raise Scan3dError("not an ONNX network that takes a 112x112 RGB face") from error
