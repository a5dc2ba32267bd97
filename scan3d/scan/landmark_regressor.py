"""Spot landmarks by the relief around them, on a face that is roughly in the face frame.

A surface fit alone cannot tell that lips have slid over smooth skin, or that a mouth is open.
"""

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.model.networks import run_network
from scan3d.surface import front

REGRESSED = (
    "prn",
    "sn",
    "ls",
    "li",
    "pg",
    "n",
    "en_r",
    "en_l",
    "ex_r",
    "ex_l",
    "ch_r",
    "ch_l",
    "al_r",
    "al_l",
)
KINDS = np.unique([name.partition("_")[0] for name in REGRESSED], return_inverse=True)[1]
SIDES = np.array([(-1 if name.endswith("_r") else 1, 1) for name in REGRESSED])  # right is mirrored
CELLS = 14
ZOOMS = (1.7, 5.5)  # mm a cell
STEP_UNIT = 4.0  # mm in one unit of the network's output
ROUNDS = 4


def regress_landmarks(view: Array, start: Array) -> tuple[Array, Array]:
    """The x and y (l, 2) of `SPOTTED`, sought from `start`, and their standard errors (l, 2)."""
    layers, places = relief_layers(view), start
    for _ in range(ROUNDS):
        answers = run_network("landmark_regressor", features(layers, places))
        places = places + STEP_UNIT * answers[:, :2] * SIDES
    return places, STEP_UNIT * np.exp(answers[:, 2:])


def relief_layers(view: Array) -> list[Array]:
    """For each zoom: height above the surroundings, and where it was measured."""
    heights, seen = np.nan_to_num(inpaint(view)), np.isfinite(view).astype(np.float32)
    layers = []
    for zoom in ZOOMS:
        both = cv2.GaussianBlur(np.dstack([heights, seen]), (0, 0), 0.45 * zoom / front.PIXEL)
        around = cv2.blur(both[..., 0], (2 * round(2 * zoom / front.PIXEL) + 1,) * 2)
        both[..., 0] = 2 * np.tanh((both[..., 0] - around) / zoom) * both[..., 1]
        layers.append(both)
    return layers


def features(layers: list[Array], places: Array) -> Array:
    """For each landmark: the relief around its place, how much was measured, and its kind."""
    steps = np.arange(CELLS) - (CELLS - 1) / 2
    cells = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) * SIDES[:, None]
    parts = [np.eye(KINDS.max() + 1, dtype=np.float32)[KINDS] * 4]
    for zoom, layer in zip(ZOOMS, layers):
        patch = cv2.remap(
            layer,
            front.pixels(places[:, None] + zoom * cells).astype(np.float32),
            None,
            cv2.INTER_LINEAR,
        )
        seen = patch[..., 1].reshape(-1, CELLS // 2, 2, CELLS // 2, 2).mean((2, 4))
        parts += [patch[..., 0], seen.reshape(len(places), -1) - 1]
    return np.hstack(parts)
