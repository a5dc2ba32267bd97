"""Fuzzy local binary patterns, with a linear SVM for each class against the rest."""

import warnings
from collections.abc import Callable

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Many
from scan3d.methods.blocks import lbp
from scan3d.methods.classic import BLOCK, Features, principal_axes

FUZZ = 3.0  # grey levels
FEATURES = Features("fuzzy-lbp", 1, lambda picture: np.sqrt(lbp(picture, BLOCK, fuzz=FUZZ)))


def score(probe: AlignedFace, many: Many) -> Array:
    return FEATURES.learnt(probe, many, _learn)


def train_svm(rows: Array, classes: Array) -> Callable[[Array], Array]:
    """A function from features to the margin of each class, numbered from 0."""
    from sklearn.svm import LinearSVC

    axes, spreads = principal_axes(rows, len(rows))  # loses nothing, and makes the rows short
    axes, centre = axes / np.linalg.norm(spreads), rows.mean(0)
    with warnings.catch_warnings(action="ignore"):  # that there are few faces for so many classes
        svm = LinearSVC(C=10, class_weight="balanced", dual=True, random_state=0).fit(
            (rows - centre) @ axes.T, classes
        )
    sides = np.array([-1, 1]) if len(svm.classes_) == 2 else 1
    return lambda own: sides * (svm.coef_ @ (axes @ (own - centre)) + svm.intercept_)


def _learn(rows: Array, people: Array) -> Callable[[Array], Array]:
    margins = train_svm(rows, people)
    return lambda own: margins(own)[people]
