"""A face's texture, described block by block so that neither its light nor its pose matters much.

Each block of the log image has a Gabor jet and histograms of gradients, both of unit length. Its
pattern is how those differ from the blocks around it, whitened.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.features.base import BaseFace, Feature
from scan3d.features.blocks import gabor_jets, gradient_histograms, pooled
from scan3d.features.covers import DARK, covered_cells
from scan3d.features.texture_map import texture_map
from scan3d.model.head import DATA
from scan3d.photo.render import completed_texture, texture_confidence

FILE = DATA / "patterns.npz"
WINDOW = np.s_[0:152, 40:216]  # from the hair to the chin, and from ear to ear
BLOCK = 8  # cells: a centimetre, by which two fits of one face may differ
BLOCKS = (19, 22)  # rows and columns in that window
PATTERN_LENGTH = 40
GRADIENT_WEIGHT = 0.7  # beside the jets; gradients say more in a coarse picture, and less in a fine
SURROUNDINGS = 1.5  # blocks; what a block shares with those is the light's and the lens's
FAINT = 0.5  # of the usual squared length: a fainter pattern is not raised to unit length
INNER_FACE = np.s_[36:124, 48:128]  # of the window
SHARPNESS_BLURS = (0.8, 1.6, 3.2, 6.4)  # cells; the first two bound the fine band


class Patterns(NamedTuple):
    patterns: Array  # (blocks, PATTERN_LENGTH), each at most 1 long
    tints: Array  # (blocks, 2) the log ratios of red and of blue to green
    visibility: Array  # (blocks,) from 0 for unseen or covered, to 1 for seen head on
    sharpness: float  # the log ratio of fine to coarse contrast
    covered: float  # the share of what was seen of the inner face


@Feature
def patterns(face: BaseFace) -> Patterns:
    colours, cosines = texture_map(face)
    confidence = texture_confidence(cosines)
    seen = confidence > 0
    covered = covered_cells(colours, seen)
    confidence = confidence * ~covered

    levels = np.log(completed_texture(colours, confidence)[WINDOW] + np.float32(DARK))
    grey = levels.mean(2)
    whitened = local_contrasts(grey) @ _whitening()
    squares = dot(whitened, whitened)
    whitened /= np.sqrt(squares + FAINT * np.median(squares) + 1e-12)[:, None]

    tints = levels[..., [0, 2]] - levels[..., 1:2]
    visibility = confidence * np.sqrt(cosines)
    others = pooled(np.dstack([tints, visibility[WINDOW]]), BLOCK).reshape(-1, 3)
    inner_seen = seen[WINDOW][INNER_FACE]
    return Patterns(
        patterns=whitened,
        tints=others[:, :2],
        visibility=others[:, 2],
        sharpness=_sharpness(grey, confidence[WINDOW]),
        covered=(covered[WINDOW][INNER_FACE] & inner_seen).sum() / max(inner_seen.sum(), 1),
    )


def local_contrasts(grey: Array) -> Array:
    """For each block of a log image, its descriptor less that of its surroundings: (blocks, k)."""
    jets = unit(np.sqrt(gabor_jets(grey, BLOCK)))
    gradients = unit(np.sqrt(gradient_histograms(grey, BLOCK)))
    blocks = np.dstack([jets, GRADIENT_WEIGHT * gradients]).astype(np.float32)
    blocks -= cv2.GaussianBlur(blocks, (0, 0), SURROUNDINGS, borderType=cv2.BORDER_REFLECT)
    return blocks.reshape(-1, blocks.shape[-1])


def pattern_cosines(first: Array, second: Array, weights: Array) -> Array:
    """Between patterns (blocks, k) and (..., blocks, k), under each of weights (..., blocks)."""
    products = dot(weights, dot(second, first))
    lengths = dot(weights, dot(second, second)) * dot(weights, dot(first, first))
    return products / np.sqrt(lengths + 1e-12)


def plainness(face: BaseFace) -> float:
    """How like the usual simulated face's its patterns are. Two plain faces are alike by that."""
    own = patterns(face)
    return float(pattern_cosines(own.patterns, _usual_patterns(), own.visibility**2))


def _sharpness(grey: Array, confidence: Array) -> float:
    finest, fine, coarse, coarsest = (
        cv2.GaussianBlur(grey, (0, 0), blur)[INNER_FACE] for blur in SHARPNESS_BLURS
    )
    weights = confidence[INNER_FACE]
    fine_contrast = (weights * np.abs(finest - fine)).sum()
    coarse_contrast = (weights * np.abs(coarse - coarsest)).sum()
    return float(np.log((fine_contrast + 1e-9) / (coarse_contrast + 1e-6)))


@cache
def _whitening() -> Array:
    with np.load(FILE) as file:
        return file["whitening"]


@cache
def _usual_patterns() -> Array:
    with np.load(FILE) as file:
        return file["usual"].astype(np.float32)
