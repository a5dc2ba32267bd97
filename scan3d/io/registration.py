"""The colour of each sample of a depth image, from the picture that goes with it."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.pose import transformed
from scan3d.core.scan import ColourImage, RangeImage
from scan3d.io.cameras import ColourCamera
from scan3d.io.images import read_picture

SAME_SHAPE = 0.02  # how far two aspect ratios may differ
# A sample covers several pixels of a finer picture, and a Gaussian stands in for their mean.
BLUR = 0.35  # its sigma, in sample spacings; a box of one spacing has 0.29
FINEST_BLURRED = 100  # pixels a sample; past this the kernel would be huge
# Pixel coordinates that lie outside any picture, and so give black.
BEFORE_PICTURE = -10
PAST_PICTURE = 1e6


def with_colours(
    scan: RangeImage, picture: Path, colour: ColourCamera | None, *, given: bool
) -> RangeImage:
    """A picture that was not `given`, and only shares the scan's name, adds a note if it fails."""
    try:
        pixels = read_picture(picture)
        if colour is None:
            return _with_registered(scan, pixels, picture.name)
        colours = _through_camera(pixels, picture.name, scan, colour)
        colour_image = ColourImage(pixels, colour.camera, colour.from_depth)
        return replace(scan, colours=colours, colour_image=colour_image)
    except ReadError as error:
        if given:
            raise
        return replace(scan, notes=(*scan.notes, f"read without colour: {error}"))


def _with_registered(scan: RangeImage, pixels: Array, name: str) -> RangeImage:
    """The scan, coloured by a picture of the same view. A finer one is kept whole too."""
    assert scan.camera is not None
    height, width = scan.points.shape[:2]
    picture_height, picture_width = pixels.shape[:2]
    if abs(picture_width / picture_height * height / width - 1) > SAME_SHAPE:
        raise ReadError(
            f"{name} is {picture_width}x{picture_height}, so it is not registered with this "
            f'{width}x{height} depth image; give the one that is, or its camera as "colour" in the '
            "camera file"
        )
    colours = np.asarray(Image.fromarray(pixels).resize((width, height)))
    if picture_width <= width:
        return replace(scan, colours=colours)
    camera = scan.camera.resized(picture_width, picture_height)
    return replace(scan, colours=colours, colour_image=ColourImage(pixels, camera, np.eye(4)))


def _through_camera(pixels: Array, name: str, scan: RangeImage, colour: ColourCamera) -> Array:
    """Colours (height, width, 3), from where each sample falls in the colour camera's picture."""
    assert scan.camera is not None
    camera = colour.camera
    if pixels.shape[:2] != (camera.height, camera.width):
        raise ReadError(
            f'{name} is {pixels.shape[1]}x{pixels.shape[0]}, but the "colour" camera is '
            f"{camera.width}x{camera.height}; give the camera for this picture size"
        )
    pixels_per_sample = camera.fx / scan.camera.fx
    if 1 < pixels_per_sample < FINEST_BLURRED:
        pixels = cv2.GaussianBlur(pixels, (0, 0), BLUR * pixels_per_sample)
    places = camera.project(transformed(colour.from_depth, scan.points))
    places = np.nan_to_num(places, nan=BEFORE_PICTURE)
    places = places.clip(BEFORE_PICTURE, PAST_PICTURE).astype(np.float32)
    return cv2.remap(pixels, places, None, cv2.INTER_LINEAR)
