"""The normal equations of what pictures say about their shots and about the surface.

The unknowns are each shot's view (7) and light (9), and the mm by which each vertex moves along its
normal. A move along the surface changes no picture, as the albedo is solved for too.
"""

import numpy as np
from scipy.sparse import csr_array

from scan3d.photo.light import HARMONICS
from scan3d.photo.projection import VIEW_PARAMETERS

SHOT_PARAMETERS = VIEW_PARAMETERS + HARMONICS


class Equations:
    """The blocks of Jᵀ W J, and of -Jᵀ W r, which each term adds to."""

    def __init__(self, shots: int, vertices: int) -> None:
        width = shots * SHOT_PARAMETERS
        self.shots = np.zeros((width, width))
        self.mixed = np.zeros((vertices, width), np.float32)
        self.vertices = csr_array((vertices, vertices), dtype=np.float32)
        self.shot_descent = np.zeros(width)
        self.vertex_descent = np.zeros(vertices)


def columns_of(shot: int, count: int = SHOT_PARAMETERS) -> slice:
    """The first `count` unknowns of a shot."""
    return slice(shot * SHOT_PARAMETERS, shot * SHOT_PARAMETERS + count)
