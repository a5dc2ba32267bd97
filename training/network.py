"""Train a small fully connected network with AdamW."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from scan3d.core.arrays import Array
from scan3d.model.head import DATA

BATCH = 512
LEARNING_RATE = 2e-3

Loss = Callable[[Array, Array], tuple[Array, float]]  # answers, targets -> slope, a figure to watch


def gather(examples: Callable[[int], tuple[Array, Array]], count: int) -> tuple[Array, Array]:
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        features, targets = zip(*pool.map(examples, range(count), chunksize=50))
    return np.concatenate(features), np.concatenate(targets)


def train(
    name: str, features: Array, targets: Array, widths: tuple[int, ...], epochs: int, loss: Loss
) -> None:
    """Write scan3d/model/data/<name>.npz. The last of `widths` is the number of answers."""
    rng = np.random.default_rng(0)
    layers = []
    for before, after in pairwise((features.shape[1], *widths)):
        weights = rng.normal(0, np.sqrt(1 / before), (before, after))
        layers += [weights.astype(np.float32), np.zeros(after, np.float32)]
    centre = features[::50].mean(0, dtype=np.float32)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    batches = len(features) // BATCH
    for epoch in range(epochs):
        figures = []
        for i, batch in enumerate(
            rng.permutation(len(features))[: batches * BATCH].reshape(-1, BATCH)
        ):
            progress = (epoch + i / batches) / epochs
            rate = LEARNING_RATE * min(30 * progress, 1 - progress)
            slopes, figure = _gradients(layers, features[batch] - centre, targets[batch], loss)
            figures.append(figure)
            for layer, slope, mean, square in zip(layers, slopes, means, squares):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope + 1e-12 - square)
                layer -= rate * (mean / np.sqrt(square) + 0.05 * layer)
        print(f"epoch {epoch}: {np.mean(figures):.3f}", flush=True)
    layers[1] -= centre @ layers[0]
    np.savez_compressed(DATA / f"{name}.npz", *(layer.astype(np.float16) for layer in layers))


def _gradients(
    layers: list[Array], features: Array, targets: Array, loss: Loss
) -> tuple[list[Array], float]:
    values = [features]
    for weights, bias in zip(layers[:-2:2], layers[1:-2:2]):
        values.append(np.maximum(values[-1] @ weights + bias, 0))
    slope, figure = loss(values[-1] @ layers[-2] + layers[-1], targets)
    slopes = []
    for value, weights in zip(values[::-1], layers[-2::-2]):
        slopes += [slope.sum(0), value.T @ slope]
        slope = slope @ weights.T * (value > 0) if value is not features else slope
    return slopes[::-1], figure
