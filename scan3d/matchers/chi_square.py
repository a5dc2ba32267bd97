"""A weighted sum of squares, q, as standard deviations below its mean of 1."""

from typing import Any

import numpy as np

from scan3d.core.arrays import Array


def sharpness_of(means: Array) -> float:
    """κ, one over the standard deviation of a q whose terms have means in these proportions."""
    return float(means.sum() / np.sqrt(2 * means @ means))


def deviations_below(q: Any, sharpness: float) -> Any:
    """The cube root of q is nearly normal (Wilson and Hilferty 1931), so

    z = 3κ (1 - ∛q) - 1 / (3κ)
    """
    return 3 * sharpness * (1 - np.cbrt(q)) - 1 / (3 * sharpness)
