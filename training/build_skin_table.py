"""Count scan3d/model/data/skin.npz on simulated colours: skin of every tone, and all else.

python training/build_skin_table.py
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from scan3d.baselines.skin import LEVELS, TABLE
from scan3d.simulation.people import HAIR, PALEST_SKIN, SKIN_POWERS

COUNT = 2_000_000  # of each
LIGHTNESS = (0.2, 1.05)
LIGHT = (0.55, 1.15)  # from a shaded cheek to a lit one
SATURATION = (0.6, 1.7)  # as a power on the ratios between channels
WHITE_BALANCE = 0.025  # the spread of each channel's log gain
GLOSS = 0.06  # the mean share of white that skin reflects


def through_a_camera(colours, rng):
    lit = colours * rng.uniform(*LIGHT, (len(colours), 1))
    return lit * np.exp(rng.normal(0, WHITE_BALANCE, colours.shape))


def skin_colours(rng):
    tones = PALEST_SKIN * rng.uniform(*LIGHTNESS, (COUNT, 1)) ** SKIN_POWERS
    red = tones[:, :1]
    tones = red * (tones / red) ** rng.uniform(*SATURATION, (COUNT, 1))
    return through_a_camera(tones + rng.exponential(GLOSS, (COUNT, 1)) * (red - tones), rng)


def other_colours(rng):
    """Equal shares of any colour, of greys, and of dark hair."""
    count = COUNT // 3
    greys = rng.uniform(0, 270, (count, 1)) * np.exp(rng.normal(0, 0.04, (count, 3)))
    hair = HAIR * rng.uniform(0.2, 1.5, (count, 1))
    surfaces = through_a_camera(np.vstack([greys, hair]), rng)
    return np.vstack([rng.uniform(0, 256, (count, 3)), surfaces])


def density(colours):
    counts, _ = np.histogramdd(colours.clip(0, 255), LEVELS, [(0, 256)] * 3)
    return (gaussian_filter(counts, 0.4) + 1) / len(colours)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    log_ratios = np.log(density(skin_colours(rng)) / density(other_colours(rng)))
    np.savez_compressed(TABLE, log_ratios=log_ratios.round(1).astype(np.float32))
