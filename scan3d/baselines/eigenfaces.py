"""Eigenfaces (Turk and Pentland 1991).

Unlike the paper, it compares partly whitened components by their cosine.
"""

from scan3d.baselines.classic import EncodingMatcher, numbered_people
from scan3d.baselines.subspaces import centred_pixels, eigenspace
from scan3d.core.arrays import Array

COMPONENTS = 100


class Eigenfaces(EncodingMatcher):
    name = "eigenfaces"

    def describe(self, picture: Array) -> Array:
        return centred_pixels(picture)

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        self.subspace_ = eigenspace(templates, COMPONENTS)

    def encode(self, templates: Array) -> Array:
        return self.subspace_.directions(templates)
