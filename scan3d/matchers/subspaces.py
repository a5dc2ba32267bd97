"""Linear subspaces and classifiers, for the matchers that learn from a gallery."""

import warnings
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import unit

NEGLIGIBLE = 1e-6  # of the largest singular value: smaller ones are rounding
SVM_PENALTY = 10  # C; high, as a few faces a person are always separable


def centred_pixels(picture: Array) -> Array:
    """A picture at half its size, less its mean."""
    height, width = picture.shape
    return (picture - picture.mean()).reshape(height // 2, 2, width // 2, 2).mean((1, 3))


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """At most `count` axes (k, d) along which rows (n, d) vary, and their spreads (k,)."""
    _, singular_values, axes = np.linalg.svd(rows - rows.mean(0), full_matrices=False)
    rank = int((singular_values > NEGLIGIBLE * singular_values[0]).sum())
    kept = min(count, max(rank, 1))
    return axes[:kept], singular_values[:kept] / np.sqrt(len(rows)) + 1e-9


def class_means(rows: Array, classes: Array) -> Array:
    """The mean (k, d) of each class's rows. Classes are numbered from 0."""
    counts = np.bincount(classes)
    is_member = classes == np.arange(len(counts))[:, None]
    return is_member @ rows / counts[:, None]


class Subspace:
    """Rows (n, d), centred and projected on `axes` (k, d), to be compared by angle."""

    def __init__(self, rows: Array, axes: Array) -> None:
        self._centre = rows.mean(0)
        self._axes = axes
        self._directions = unit((rows - self._centre) @ axes.T)

    def cosines(self, probe: Array) -> Array:
        return self._directions @ unit(self._axes @ (probe - self._centre))


@dataclass(frozen=True, eq=False)
class LinearSvm:
    """One class against the rest: margins = weights · axes (x - centre) + intercepts."""

    centre: Array
    axes: Array
    weights: Array
    intercepts: Array

    @classmethod
    def trained(cls, rows: Array, classes: Array) -> "LinearSvm":
        """On rows (n, d), of classes that are numbered from 0."""
        from sklearn.svm import LinearSVC

        centre = rows.mean(0)
        axes, spreads = principal_axes(rows, len(rows))  # loses nothing, and makes the rows short
        axes = axes / np.linalg.norm(spreads)
        svm = LinearSVC(C=SVM_PENALTY, class_weight="balanced", dual=True, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # that there are few rows a class
            svm.fit((rows - centre) @ axes.T, classes)
        # For two classes, scikit-learn keeps only the second one's margin.
        signs = np.array([-1, 1] if len(svm.classes_) == 2 else [1])
        return cls(centre, axes, signs[:, None] * svm.coef_, signs * svm.intercept_)

    def margins(self, row: Array) -> Array:
        return self.weights @ (self.axes @ (row - self.centre)) + self.intercepts
