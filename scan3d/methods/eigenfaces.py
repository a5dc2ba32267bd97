"""Eigenfaces: the gallery's principal components."""

from collections.abc import Callable

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Many
from scan3d.methods.classic import PIXELS, cosines, principal_axes

COMPONENTS = 100
WHITENING = 0.7  # full whitening would magnify the noise in the last components


def score(probe: AlignedFace, many: Many) -> Array:
    return PIXELS.learnt(probe, many, _learn)


def _learn(rows: Array, _people: Array) -> Callable[[Array], Array]:
    axes, spreads = principal_axes(rows, COMPONENTS)
    return cosines(rows, axes / spreads[:, None] ** WHITENING)
