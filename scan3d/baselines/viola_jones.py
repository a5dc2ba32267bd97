"""Viola and Jones's (2001) cascade of boosted Haar features on an integral image.

Unlike the paper, it shrinks the picture and not the features, and the cascade is the one that
Rainer Lienhart trained for OpenCV by gentle boosting.
"""

from functools import cache

import cv2
import numpy as np

from scan3d.baselines.windows import boxes_of, merged, pyramid
from scan3d.core.arrays import Array, kernel
from scan3d.model.head import DATA

CASCADE = DATA / "opencv" / "cascade.npz"
ARRAYS = ("rectangles", "weights", "stumps", "stage_ends", "stage_thresholds")
WINDOW = 20  # pixels
STEP = 1.15
LEAST_HITS = 5
LEAST_CONTRAST = 3.0  # grey levels; a flatter window would be all noise once it is normalised


class ViolaJones:
    name = "viola-jones"

    def detect(self, pixels: Array) -> Array:
        hits = [boxes_of(passing(grey), placing) for grey, placing in pyramid(pixels, WINDOW, STEP)]
        return merged(np.vstack([np.empty((0, 3)), *hits]), LEAST_HITS)


def passing(grey: Array) -> Array:
    """Which windows pass every stage, by their top left corners."""
    sums, squares = cv2.integral2(grey, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
    return _run_cascade(sums, squares, *_cascade())


@cache
def _cascade() -> list[Array]:
    with np.load(CASCADE) as file:
        return [file[name] for name in ARRAYS]


@kernel
def _box(sums: Array, left: int, top: int, width: int, height: int) -> float:
    bottom = top + height
    right = left + width
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@kernel
def _run_cascade(
    sums: Array,
    squares: Array,
    rectangles: Array,
    weights: Array,
    stumps: Array,
    stage_ends: Array,
    stage_thresholds: Array,
) -> Array:
    """A stump is a threshold, and its votes below and above. Its feature has three rectangles."""
    inner = WINDOW - 2  # the cascade was trained on the contrast within this
    passed = np.zeros((sums.shape[0] - WINDOW, sums.shape[1] - WINDOW), np.bool_)
    for top, left in np.ndindex(passed.shape):
        total = _box(sums, left + 1, top + 1, inner, inner)
        scale = np.sqrt(inner**2 * _box(squares, left + 1, top + 1, inner, inner) - total**2)
        is_face = scale > LEAST_CONTRAST * inner**2
        stage = 0
        while is_face and stage < len(stage_ends):
            votes = 0.0
            for stump in range(stage_ends[stage - 1] if stage else 0, stage_ends[stage]):
                feature = 0.0
                for part in range(3):
                    x, y, width, height = rectangles[stump, part]
                    feature += weights[stump, part] * _box(sums, left + x, top + y, width, height)
                votes += stumps[stump, 1 if feature < stumps[stump, 0] * scale else 2]
            is_face = votes >= stage_thresholds[stage]
            stage += 1
        passed[top, left] = is_face
    return passed
