"""Whatever a user may give as a scan or a photo."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scan3d.api.face import Face
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.io.files import as_path, suffix_of
from scan3d.io.formats import VIDEO_SUFFIXES, read
from scan3d.io.images import is_deep, upright_rgb
from scan3d.io.inputs import Input
from scan3d.surface.conversions import as_scan

Source = Any  # a path, a scan, a photo, a face, a picture, another library's mesh, or arrays


def load(source: Source) -> Scan | Photo:
    if isinstance(source, Input):
        return source.read()
    if isinstance(source, str | os.PathLike):
        return read(os.fspath(source))
    if isinstance(source, Image.Image):
        return _photo_of_picture(source)
    if isinstance(source, np.ndarray) and _is_picture(source):
        pixels = source[..., 0] if source.shape[2:] == (1,) else source
        return _photo_of_picture(Image.fromarray(pixels))
    if isinstance(source, Face):
        return source.mesh
    return source if isinstance(source, Photo) else as_scan(source)


def video_path(source: Source) -> Path | None:
    """The file of a source that is a video."""
    path = source.path if isinstance(source, Input) else source
    if isinstance(path, str | os.PathLike) and suffix_of(as_path(path)) in VIDEO_SUFFIXES:
        return as_path(path)
    return None


def as_surface(source: Source) -> Scan:
    scan = load(source)
    if not isinstance(scan, Scan):
        raise Scan3dError(f"{scan.name}: a photo has no surface; give a scan, or reconstruct it")
    return scan


def _is_picture(array: Array) -> bool:
    """Grey, RGB or RGBA bytes. Rows of three are points."""
    is_grey = array.ndim == 2 and array.shape[1] > 3
    has_channels = array.shape[2:] in [(1,), (3,), (4,)]
    return array.dtype == np.uint8 and array.size > 0 and (is_grey or has_channels)


def _photo_of_picture(picture: Image.Image) -> Photo:
    if is_deep(picture):
        raise Scan3dError(
            "a picture of more than 8 bits may be depth: give its file, or use "
            "RangeImage.from_depth with its camera"
        )
    return Photo(upright_rgb(picture))
