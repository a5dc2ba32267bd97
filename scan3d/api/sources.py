"""Whatever a user may give as a scan, a photo or settings."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import one_thread
from scan3d.core.errors import about
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.io.files import read_text
from scan3d.io.formats import read
from scan3d.io.inputs import Input
from scan3d.methods.base import Tools
from scan3d.pipeline import process_scan
from scan3d.surface.conversions import as_scan

Source = Any  # a path, a scan, a photo, a face, another library's mesh or cloud, or arrays
Config = Settings | str | Path | None


def settings_from(config: Config = None, **changes: Any) -> Settings:
    """Settings, or those in a TOML file, with every change that is not None."""
    if config is None or isinstance(config, Settings):
        settings = config or Settings()
    else:
        with about(config):
            settings = Settings.from_toml(read_text(Path(config)))
        for name in "model", "embedding":  # files are named from the settings' own folder
            if (value := getattr(settings, name)) and (
                beside := Path(config).parent / value
            ).exists():
                settings = settings.changed(**{name: str(beside)})
    settings = settings.changed(
        **{k: os.fspath(v) if isinstance(v, Path) else v for k, v in changes.items()}
    )
    files = {name: getattr(settings, name) for name in ("model", "embedding")}
    return settings.changed(
        **{name: str(Path(v).absolute()) for name, v in files.items() if v and Path(v).exists()}
    )


def load(source: Source) -> Scan | Photo:
    if isinstance(source, Input):
        return source.read()
    if isinstance(source, str | os.PathLike):
        return read(os.fspath(source))
    if isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.shape[2:] == (3,):
        return Photo(np.ascontiguousarray(source))
    if isinstance(getattr(source, "aligned", None), AlignedFace):
        return source.mesh
    return source if isinstance(source, Photo) else as_scan(source)


def align(source: Source, tools: Tools, *, every: bool = False) -> list[AlignedFace]:
    """The face in a source or, with `every`, each of a photo's."""
    face = getattr(source, "aligned", source)
    if isinstance(face, AlignedFace):
        return [face]
    loaded = load(source)
    with one_thread():
        if isinstance(loaded, Photo):
            from scan3d.photo.process import process_photo

            return process_photo(loaded, tools.model, every=every)
        return [process_scan(loaded, tools.model, tools.settings)]
