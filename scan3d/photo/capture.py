"""A photo's capture: cutting the head out of the photo, and making the face from it again."""

from dataclasses import replace

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.capture import PhotoCapture
from scan3d.core.cutting import box_around, hull_mask, painted_outside, usual_colour
from scan3d.core.errors import NoFaceError
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo, Portrait
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.detector import Detector
from scan3d.photo.pipeline import process_photo

# mm kept around the fitted head: its hair, and as much backdrop as a profile is found against.
MARGIN = 22.0
ROUND = np.exp(2j * np.pi * np.arange(16) / 16)  # a circle, as x + iy


def capture_photo(photo: Photo, portrait: Portrait, head: Array, model: HeadModel) -> PhotoCapture:
    """The head in a photo. `head` are the fitted vertices, in the frame that `portrait` views."""
    outline = _outline(portrait, head, model)
    backdrop = usual_colour(portrait.pixels, ~hull_mask(outline, portrait.pixels.shape))
    shown = hull_mask(portrait.in_photo(outline), photo.pixels.shape)
    rows, columns = box = box_around(shown)
    corner = np.array([columns.start, rows.start])
    given = {name: p - corner for name, p in (photo.landmarks or {}).items() if len(p) == 2}
    cutting = Photo(
        painted_outside(photo.pixels[box], shown[box], backdrop), landmarks=given or None
    )
    return PhotoCapture(cutting, np.c_[np.eye(2), corner])


def head_alone(portrait: Portrait, head: Array, model: HeadModel) -> Portrait:
    """The crop without its surroundings."""
    shown = hull_mask(_outline(portrait, head, model), portrait.pixels.shape)
    return replace(portrait, pixels=painted_outside(portrait.pixels, shown))


def crop_as_capture(portrait: Portrait, head: Array, model: HeadModel) -> PhotoCapture:
    """For a face whose photo was not kept."""
    pixels = head_alone(portrait, head, model).pixels
    return PhotoCapture(Photo(pixels), portrait.placing, stand_in=True)


def remake_photo(
    capture: PhotoCapture, earlier: AlignedFace, model: HeadModel, detector: Detector | None
) -> AlignedFace:
    """The face from its capture, in place of the `earlier` one."""
    assert earlier.portrait is not None
    photo = replace(capture.source, name=earlier.name)
    to_photo = np.vstack([capture.placing, (0, 0, 1)])
    try:
        face = process_photo(photo, model, detector)[0]
    except NoFaceError:
        if photo.landmarks:
            raise
        # The detector leans on the surroundings, which were not kept.
        from_photo = np.linalg.inv(to_photo)[:2]
        landmarks = {name: from_photo @ (*pixel, 1) for name, pixel in earlier.landmarks.items()}
        seen = {name: pixel for name, pixel in landmarks.items() if name not in earlier.estimated}
        face = process_photo(replace(photo, landmarks=seen), model, detector)[0]

    assert face.portrait is not None
    placing = (to_photo @ np.vstack([face.portrait.placing, (0, 0, 1)]))[:2]
    across, down = capture.placing[:, 0]
    quality = replace(
        face.quality,
        residual=face.quality.residual * float(np.hypot(across, down)),
        roll=face.quality.roll - float(np.degrees(np.arctan2(down, across))),
    )
    portrait = replace(face.portrait, placing=placing, size=earlier.portrait.size)
    return replace(face, portrait=portrait, quality=quality)


def _outline(portrait: Portrait, head: Array, model: HeadModel) -> Array:
    """Pixels of the crop whose convex hull is the head and its margin."""
    pixels = portrait.view.project(head[above_neck(model.mean)])
    hull = cv2.convexHull(pixels.astype(np.float32))[:, 0]
    circle = MARGIN * portrait.view.scale * np.c_[ROUND.real, ROUND.imag]
    return (hull[:, None] + circle).reshape(-1, 2)
