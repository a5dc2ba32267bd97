"""Two faces in colour: Gabor jets and colour ratios, block by block on their texture maps.

The logarithm, and the jets' unit length, take out the light.
"""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.features.base import BaseFace
from scan3d.features.blocks import JET_LENGTH, gabor_jets, pooled
from scan3d.features.texture_map import texture_map
from scan3d.matchers.protocol import Takes
from scan3d.matchers.templates import template_of
from scan3d.model.grids import rigid_weights
from scan3d.photo.render import texture_confidence

WINDOW = np.s_[0:144, 40:216]  # from the hair to the chin, and from ear to ear
BLOCK = 8  # cells: a centimetre, by which two fits of one face may differ
DARK = np.float32(12)  # grey levels added before the logarithm, which would magnify noise
# The columns of a template, which has a row for each block.
JET = np.s_[..., :JET_LENGTH]
TINT = np.s_[..., JET_LENGTH:-1]  # the log ratios of red and of blue to green
VISIBILITY = np.s_[..., -1]

SOFT_SKIN = 0.15  # the weight of a block that expressions move, where a firm one has about 1
LEAST_OVERLAP = 0.03  # of the weight; a profile shares little more with a frontal face
# The distances past which more says little.
JETS_ALIKE = 0.2
TINTS_ALIKE = 0.06
FLOOR = 0.02  # keeps a picture's likeness to itself finite
# Many people share a colouring, and lamps change it, so it can tip a ranking but never give a name.
COLOUR_WEIGHT = 0.2
GREY = 0.02  # a face whose tints are smaller on average has no colour


class BlocksQuery(NamedTuple):
    blocks: Array  # the probe's template
    firmness: Array  # (blocks,)


class Appearance:
    name = "appearance"
    takes: Takes = ("colour", "colour")
    version = 1

    def template(self, face: BaseFace) -> Array:
        texture = texture_map(face)
        levels = np.log(texture.completed()[WINDOW] + DARK)
        jets = unit(np.sqrt(gabor_jets(levels.mean(2), BLOCK)))
        tints = levels[..., [0, 2]] - levels[..., 1:2]
        visibility = texture_confidence(texture.cosines) * np.sqrt(texture.cosines)
        others = pooled(np.dstack([tints, visibility[WINDOW]]), BLOCK)
        blocks = np.dstack([jets, others]).astype(np.float32)
        return blocks.reshape(-1, blocks.shape[-1])

    def query(self, face: BaseFace) -> BlocksQuery:
        rigidity = rigid_weights(face.models.head)[WINDOW]
        firmness = pooled(rigidity[..., None], BLOCK).ravel() + SOFT_SKIN
        return BlocksQuery(template_of(self, face), firmness)

    def compare(self, probe: BlocksQuery, references: Array) -> Array:
        blocks = probe.blocks
        weights = np.minimum(references[VISIBILITY], blocks[VISIBILITY]) ** 2 * probe.firmness
        totals = weights.sum(1, keepdims=True)
        weights /= np.where(totals > LEAST_OVERLAP * probe.firmness.sum(), totals, np.nan)

        jet_distances = 2 - 2 * dot(references[JET], blocks[JET])
        by_jets = _likeness(jet_distances, weights, JETS_ALIKE)
        tint_differences = references[TINT] - blocks[TINT]
        by_tints = _likeness(dot(tint_differences, tint_differences), weights, TINTS_ALIKE)
        both_coloured = _is_coloured(references) & _is_coloured(blocks)
        return by_jets + COLOUR_WEIGHT * both_coloured * np.tanh(by_tints)


def _likeness(squared_distances: Array, weights: Array, alike: float) -> Array:
    """Minus the log of the weighted mean Cauchy loss."""
    losses = np.log1p(squared_distances.clip(0) / alike**2)
    return -np.log(dot(weights, losses) + FLOOR)


def _is_coloured(templates: Array) -> Array:
    return np.abs(templates[TINT]).mean((-2, -1)) > GREY
