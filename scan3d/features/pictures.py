"""One small grey picture of a face, as the classic 2D methods take it."""

import cv2
import numpy as np

from scan3d.clean.holes import fill_holes, inpaint
from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.features.base import BaseFace, Feature
from scan3d.features.texture_map import texture_map
from scan3d.model.grids import mean_chart

SIDE = 80  # pixels
DEPTH_WINDOW = np.s_[20:120, 64:192]  # of the grid: brow to lips, as the jaw moves too much
TEXTURE_WINDOW = np.s_[4:148, 40:216]  # hair to chin, and ear to ear
CROP_MARGIN = 5  # one part in so many, on each side of a crop, is not face
LEVELS_A_MM = 8.0  # makes relief about as contrasty as a photo
MIDDLE_GREY = 128


@Feature
def depth_picture(face: BaseFace) -> Array:
    """Relief over the mean head; what was not measured is mirrored, or else smooth."""
    mean_radius = -mean_chart(face.models.head).depth
    relief = fill_holes(face.aligned.measured_radius - mean_radius, method="symmetry").depth
    whole = np.nan_to_num(inpaint(relief))
    return _resized(whole[DEPTH_WINDOW] * LEVELS_A_MM)


@Feature
def texture_picture(face: BaseFace) -> Array:
    """The texture map, which has neither pose nor expression."""
    return _even_grey(texture_map(face).completed()[TEXTURE_WINDOW])


def crop_picture(portrait: Portrait) -> Array:
    """A photo's upright face as it is."""
    margin = len(portrait.pixels) // CROP_MARGIN
    return _even_grey(portrait.pixels[margin:-margin, margin:-margin])


def _even_grey(colours: Array) -> Array:
    grey = _resized(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY))
    return grey * MIDDLE_GREY / (grey.mean() + 1)


def _resized(image: Array) -> Array:
    return cv2.resize(image.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
