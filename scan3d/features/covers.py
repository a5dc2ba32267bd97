"""Where a texture map shows no skin of its own: dark glasses, a mask, or glare.

Such things look the same on everyone, so they must not count as likeness.
"""

import cv2
import numpy as np

from scan3d.core.arrays import Array

# Regions of the mean head's chart.
EYES = np.s_[40:76, 72:184]
LENSES = np.s_[40:76, 48:208]
FOREHEAD = np.s_[20:36, 104:152]
CHEEKS = np.s_[72:100, 84:172]
BESIDE_NOSE = np.s_[84:100, 84:172]  # above most of a beard, and under any mask
MOUTH = np.s_[100:122, 110:146]
LOWER_FACE = np.s_[70:, :]

DARK_LENS = 0.38  # of the skin's brightness; eye sockets under a lamp overhead are lighter
LENS = 11  # cells across, which no iris or brow is in both directions
SATURATED = 253
GLARE = 7  # cells across; a glint in an eye is smaller
WIDE_GLARE = 21  # cells across; such a patch washes out what lies around it too,
HALO = 25  # and is widened by a brush this large
CLOTH_TINT = 0.25  # log ratio of colours, between the lower face and the forehead
LEAST_MOUTH = 0.18  # the mouth's contrast, as a share of the eyes'
RIM = 9  # cells across the brush that widens each cover, as its edge is the same on everyone too
LEAST_CELLS = 60  # of a region, to judge it by
DARK = 12  # grey levels added before a logarithm, which would magnify noise


def covered_cells(colours: Array, seen: Array) -> Array:
    """Which cells of a texture (h, w, 3) are covered. `seen` marks those that the picture shows."""
    grey = colours.mean(2, dtype=np.float32)
    saturated = seen & (colours.min(2) >= SATURATED)
    covered = _opened(saturated, GLARE) | _widened(_opened(saturated, WIDE_GLARE), HALO)
    has_mask = _has_mask(colours, seen)
    covered[LOWER_FACE] |= has_mask
    covered[LENSES] |= _dark_lenses(grey, seen, FOREHEAD if has_mask else CHEEKS)
    return _widened(covered & seen, RIM)


def _dark_lenses(grey: Array, seen: Array, bare: tuple[slice, slice]) -> Array:
    skin = grey[bare][seen[bare]]
    level = np.median(skin) if len(skin) >= LEAST_CELLS else 0
    return _opened(grey[LENSES] < DARK_LENS * level, LENS)


def _has_mask(colours: Array, seen: Array) -> bool:
    """Whether no mouth shows, or the skin beside the nose has another colour than that above it."""
    if min(seen[region].sum() for region in (EYES, BESIDE_NOSE, MOUTH)) < LEAST_CELLS:
        return False
    levels = np.log(colours + np.float32(DARK))
    grey = levels.mean(2)
    relief = np.abs(cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 4))
    if relief[MOUTH][seen[MOUTH]].mean() < LEAST_MOUTH * relief[EYES][seen[EYES]].mean():
        return True

    tints = levels - grey[..., None]
    lower = np.median(tints[BESIDE_NOSE][seen[BESIDE_NOSE]], axis=0)
    above = [tints[region][seen[region]] for region in (FOREHEAD, EYES)]
    usual = [np.median(cells, axis=0) for cells in above if len(cells) >= LEAST_CELLS]
    return all(np.linalg.norm(lower - tint) > CLOTH_TINT for tint in usual)


def _opened(mask: Array, width: int) -> Array:
    """Without the parts that are narrower than `width`."""
    return _brushed(mask, cv2.MORPH_OPEN, width)


def _widened(mask: Array, width: int) -> Array:
    return _brushed(mask, cv2.MORPH_DILATE, width)


def _brushed(mask: Array, operation: int, width: int) -> Array:
    if not mask.any():
        return mask
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    return cv2.morphologyEx(mask.astype(np.uint8), operation, brush) > 0
