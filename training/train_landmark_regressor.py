"""Train the network that steps towards a landmark from nearby, on simulated scans alone.

    python training/train_landmark_regressor.py [--out FILE] [--scans N] [--epochs N]

Targets (n, 2) are the true steps in x and y, in units of `STEP_UNIT`. Outputs (n, 4) are the
predicted steps, then the logarithm of the expected error of each.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from landmark_examples import examples
from training_run import run_training

from scan3d.scan.landmark_regressor import STEP_UNIT

if TYPE_CHECKING:  # see training_run for why JAX is imported late
    import jax

SCANS = 7000
EPOCHS = 10
WIDTHS = (384, 256, 128, 4)

QUADRATIC_BELOW = 0.03  # in step units; rounds the loss off, so its gradient fades near the answer
SCALE_WEIGHT = 0.15  # the expected error matters less than the step, and shares its layers
OUTLIER_RATIO = 4.0  # an error of more than this many times the expected has no further influence


def loss(outputs: jax.Array, targets: jax.Array) -> jax.Array:
    """A smooth absolute error (n,) of the step, and a Laplace likelihood that learns its scale.

        L = sum over x and y of  rho(e) + SCALE_WEIGHT * (s + h(e / exp(s)))

        e      = |step - true step|, and s is the output for log(scale)
        rho(e) = e - a log(1 + e / a)                           a = QUADRATIC_BELOW
        h(r)   = r up to c, and c + c log(r / c) beyond         c = OUTLIER_RATIO

    rho is the "fair" loss. s + r is the negative log-likelihood of a Laplace distribution, which
    is least where exp(s) is the mean of e; h bounds its gradient. In that term e is a label, and
    no gradient flows through it.
    """
    import jax
    import jax.numpy as jnp

    errors = jnp.abs(outputs[:, :2] - targets)
    step_loss = errors - QUADRATIC_BELOW * jnp.log1p(errors / QUADRATIC_BELOW)

    log_scales = outputs[:, 2:]
    ratios = jax.lax.stop_gradient(errors) * jnp.exp(-log_scales)
    tail = OUTLIER_RATIO * jnp.log(jnp.maximum(ratios / OUTLIER_RATIO, 1))
    scale_loss = log_scales + jnp.minimum(ratios, OUTLIER_RATIO) + tail
    return (step_loss + SCALE_WEIGHT * scale_loss).sum(axis=1)


def mean_error(outputs: jax.Array, targets: jax.Array) -> jax.Array:
    """The mean distance in mm from the landmark after one step."""
    import jax.numpy as jnp

    return STEP_UNIT * jnp.linalg.norm(outputs[:, :2] - targets, axis=1).mean()


if __name__ == "__main__":
    run_training(
        "landmark_regressor",
        examples,
        scans=SCANS,
        widths=WIDTHS,
        epochs=EPOCHS,
        loss=loss,
        metrics={"error in mm": mean_error},
    )
