"""Two faces in colour or infrared: the cosine of their patterns, and a little of their tints."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot
from scan3d.features.base import BaseFace
from scan3d.features.blocks import pooled
from scan3d.features.patterns import (
    BLOCK,
    BLOCKS,
    PATTERN_LENGTH,
    WINDOW,
    pattern_cosines,
    patterns,
)
from scan3d.matchers.protocol import Takes
from scan3d.matchers.templates import template_of
from scan3d.model.embedders import fisher
from scan3d.model.grids import rigid_weights

# A template has a row of signed bytes for each block, with these columns.
PATTERN = np.s_[..., :PATTERN_LENGTH]
TINT = np.s_[..., PATTERN_LENGTH:-1]
VISIBILITY = np.s_[..., -1]
UNIT = 127
CHUNK = 64  # references at once, so that they stay in the processor's cache

SOFT_SKIN = 1.0  # the weight of a block that expressions move, where a firm one has about 2
LEAST_OVERLAP = 0.02  # of the weight; a profile shares little more with a frontal face
# Strangers can share glasses, or a beard or a mask. So the score is the lower of two: one without
# the eyes, and one without the lower face.
_ROWS = np.arange(BLOCKS[0]).repeat(BLOCKS[1])
REGIONS = np.array([(_ROWS < 4) | (_ROWS > 8), _ROWS <= 8], np.float32)

TINTS_ALIKE = 0.06  # the distance past which more says little
FLOOR = 0.02  # keeps a picture's likeness to itself finite
# Many people share a colouring, and lamps change it, so it can tip a ranking but never give a name.
COLOUR_WEIGHT = 0.03
# A profile and a frontal face share little but their colouring. Over this range of their overlap,
# as a share of the one that shows less, tints come to count for more than patterns.
FAR_APART = (0.46, 0.58)
COLOUR_WEIGHT_APART = 0.15
PATTERN_WEIGHT_APART = 0.7
GREY = 0.02  # a face whose tints are smaller on average has no colour


class BlocksQuery(NamedTuple):
    blocks: Array  # the probe's template, as fractions
    firmness: Array  # (blocks,)

    @property
    def shown(self) -> float:
        return float(self.blocks[VISIBILITY] ** 2 @ self.firmness)


class Appearance:
    name = "appearance"
    takes: Takes = ("colour", "colour")
    version = 2

    def template(self, face: BaseFace) -> Array:
        own = patterns(face)
        blocks = np.c_[own.patterns, own.tints, own.visibility]
        return (UNIT * blocks.clip(-1, 1)).round().astype(np.int8)

    def query(self, face: BaseFace) -> BlocksQuery:
        rigidity = rigid_weights(face.models.head)[WINDOW]
        firmness = pooled(rigidity[..., None], BLOCK).ravel() + SOFT_SKIN
        return BlocksQuery(template_of(self, face) / np.float32(UNIT), firmness)

    def compare(self, probe: BlocksQuery, references: Array) -> Array:
        chunks = np.split(references, range(CHUNK, len(references), CHUNK))
        return np.concatenate([_scores(probe, chunk / np.float32(UNIT)) for chunk in chunks])


def _scores(probe: BlocksQuery, references: Array) -> Array:
    blocks = probe.blocks
    weights = np.minimum(references[VISIBILITY], blocks[VISIBILITY]) ** 2 * probe.firmness
    totals = weights.sum(1, keepdims=True)
    weights /= np.where(totals > LEAST_OVERLAP * probe.firmness.sum(), totals, np.nan)

    cosines = pattern_cosines(blocks[PATTERN], references[PATTERN], weights * REGIONS[:, None])
    differences = references[TINT] - blocks[TINT]
    losses = np.log1p(dot(differences, differences) / TINTS_ALIKE**2)
    by_tints = np.tanh(-np.log(dot(weights, losses) + FLOOR))
    both_coloured = _is_coloured(references) & _is_coloured(blocks)

    shown = np.minimum(references[VISIBILITY] ** 2 @ probe.firmness, probe.shown)
    overlap = np.where(both_coloured, totals[:, 0] / shown.clip(1e-6), 1)
    pattern_weights = np.interp(overlap, FAR_APART, (PATTERN_WEIGHT_APART, 1))
    colour_weights = np.interp(overlap, FAR_APART, (COLOUR_WEIGHT_APART, COLOUR_WEIGHT))
    return pattern_weights * fisher(cosines.min(0)) + colour_weights * both_coloured * by_tints


def _is_coloured(templates: Array) -> Array:
    return np.abs(templates[TINT]).mean((-2, -1)) > GREY
