"""The simulator's random numbers. The same person and seed always give the same result."""

from enum import IntEnum

import numpy as np

from scan3d.core.errors import Scan3dError


class Stream(IntEnum):
    """Each purpose has a stream of its own, so that one's draws never shift another's."""

    SHAPE = 0
    SCAN = 1
    COLOURS = 2
    PHOTO = 3
    ENROLMENT = 4
    PROBE = 5


def generator(stream: Stream, *keys: int) -> np.random.Generator:
    return np.random.default_rng([stream, *keys])


def sitting_generator(stream: Stream, person: int, seed: int) -> np.random.Generator:
    """For all that differs from one sitting of a person to the next."""
    if not all(isinstance(key, int | np.integer) and key >= 0 for key in (person, seed)):
        raise Scan3dError("a made-up person and a seed are whole numbers from 0")
    return generator(stream, person, seed)
