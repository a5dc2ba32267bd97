"""Modular eigenspaces (Pentland, Moghaddam and Starner 1994): the face, eyes, nose and mouth.

Unlike the paper, the fitted head places the features, and their cosines are averaged.
"""

import numpy as np

from scan3d.baselines.classic import EncodingMatcher, as_pictures, numbered_people
from scan3d.baselines.subspaces import centred_pixels, eigenspace
from scan3d.core.arrays import Array

COMPONENTS = 60
# Two corners of each on the grid, column first.
FEATURES = {
    "right eye": ((76, 34), (126, 70)),
    "left eye": ((129, 34), (179, 70)),
    "nose": ((104, 54), (151, 96)),
    "mouth": ((96, 92), (159, 119)),
}


class ModularEigenfaces(EncodingMatcher):
    name = "modular-eigenfaces"

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        self.subspaces_ = [eigenspace(rows, COMPONENTS) for rows in self._modules(templates)]

    def encode(self, templates: Array) -> Array:
        modules = zip(self.subspaces_, self._modules(templates))
        directions = [subspace.directions(rows) for subspace, rows in modules]
        return np.hstack(directions) / np.sqrt(len(directions))

    def _modules(self, templates: Array) -> list[Array]:
        """Rows (n, pixels) of the whole face, and of each feature, less their means."""
        pictures = as_pictures(templates)
        modules = [np.array([centred_pixels(picture).ravel() for picture in pictures])]
        for corners in FEATURES.values():
            (left, top), (right, bottom) = self.from_grid(np.array(corners)).round().astype(int)
            rows = pictures[:, top : bottom + 1, left : right + 1].reshape(len(pictures), -1)
            modules.append(rows - rows.mean(1, keepdims=True))
        return modules
