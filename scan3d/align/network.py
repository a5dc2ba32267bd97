"""Run the small networks that `training/` makes from simulated scans."""

from functools import cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA


def run_network(name: str, features: Array) -> Array:
    *hidden, (last_weights, last_bias) = _layers(name)
    for weights, bias in hidden:
        features = np.maximum(features @ weights + bias, 0)
    return features @ last_weights + last_bias


@cache
def _layers(name: str) -> list[tuple[Array, Array]]:
    with np.load(DATA / f"{name}.npz") as file:
        arrays = [file[key].astype(np.float32) for key in file.files]
    return list(zip(arrays[::2], arrays[1::2]))
