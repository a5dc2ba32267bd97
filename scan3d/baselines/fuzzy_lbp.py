"""Fuzzy local binary patterns, with a linear SVM for each person against the rest."""

import numpy as np

from scan3d.baselines.classic import BLOCK, PictureMatcher, numbered_people
from scan3d.baselines.subspaces import LinearSvm
from scan3d.core.arrays import Array
from scan3d.features.blocks import lbp_histograms

FUZZ = 3.0  # grey levels: about a camera's noise


def fuzzy_lbp(picture: Array) -> Array:
    """Square roots, between which Euclidean distance is Hellinger's."""
    return np.sqrt(lbp_histograms(picture, BLOCK, fuzz=FUZZ))


class FuzzyLbp(PictureMatcher):
    name = "fuzzy-lbp"

    def describe(self, picture: Array) -> Array:
        return fuzzy_lbp(picture)

    def fit(self, templates: Array, subjects: list[str]) -> None:
        self.people_ = numbered_people(subjects)
        self.svm_ = LinearSvm.trained(templates.astype(float), self.people_)

    def compare(self, probe: Array, references: Array) -> Array:
        return self.svm_.margins(probe)[self.people_]
