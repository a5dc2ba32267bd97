"""Block histograms of local binary patterns (Ahonen, Hadid and Pietikäinen 2006).

Unlike the paper, its blocks overlap and weigh alike, and it compares by Hellinger distance.
"""

import numpy as np

from scan3d.baselines.classic import BLOCK, PictureMatcher, nearness
from scan3d.core.arrays import Array
from scan3d.features.blocks import lbp_histograms


class Lbp(PictureMatcher):
    name = "lbp"

    def describe(self, picture: Array) -> Array:
        return np.sqrt(lbp_histograms(picture, BLOCK))

    def compare(self, probe: Array, references: Array) -> Array:
        return nearness(probe, references)
