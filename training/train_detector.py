"""Train the network that votes for a face's pose from one patch, on simulated scans alone.

    python training/train_detector.py [--out FILE] [--scans N] [--epochs N]

Outputs and targets are (n, 13). Column 0 is a confidence logit in the outputs, and 1 or 0 for a
patch on or off a face in the targets. The rest is the pose: the patch's place (3) and axes (9).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from detector_examples import examples
from training_run import run_training

if TYPE_CHECKING:  # see training_run for why JAX is imported late
    import jax

SCANS = 7000
EPOCHS = 14
WIDTHS = (384, 256, 192, 13)

# Pose errors, in the units of the outputs.
GOOD_VOTE = 0.45  # up to which a vote should be confident
CONFIDENCE_WIDTH = 1.5 * GOOD_VOTE  # at which the wanted confidence has fallen to 1 / e
QUADRATIC_BELOW = 0.05  # rounds the loss off, so that its gradient fades near the answer


def loss(outputs: jax.Array, targets: jax.Array) -> jax.Array:
    """A robust loss (n,) on the pose, and a cross-entropy that learns which votes are good.

        L = on_face * rho(e) + cross_entropy(sigmoid(logit), q)

        e      = |pose - true pose|
        rho(e) = (log(1 + e) - a log(1 + e / a)) / (1 - a)      a = QUADRATIC_BELOW
        q      = on_face * exp(-(e / CONFIDENCE_WIDTH)^2)

    rho'(e) = e / ((e + a) (1 + e)), so rho is quadratic near 0 and logarithmic far off: a patch
    that cannot be placed has little influence. q is a label, and no gradient flows through it.
    As the poses improve, q leaves 0 and the cross-entropy grows, so L shows progress less well
    than the share of good votes does.
    """
    import jax
    import jax.numpy as jnp
    import optax

    on_face = targets[:, 0]
    errors = pose_errors(outputs, targets)
    rounding = QUADRATIC_BELOW * jnp.log1p(errors / QUADRATIC_BELOW)
    pose_loss = (jnp.log1p(errors) - rounding) / (1 - QUADRATIC_BELOW)

    quality = on_face * jnp.exp(-((errors / CONFIDENCE_WIDTH) ** 2))
    labels = jax.lax.stop_gradient(quality)
    confidence_loss = optax.sigmoid_binary_cross_entropy(outputs[:, 0], labels)
    return on_face * pose_loss + confidence_loss


def pose_errors(outputs: jax.Array, targets: jax.Array) -> jax.Array:
    """The distances (n,) from the true poses. A plain norm would have no gradient at zero."""
    import optax

    return optax.safe_norm(outputs[:, 1:] - targets[:, 1:], min_norm=0.0, axis=1)


def good_vote_share(outputs: jax.Array, targets: jax.Array) -> jax.Array:
    """The share of the patches on faces whose pose is within `GOOD_VOTE`."""
    on_face = targets[:, 0]
    is_good = pose_errors(outputs, targets) < GOOD_VOTE
    return (is_good * on_face).sum() / on_face.sum()


if __name__ == "__main__":
    run_training(
        "detector",
        examples,
        scans=SCANS,
        widths=WIDTHS,
        epochs=EPOCHS,
        loss=loss,
        metrics={"good votes": good_vote_share},
    )
