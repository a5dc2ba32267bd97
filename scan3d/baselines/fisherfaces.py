"""Fisherfaces (Belhumeur, Hespanha and Kriegman 1997): PCA, then linear discriminant analysis.

Unlike the paper, it shrinks the scatter within people, and compares by cosine.
"""

import numpy as np
from scipy.linalg import eigh

from scan3d.baselines.classic import EncodingMatcher, numbered_people
from scan3d.baselines.subspaces import Subspace, centred_pixels, class_means, principal_axes
from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError

COMPONENTS = 150
SHRINKAGE = 0.5  # a few faces a person show only some of the ways in which one varies


class Fisherfaces(EncodingMatcher):
    name = "fisherfaces"

    def describe(self, picture: Array) -> Array:
        return centred_pixels(picture)

    def fit(self, templates: Array, subjects: list[str]) -> None:
        """The leading solutions of S_between v = λ S_within v: one fewer than there are people."""
        people = numbered_people(subjects)
        if (np.bincount(people) > 1).sum() < 2:
            raise NotComparableError(
                "fisherfaces needs at least 2 people with 2 or more faces each; enrol more"
            )
        rows = templates.astype(float)
        axes, _ = principal_axes(rows, COMPONENTS)
        codes = (rows - rows.mean(0)) @ axes.T
        means = class_means(codes, people)
        deviations = codes - means[people]
        within = deviations.T @ deviations
        mean_variance = np.trace(within) / len(within)
        within += (SHRINKAGE * mean_variance + 1e-9) * np.eye(len(within))
        _, discriminants = eigh(means.T @ means, within)
        leading = discriminants[:, 1 - len(means) :]
        self.subspace_ = Subspace(rows.mean(0), leading.T @ axes)

    def encode(self, templates: Array) -> Array:
        return self.subspace_.directions(templates)
