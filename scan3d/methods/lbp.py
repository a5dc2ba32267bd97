"""Block histograms of local binary patterns, by Hellinger distance."""

import numpy as np

from scan3d.methods.blocks import lbp
from scan3d.methods.classic import BLOCK, Features

score = Features("lbp", 1, lambda picture: np.sqrt(lbp(picture, BLOCK))).nearest
