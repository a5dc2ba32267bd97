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


def with_colours(
    scan: RangeImage, picture: Path, colour: ColourCamera | None, *, given: bool
) -> RangeImage:
    """A picture that was not `given`, and only shares the scan's name, adds a note if it fails."""
    try:
        pixels = read_picture(picture)
        if colour is None:
            return _with_registered(scan, pixels, picture.name)
        colours = _through_camera(pixels, picture.name, scan, colour)
        own = ColourImage(pixels, colour.camera, colour.from_depth)
        return replace(scan, colours=colours, colour_image=own)
    except ReadError as error:
        if given:
            raise
        return replace(scan, notes=(*scan.notes, f"read without colour: {error}"))


def _with_registered(scan: RangeImage, pixels: Array, name: str) -> RangeImage:
    assert scan.camera is not None
    height, width = scan.points.shape[:2]
    if abs(pixels.shape[1] / pixels.shape[0] * height / width - 1) > SAME_SHAPE:
        raise ReadError(
            f"{name} is {pixels.shape[1]}x{pixels.shape[0]}, so it is not registered with this "
            f'{width}x{height} depth image; give the one that is, or its camera as "colour" in the '
            "camera file"
        )
    colours = np.asarray(Image.fromarray(pixels).resize((width, height)))
    if pixels.shape[1] <= width:
        return replace(scan, colours=colours)
    camera = scan.camera.resized(pixels.shape[1], pixels.shape[0])
    return replace(scan, colours=colours, colour_image=ColourImage(pixels, camera, np.eye(4)))


def _through_camera(pixels: Array, name: str, scan: RangeImage, colour: ColourCamera) -> Array:
    assert scan.camera is not None
    camera = colour.camera
    if pixels.shape[:2] != (camera.height, camera.width):
        raise ReadError(
            f'{name} is {pixels.shape[1]}x{pixels.shape[0]}, but the "colour" camera is '
            f"{camera.width}x{camera.height}; give the camera for this picture size"
        )
    finer = camera.fx / scan.camera.fx
    if 1 < finer < 100:  # each sample takes the mean of the pixels that it covers
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.35 * finer)
    places = camera.project(transformed(colour.from_depth, scan.points))
    places = np.nan_to_num(places, nan=-10).clip(-10, 1e6).astype(np.float32)
    return cv2.remap(pixels, places, None, cv2.INTER_LINEAR)
