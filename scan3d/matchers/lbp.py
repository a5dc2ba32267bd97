"""Block histograms of local binary patterns, by Hellinger distance."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.blocks import lbp_histograms
from scan3d.matchers.classic import BLOCK, PictureMatcher, nearness


class Lbp(PictureMatcher):
    name = "lbp"

    def describe(self, picture: Array) -> Array:
        return np.sqrt(lbp_histograms(picture, BLOCK))

    def compare(self, probe: Array, references: Array) -> Array:
        return nearness(probe, references)
