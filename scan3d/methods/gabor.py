"""Gabor jets, each scaled to length 1."""

import numpy as np

from scan3d.core.pose import unit
from scan3d.methods.blocks import gabor
from scan3d.methods.classic import BLOCK, Features

score = Features("gabor", 1, lambda picture: unit(np.sqrt(gabor(picture, BLOCK // 2)))).nearest
