"""Eigenfaces (Turk and Pentland 1991): cosines on the gallery's principal components."""

from scan3d.core.arrays import Array
from scan3d.matchers.classic import PictureMatcher, numbered_people
from scan3d.matchers.subspaces import Subspace, centred_pixels, principal_axes

COMPONENTS = 100
WHITENING = 0.7  # full whitening would magnify the noise in the last components


class Eigenfaces(PictureMatcher):
    name = "eigenfaces"

    def describe(self, picture: Array) -> Array:
        return centred_pixels(picture)

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        rows = templates.astype(float)
        axes, spreads = principal_axes(rows, COMPONENTS)
        self.subspace_ = Subspace(rows, axes / spreads[:, None] ** WHITENING)

    def compare(self, probe: Array, references: Array) -> Array:
        return self.subspace_.cosines(probe)
