"""Find landmarks by the relief around them, on a face that is roughly in the face frame.

A surface fit alone cannot tell that lips have slid over smooth skin, or that a mouth is open. Here
one network sees a patch around each landmark and gives the step towards it, for a few rounds.
A change to its features needs it trained again.
"""

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.model.networks import run_network
from scan3d.surface import front

MIDLINE = ("prn", "sn", "ls", "li", "pg", "n")
PAIRED = ("en_r", "en_l", "ex_r", "ex_l", "ch_r", "ch_l", "al_r", "al_l")
REGRESSED = MIDLINE + PAIRED
# A right landmark is seen mirrored, so that it is of one kind with the left one.
_, KINDS = np.unique([name.partition("_")[0] for name in REGRESSED], return_inverse=True)
SIDES = np.array([(-1 if name.endswith("_r") else 1, 1) for name in REGRESSED])

CELLS = 14  # a side of a patch
CELL_SIZES = (1.7, 5.5)  # mm: one patch for the feature's detail, and one for its surroundings
ANTIALIAS_SIGMA = 0.45  # cells; a blur of about half a cell before sampling
SURROUNDINGS = 2  # cells to each side, whose mean a height is measured from
RELIEF_LIMIT = 2  # heights saturate softly at this, so that a cliff does not drown a crease
KIND_GAIN = 4  # of the one-hot kind, which is one input among hundreds
STEP_UNIT = 4.0  # mm in one unit of the network's output
ROUNDS = 4  # each starts nearer, and so sees the landmark in finer detail


def regress_landmarks(view: Array, start: Array) -> tuple[Array, Array]:
    """The x and y (l, 2) of `REGRESSED`, sought from `start`, and their standard errors (l, 2).

    `view` holds the heights of `front.heights`. All are in mm.
    """
    layers = relief_layers(view)
    places = start
    for _ in range(ROUNDS):
        outputs = run_network("landmark_regressor", features(layers, places))
        places = places + STEP_UNIT * outputs[:, :2] * SIDES
    log_errors = outputs[:, 2:]
    return places, STEP_UNIT * np.exp(log_errors)


def relief_layers(view: Array) -> list[Array]:
    """For each cell size, an image (h, w, 2): height above the surroundings, and coverage."""
    heights = np.nan_to_num(inpaint(view))
    measured = np.isfinite(view).astype(np.float32)
    layers = []
    for cell_size in CELL_SIZES:
        sigma = ANTIALIAS_SIGMA * cell_size / front.PIXEL
        layer = cv2.GaussianBlur(np.dstack([heights, measured]), (0, 0), sigma)
        window = 2 * round(SURROUNDINGS * cell_size / front.PIXEL) + 1
        relief = layer[..., 0] - cv2.blur(layer[..., 0], (window, window))
        layer[..., 0] = RELIEF_LIMIT * np.tanh(relief / cell_size) * layer[..., 1]
        layers.append(layer)
    return layers


def features(layers: list[Array], places: Array) -> Array:
    """A row for each landmark at `places` (l, 2): its kind, then each layer's patch around it."""
    steps = np.arange(CELLS) - (CELLS - 1) / 2
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    offsets = grid * SIDES[:, None]
    one_hot_kinds = np.eye(KINDS.max() + 1, dtype=np.float32)[KINDS]
    parts = [KIND_GAIN * one_hot_kinds]
    for cell_size, layer in zip(CELL_SIZES, layers):
        pixels = front.pixels(places[:, None] + cell_size * offsets).astype(np.float32)
        patches = cv2.remap(layer, pixels, None, cv2.INTER_LINEAR)
        # Coverage is pooled over 2x2 cells, and shifted to be 0 where all was measured.
        coverage = patches[..., 1].reshape(-1, CELLS // 2, 2, CELLS // 2, 2).mean((2, 4))
        parts.append(patches[..., 0])
        parts.append(coverage.reshape(len(places), -1) - 1)
    return np.hstack(parts)
