"""Whatever a user may give as a scan, a photo or settings."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scan3d.core.arrays import Array, one_thread
from scan3d.core.errors import Scan3dError, about
from scan3d.core.face import AlignedFace
from scan3d.core.keys import content_key
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.io.files import read_text
from scan3d.io.formats import read
from scan3d.io.images import is_deep, rgb
from scan3d.io.inputs import Input
from scan3d.methods.base import Tools
from scan3d.scan.pipeline import process_scan
from scan3d.surface.conversions import as_scan

Source = Any  # a path, a scan, a photo, a face, a picture, another library's mesh, or arrays
Config = Settings | Mapping[str, Any] | str | Path | None

FILE_SETTINGS = ("model", "embedding")
SCAN_SETTINGS = ("units", "scale", "smoothing", "holes", "triangulation", "clutter")


def settings_from(config: Config = None, **changes: Any) -> Settings:
    """Settings, a mapping of them, or those in a TOML file; with every change that is not None."""
    settings = _changed(_base_settings(config), changes)
    for name in FILE_SETTINGS:
        if (value := getattr(settings, name)) and Path(value).exists():
            settings = settings.changed(**{name: str(Path(value).absolute())})
    return settings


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
    if isinstance(getattr(source, "aligned", None), AlignedFace):
        return source.mesh
    return source if isinstance(source, Photo) else as_scan(source)


def align(source: Source, tools: Tools, *, every: bool = False) -> list[AlignedFace]:
    """The face in a source or, with `every`, each of a photo's."""
    face = getattr(source, "aligned", source)
    if isinstance(face, AlignedFace):
        return [face]
    loaded = load(source)
    return align_loaded(loaded, tools, recipe_of(loaded, tools), every=every)


def align_loaded(
    source: Scan | Photo, tools: Tools, recipe: str, *, every: bool = False
) -> list[AlignedFace]:
    with one_thread():
        if isinstance(source, Photo):
            from scan3d.photo.pipeline import process_photo

            faces = process_photo(source, tools.model, every=every)
        else:
            faces = [process_scan(source, tools.model, tools.settings)]
    return [replace(face, recipe=recipe, notes=(*source.notes, *face.notes)) for face in faces]


def recipe_of(source: Scan | Photo, tools: Tools) -> str:
    """The key of all that a face is made from. Where its file lies is no part of that."""
    names = SCAN_SETTINGS if isinstance(source, Scan) else ()
    settings = [getattr(tools.settings, name) for name in names]
    return content_key(replace(source, name="", notes=()), settings, tools.model.key, _release())


@cache
def _release() -> str:
    return version("scan3d")


def _base_settings(config: Config) -> Settings:
    if config is None or isinstance(config, Settings):
        return config or Settings()
    if isinstance(config, Mapping):
        return _changed(Settings(), config)
    if not isinstance(config, str | os.PathLike):
        raise Scan3dError(
            f"a {type(config).__name__} is not settings: give Settings, a dict or a TOML file"
        )
    with about(config):
        settings = Settings.from_toml(read_text(Path(config)))
    for name in FILE_SETTINGS:  # they are named from the settings' own folder
        value = getattr(settings, name)
        if value and (beside := Path(config).parent / value).exists():
            settings = settings.changed(**{name: str(beside)})
    return settings


def _changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    plain = {str(k): os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in changes.items()}
    return settings.changed(**plain)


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
    return Photo(rgb(picture))
