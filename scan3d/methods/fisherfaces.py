"""Fisherfaces: the directions in which people differ most, for how little each varies."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Many
from scan3d.methods.classic import PIXELS, cosines, principal_axes

COMPONENTS = 150
SHRINKAGE = 0.5  # a few faces a person show only some of the ways in which one varies


def score(probe: AlignedFace, many: Many) -> Array:
    return PIXELS.learnt(probe, many, _learn)


def _learn(rows: Array, people: Array) -> Callable[[Array], Array]:
    counts = np.bincount(people)
    if (counts > 1).sum() < 2:
        raise NotComparableError(
            "fisherfaces needs at least 2 people with 2 or more faces each; enrol more"
        )
    axes = principal_axes(rows, COMPONENTS)[0]
    codes = (rows - rows.mean(0)) @ axes.T
    means = (people == np.arange(len(counts))[:, None]) @ codes / counts[:, None]
    within = (codes - means[people]).T @ (codes - means[people])
    within += (SHRINKAGE * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    return cosines(rows, eigh(means.T @ means, within)[1][:, 1 - len(counts) :].T @ axes)
