"""The networks that ship: two perceptrons for scans, and MediaPipe's for photos."""

import threading
from functools import cache
from typing import Any

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA

_running = threading.Lock()  # an OpenCV network keeps its input between two calls


def run_network(name: str, features: Array) -> Array:
    """A perceptron's outputs (n, k) for features (n, d). Its hidden layers are ReLU."""
    *hidden, (last_weights, last_bias) = _layers(name)
    for weights, bias in hidden:
        features = np.maximum(features @ weights + bias, 0)
    return features @ last_weights + last_bias


def run_mediapipe(name: str, image: Array, outputs: tuple[str, ...]) -> list[Array]:
    """The named outputs of a MediaPipe network, for an image (height, width, 3)."""
    batch = np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32)
    with _running:
        network = _mediapipe(name)
        network.setInput(batch)
        return [np.array(output) for output in network.forward(outputs)]


@cache
def _layers(name: str) -> list[tuple[Array, Array]]:
    with np.load(DATA / f"{name}.npz") as file:
        arrays = [file[key].astype(np.float32) for key in file.files]
    return list(zip(arrays[::2], arrays[1::2]))


@cache
def _mediapipe(name: str) -> Any:
    data = np.fromfile(DATA / "mediapipe" / f"{name}.tflite", np.uint8)
    return cv2.dnn.readNetFromTFLite(data)
