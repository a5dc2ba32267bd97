"""A face's capture, packed to the size that a gallery allows."""

import zlib
from dataclasses import replace
from zipfile import BadZipFile

import numpy as np

from scan3d.core.capture import Capture, PhotoCapture
from scan3d.core.cutting import shrunk
from scan3d.core.errors import GalleryError
from scan3d.core.photo import Photo
from scan3d.core.scan import Mesh, RangeImage, Scan
from scan3d.features.base import BaseFace
from scan3d.features.head import head_vertices
from scan3d.gallery.archive import PICTURE_BYTES, picture_size, read_archive, write_archive
from scan3d.photo.capture import capture_photo, crop_as_capture
from scan3d.scan.capture import capture_scan, grid_as_capture
from scan3d.surface.thinning import thinned

CAPTURE_BYTES = 2_200_000  # with its face, and a template for every matcher, under 3 MB
MOST_POINTS = 500_000  # a mesh or cloud of more never fits, so it is thinned before it is tried
SLACK = 0.9  # bytes do not fall quite as fast as points or pixels do


def capture_of(source: Scan | Photo, face: BaseFace) -> Capture:
    """The head in the input that `face` has just been made from."""
    model = face.models.head
    if isinstance(source, Scan):
        return capture_scan(source, face.aligned, model)
    assert face.aligned.portrait is not None
    return capture_photo(source, face.aligned.portrait, head_vertices(face), model)


def stand_in_for(face: BaseFace) -> Capture:
    """For a face whose input was not kept, as in a gallery of format 1."""
    portrait = face.aligned.portrait
    if portrait is None:
        return grid_as_capture(face.aligned)
    return crop_as_capture(portrait, head_vertices(face), face.models.head)


def pack_capture(capture: Capture) -> bytes:
    """At the sensor's own resolution if that fits, and else at the finest that does."""
    source = capture.source
    if isinstance(source, Scan) and source.points.ndim == 2 and len(source.points) > MOST_POINTS:
        capture = _with_fewer_points(capture, MOST_POINTS / len(source.points))
    while True:
        data = write_archive(capture)
        if len(data) <= CAPTURE_BYTES:
            return data
        picture = picture_size(data)
        rest = len(data) - picture
        if picture > PICTURE_BYTES:
            room = max(CAPTURE_BYTES - rest, PICTURE_BYTES)
            capture = _with_smaller_picture(capture, SLACK * room / picture)
        else:
            capture = _with_fewer_points(capture, SLACK * min(CAPTURE_BYTES / rest, 1))


def unpack_capture(archive: bytes) -> Capture:
    try:
        return read_archive(archive)
    except (BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError) as error:
        raise GalleryError(
            f"its capture is damaged ({error}); enrol it again, or restore a backup"
        ) from error


def _with_fewer_points(capture: Capture, share: float) -> Capture:
    assert not isinstance(capture, PhotoCapture)
    return replace(capture, source=thinned(capture.source, share))


def _with_smaller_picture(capture: Capture, share: float) -> Capture:
    if isinstance(capture, PhotoCapture):
        return _with_smaller_photo(capture, share)
    scan = capture.source
    if isinstance(scan, Mesh) and scan.texture is not None:
        texture = replace(scan.texture, image=shrunk(scan.texture.image, share))
        return replace(capture, source=replace(scan, texture=texture))
    assert isinstance(scan, RangeImage) and scan.colour_image is not None
    pixels = shrunk(scan.colour_image.pixels, share)
    camera = scan.colour_image.camera.resized(pixels.shape[1], pixels.shape[0])
    image = replace(scan.colour_image, pixels=pixels, camera=camera)
    return replace(capture, source=replace(scan, colour_image=image))


def _with_smaller_photo(capture: PhotoCapture, share: float) -> PhotoCapture:
    photo = capture.source
    pixels = shrunk(photo.pixels, share)
    # A new pixel p was at factors · p + shift, as whole numbers are pixels' centres.
    factors = np.divide(photo.pixels.shape[1::-1], pixels.shape[1::-1])
    shift = (factors - 1) / 2
    landmarks = {name: (pixel - shift) / factors for name, pixel in (photo.landmarks or {}).items()}
    linear = capture.placing[:, :2]
    placing = np.c_[linear * factors, capture.placing[:, 2] + linear @ shift]
    return replace(capture, source=Photo(pixels, landmarks=landmarks or None), placing=placing)
