"""Gabor jets, each scaled to length 1, by Euclidean distance."""

import numpy as np

from scan3d.baselines.classic import BLOCK, PictureMatcher, nearness
from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.features.blocks import gabor_jets

JET_BLOCK = BLOCK // 2  # a jet is smooth already, so it needs less pooling than a histogram


class Gabor(PictureMatcher):
    name = "gabor"

    def describe(self, picture: Array) -> Array:
        return unit(np.sqrt(gabor_jets(picture, JET_BLOCK)))

    def compare(self, probe: Array, references: Array) -> Array:
        return nearness(probe, references)
