"""Linear subspaces and classifiers, for the matchers that learn from a gallery."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import unit

NEGLIGIBLE = 1e-5  # of the largest singular value: smaller ones are rounding
WHITENING = 0.7  # full whitening would magnify the noise in the last components
SVM_PENALTY = 10  # C; high, as a few faces a person are always separable


def centred_pixels(picture: Array) -> Array:
    """A picture at half its size, less its mean."""
    height, width = picture.shape
    return (picture - picture.mean()).reshape(height // 2, 2, width // 2, 2).mean((1, 3))


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """At most `count` axes (k, d) along which rows (n, d) vary, and their spreads (k,)."""
    centred = rows - rows.mean(0, dtype=float)
    _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
    rank = int((singular_values > NEGLIGIBLE * singular_values[0]).sum())
    kept = min(count, max(rank, 1))
    return axes[:kept], singular_values[:kept] / np.sqrt(len(rows)) + 1e-9


def class_means(rows: Array, classes: Array) -> Array:
    """The mean (k, d) of each class's rows. Classes are numbered from 0."""
    counts = np.bincount(classes)
    is_member = classes == np.arange(len(counts))[:, None]
    return is_member @ rows / counts[:, None]


class Subspace(NamedTuple):
    centre: Array  # (d,)
    axes: Array  # (k, d)

    def directions(self, rows: Array) -> Array:
        """Rows (..., d) as unit vectors (..., k) in it, to be compared by their cosines."""
        return unit((rows - self.centre) @ self.axes.T)


def eigenspace(rows: Array, count: int) -> Subspace:
    """At most so many principal components of rows (n, d), partly whitened."""
    axes, spreads = principal_axes(rows, count)
    return Subspace(rows.mean(0), axes / spreads[:, None] ** WHITENING)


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
