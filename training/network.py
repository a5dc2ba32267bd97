"""A multilayer perceptron in JAX: its forward pass, its training with AdamW, and its file."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from scan3d.core.arrays import Array

BATCH_SIZE = 512
LEARNING_RATE = 2e-3
WARM_UP_SLOPE = 30  # the rate peaks after about a thirtieth of the steps
WEIGHT_DECAY = 0.05
MOMENTUM = 0.9  # Adam's beta 1: the gradient is averaged over about 10 steps
SQUARE_MOMENTUM = 0.99  # Adam's beta 2: its square over about 100
MEAN_STRIDE = 50  # every 50th example is enough to centre the features

Layers = list[tuple[jax.Array, jax.Array]]  # each layer's weights (in, out) and bias (out,)
Loss = Callable[[jax.Array, jax.Array], jax.Array]  # outputs, targets -> a loss (n,) per example
Metric = Callable[[jax.Array, jax.Array], jax.Array]  # outputs, targets -> one figure to print


def forward(layers: Layers, features: jax.Array) -> jax.Array:
    """The outputs (n, k) for features (n, d). Hidden layers are ReLU, and the last is linear."""
    *hidden, (last_weights, last_bias) = layers
    for weights, bias in hidden:
        features = jax.nn.relu(features @ weights + bias)
    return features @ last_weights + last_bias


def initial_layers(widths: tuple[int, ...], rng: np.random.Generator) -> Layers:
    """LeCun's initialisation: weights of variance 1 / inputs. `widths` starts with the input's."""
    layers = []
    for inputs, outputs in pairwise(widths):
        weights = rng.normal(0, np.sqrt(1 / inputs), (inputs, outputs))
        layers.append((jnp.asarray(weights, jnp.float32), jnp.zeros(outputs, jnp.float32)))
    return layers


def adamw(total_steps: int) -> optax.GradientTransformation:
    """AdamW (Loshchilov and Hutter 2019), with a linear warm-up and a linear decay to zero."""

    def learning_rate(step: jax.Array) -> jax.Array:
        progress = step / total_steps
        return LEARNING_RATE * jnp.minimum(WARM_UP_SLOPE * progress, 1 - progress)

    return optax.adamw(
        learning_rate, MOMENTUM, SQUARE_MOMENTUM, eps=0, eps_root=1e-12, weight_decay=WEIGHT_DECAY
    )


def train(
    features: Array,
    targets: Array,
    *,
    widths: tuple[int, ...],
    epochs: int,
    loss: Loss,
    metrics: dict[str, Metric],
) -> Layers:
    """Minimise the sum of loss(forward(layers, features), targets) over shuffled batches.

    `features` is (n, d) and `targets` (n, t). The last of `widths` is the number of outputs.
    After each epoch, the mean of the loss and of each of `metrics` is printed.
    """
    batch_count = len(features) // BATCH_SIZE
    if not batch_count:
        raise ValueError(f"{len(features)} examples do not fill one batch of {BATCH_SIZE}")
    rng = np.random.default_rng(0)
    layers = initial_layers((features.shape[1], *widths), rng)
    centre = features[::MEAN_STRIDE].mean(0, dtype=np.float32)
    optimiser = adamw(epochs * batch_count)
    state = optimiser.init(layers)
    step = _compiled_step(optimiser, loss, metrics)

    for epoch in range(epochs):
        shuffled = rng.permutation(len(features))[: batch_count * BATCH_SIZE]
        history = []
        for batch in shuffled.reshape(batch_count, BATCH_SIZE):
            layers, state, figures = step(layers, state, features[batch] - centre, targets[batch])
            history.append(figures)
        means = zip(["loss", *metrics], np.mean(history, axis=0))
        summary = ", ".join(f"{name} {mean:.3f}" for name, mean in means)
        print(f"epoch {epoch}: {summary}", flush=True)

    # The first bias takes over the centring, so that the network works on raw features.
    (weights, bias), *later_layers = layers
    return [(weights, bias - centre @ weights), *later_layers]


def save(path: Path, layers: Layers) -> None:
    """Write what `scan3d.model.networks` reads: weights, bias, weights, ... in half precision."""
    arrays = [np.asarray(array, np.float16) for layer in layers for array in layer]
    with path.open("wb") as file:
        np.savez_compressed(file, *arrays)


def _compiled_step(
    optimiser: optax.GradientTransformation, loss: Loss, metrics: dict[str, Metric]
) -> Callable[..., tuple[Layers, optax.OptState, jax.Array]]:
    """One update on one batch, which also gives the batch's mean loss and its metrics."""

    def objective(
        layers: Layers, features: jax.Array, targets: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        outputs = forward(layers, features)
        losses = loss(outputs, targets)
        figures = [losses.mean(), *(metric(outputs, targets) for metric in metrics.values())]
        return losses.sum(), jnp.stack(figures)

    def step(
        layers: Layers, state: optax.OptState, features: jax.Array, targets: jax.Array
    ) -> tuple[Layers, optax.OptState, jax.Array]:
        gradient, figures = jax.grad(objective, has_aux=True)(layers, features, targets)
        updates, state = optimiser.update(gradient, state, layers)
        return optax.apply_updates(layers, updates), state, figures

    return jax.jit(step)
