"""Rowley, Baluja and Kanade's (1998) network on windows of 20x20 pixels.

Unlike the paper, its hidden units see the whole window, and it learnt from simulated pictures.
"""

import numpy as np

from scan3d.baselines.windows import boxes_of, merged, pyramid
from scan3d.core.arrays import Array, kernel
from scan3d.model.networks import run_network

NETWORK = "rowley"
WINDOW = 20  # pixels
STEP = 1.2
FACE_IN_WINDOW = 1.3  # a face's height, from the middle of the forehead to the chin, in windows
SURE = 1.5  # a logit; real pictures hold more that is like a face than simulated ones do
LEAST_HITS = 5
LEAST_CONTRAST = 3.0  # grey levels; a flatter window would be all noise once it is equalised
BINS = 64
BIN_REACH = 3.0  # standard deviations to each side, that they span
ROWS_AT_ONCE = 32  # of windows, which bounds the memory


class Rowley:
    name = "rowley"

    def detect(self, pixels: Array) -> Array:
        hits = [np.empty((0, 3))]
        for grey, placing in pyramid(pixels, WINDOW, STEP):
            hits.append(boxes_of(logits_of(grey) > SURE, placing))
        return merged(np.vstack(hits), LEAST_HITS) * (1, 1, FACE_IN_WINDOW)


def logits_of(grey: Array) -> Array:
    """For each window, by its top left corner: the log odds of a face."""
    windows = np.lib.stride_tricks.sliding_window_view(grey, (WINDOW, WINDOW))
    logits = np.full(windows.shape[:2], -np.inf, np.float32)
    for top in range(0, len(logits), ROWS_AT_ONCE):
        rows = slice(top, top + ROWS_AT_ONCE)
        features, has_contrast = normalised(windows[rows])
        logits[rows].ravel()[has_contrast] = run_network(NETWORK, features)[:, 0]
    return logits


def normalised(windows: Array) -> tuple[Array, Array]:
    """Windows (..., 20, 20) as rows, less their best-fitting planes, and equalised to -1..1.

    Those with no contrast left are dropped. A mask of the others comes second.
    """
    rows = windows.reshape(-1, WINDOW**2).astype(np.float32)
    y, x = np.indices((WINDOW, WINDOW), np.float32).reshape(2, -1)
    planes = np.linalg.qr(np.c_[np.ones_like(x), x, y])[0]
    rows -= rows @ planes @ planes.T
    has_contrast = np.vecdot(rows, rows) > (WINDOW * LEAST_CONTRAST) ** 2
    return _equalised(rows[has_contrast]), has_contrast


@kernel
def _equalised(rows: Array) -> Array:
    result = np.empty_like(rows)
    bins = np.empty(rows.shape[1], np.int32)
    counts = np.empty(BINS, np.int32)
    levels = np.empty(BINS, np.float32)
    for number, row in enumerate(rows):
        squares = np.float32(1e-6)
        for value in row:
            squares += value * value
        scale = np.float32(BINS / (2 * BIN_REACH * np.sqrt(squares / len(row))))
        for pixel in range(len(row)):
            bins[pixel] = min(max(row[pixel] * scale + np.float32(BINS / 2), 0), BINS - 1)
        counts[:] = 0
        for pixel in range(len(row)):
            counts[bins[pixel]] += 1
        below = 0
        for level in range(BINS):
            levels[level] = (2 * below + counts[level]) / len(row) - 1
            below += counts[level]
        for pixel in range(len(row)):
            result[number, pixel] = levels[bins[pixel]]
    return result
