"""The upright square of a photo that all later steps work on."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.photo import Portrait, View
from scan3d.photo.networks import Pyramid, Square

SMALLEST_FACE = 32  # pixels from brow to chin
CROP_MARGIN = 1.7  # faces across a crop: the hair and ears are in, little else is
PROFILE_MARGIN = 1.15  # the detector's square is smaller than the mesh's by about this factor
SMALLEST_CROP = 160  # pixels; a smaller one is enlarged
LARGEST_CROP = 448  # pixels, well over 1 a millimetre: finer than the face grid already
LEAST_BLUR = 0.3  # pixels; a narrower Gaussian leaves an image as it is


def crop_face(picture: Pyramid, square: Square) -> Portrait:
    """The surroundings of a face that fills `square`. No head is fitted to them yet."""
    if not square.side >= SMALLEST_FACE:  # NaN is refused too
        raise NoFaceError(
            f"the face is {square.side:.0f} pixels high; "
            f"give a photo in which it is {SMALLEST_FACE} or more"
        )
    surroundings = square.scaled(CROP_MARGIN)
    side = int(np.clip(surroundings.side, SMALLEST_CROP, LARGEST_CROP))
    return Portrait(
        pixels=picture.crop(surroundings, side, border=cv2.BORDER_REPLICATE),
        placing=surroundings.placing(side),
        size=picture.size,
        mesh=np.empty((0, 2)),
        landmarks={},
        view=View(np.eye(4), scale=1, nearness=0, centre=(side - 1) / 2),
    )


def crop_profile(picture: Pyramid, detected: Square) -> Portrait:
    """`crop_face`, for a face that has only the detector's square."""
    return crop_face(picture, detected.scaled(PROFILE_MARGIN))


def photo_pixels_per_pixel(portrait: Portrait) -> float:
    """The width of one of the crop's pixels, in the photo's."""
    return np.hypot(*portrait.placing[0, :2])


def blurred(image: Array, sigma: float, view: View) -> Array:
    """An image of a crop, under a Gaussian of `sigma` mm on the face."""
    return cv2.GaussianBlur(image, (0, 0), max(sigma * view.scale, LEAST_BLUR))
