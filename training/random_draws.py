"""Random choices that the examples of both networks are made with."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.simulation.occluders import OCCLUDERS

DEPTH_SCALE = 10000  # of a simulated camera: depth in tenths of a mm
PHASE_RANGE = 7  # radians: a whole turn, rounded up


def random_occluder(chance: float, rng: np.random.Generator) -> str | None:
    """With this chance the name of any occluder, and otherwise none."""
    if rng.random() < chance:
        return rng.choice(list(OCCLUDERS))
    return None


def random_child(chance: float, youngest: float, rng: np.random.Generator) -> float:
    """A `Sitting.child`: with this chance anything up to `youngest`, and otherwise an adult's 0."""
    child = rng.uniform(0, youngest)
    return child if rng.random() < chance else 0.0


def wave_phases(points: Array, frequency: float, count: int, rng: np.random.Generator) -> Array:
    """The phases (n, count) at points (n, 3) of plane waves that run in random directions.

    `frequency`, in radians per mm, is the standard deviation of the wave vectors along each axis.
    """
    wave_vectors = rng.normal(0, frequency, (3, count))
    return points @ wave_vectors + rng.random(count) * PHASE_RANGE
