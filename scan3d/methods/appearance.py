"""A photo against a texture or another photo: Gabor jets and colour, block by block on one chart.

The logarithm and the jets' unit length take out the light.
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import dot, unit
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.blocks import GABOR_ANGLES, GABOR_SCALES, gabor, pooled
from scan3d.methods.look import look_of
from scan3d.model.grids import rigid_weights
from scan3d.photo.render import seen_well, whole_texture

WINDOW = np.s_[0:144, 40:216]  # from the hair to the chin, and from ear to ear
BLOCK = 8
JET = GABOR_SCALES * GABOR_ANGLES
JETS_ALIKE, COLOURS_ALIKE = 0.2, 0.06
# Many people share a colouring, and lamps change it, so it can tip a ranking but never give a name.
COLOUR_SHARE, COLOUR_LIMIT = 0.2, 1.0
GREY = 0.02  # a face whose log ratios of colour are all smaller has none
LEAST_OVERLAP = 0.03


def score(probe: AlignedFace, many: Many) -> Array:
    scores = np.full(len(many), np.nan)
    if probe.texture is None or not many.textured.any():
        return scores
    own = BLOCKS.of(probe, many.tools).reshape(-1, JET + 3)
    rows = many.rows_where(BLOCKS, many.textured).reshape(-1, *own.shape)
    firm = pooled(rigid_weights(many.tools.model)[WINDOW][..., None], BLOCK).ravel() + 0.15
    weights = np.minimum(rows[..., -1], own[:, -1]) ** 2 * firm
    weights /= np.where(weights.sum(1) > LEAST_OVERLAP * firm.sum(), weights.sum(1), np.nan)[
        :, None
    ]

    def likeness(squares: Array, alike: float) -> Array:
        return -np.log(dot(weights, np.log1p(squares.clip(0) / alike**2)) + 0.02)

    jets = likeness(2 - 2 * dot(rows[..., :JET], own[:, :JET]), JETS_ALIKE)
    tints = rows[..., JET:-1] - own[:, JET:-1]
    coloured = (np.abs(rows[..., JET:-1]).mean((1, 2)) > GREY) & (
        np.abs(own[:, JET:-1]).mean() > GREY
    )
    colours = COLOUR_LIMIT * np.tanh(likeness(dot(tints, tints), COLOURS_ALIKE) / COLOUR_LIMIT)
    scores[many.textured] = jets + COLOUR_SHARE * coloured * colours
    return scores


def _describe(face: AlignedFace, tools: Tools) -> Array:
    """For each block: its jet, two ratios of colour, and how well it was seen."""
    colours, square = look_of(face, tools)
    trust = seen_well(square)
    levels = np.log(whole_texture(colours, trust)[WINDOW] + np.float32(12))
    others = np.dstack([levels[..., [0, 2]] - levels[..., 1:2], (trust * np.sqrt(square))[WINDOW]])
    return np.dstack([unit(np.sqrt(gabor(levels.mean(2), BLOCK))), pooled(others, BLOCK)])


BLOCKS = Descriptor("appearance", 1, _describe)
