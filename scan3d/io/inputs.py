"""What a user names as input: files, folders and manifests."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.io.cameras import camera_beside
from scan3d.io.files import as_path, stem_of, suffix_of
from scan3d.io.folders import inputs_in
from scan3d.io.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES, read
from scan3d.io.manifests import FILE_FIELDS, is_manifest, read_manifest


@dataclass(frozen=True)
class Input:
    """One file, and all that is known about it before it is read.

    >>> (item,) = scan3d.list_inputs(scan3d.sample_scans() / "profile")
    >>> item.path.name, type(item.read()).__name__
    ('0000.png', 'RangeImage')
    """

    path: Path
    written: str  # the path as the user or the manifest wrote it
    subject: str | None = None  # "" where a manifest's cell is blank
    condition: str = ""
    camera: Path | None = None
    image: Path | None = None
    landmarks: Path | None = None
    units: str | None = None
    kind: str | None = None
    allow_outside: bool = False
    scale: float | None = None
    in_batch: bool = False  # it shares its options with other files, so some may not apply
    visit: str = ""  # inputs that share one are one person on one occasion
    cells: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # of its manifest row

    def __str__(self) -> str:
        return self.written

    @property
    def stem(self) -> str:
        return stem_of(self.path)

    @property
    def is_video(self) -> bool:
        return suffix_of(self.path) in VIDEO_SUFFIXES

    @property
    def is_image(self) -> bool:
        """Whether it is a depth image or a photo."""
        return suffix_of(self.path) in IMAGE_SUFFIXES

    def files(self) -> list[Path]:
        """The files that reading it is known to take, before it is opened."""
        camera = self.camera
        if not camera and self.is_image:
            camera = camera_beside(self.path)
        return [path for path in (self.path, camera, self.image, self.landmarks) if path]

    def absolute(self) -> "Input":
        """The same input, for a process that runs in another folder."""
        paths = {name: getattr(self, name) for name in FILE_FIELDS}
        return replace(self, **{name: path.absolute() for name, path in paths.items() if path})

    def read(self) -> Scan | Photo:
        return read(
            self.path,
            camera=self.camera,
            image=self.image,
            landmarks=self.landmarks,
            units=self.units,
            scale=self.scale,
            kind=self.kind,
            allow_outside=self.allow_outside,
            in_batch=self.in_batch,
        )


def list_inputs(
    names: str | Path | Input | Iterable[str | Path | Input], **defaults: Any
) -> list[Input]:
    """Every input, in order. `defaults` fill the fields of `Input` that a manifest leaves out.

    >>> [item.subject for item in scan3d.list_inputs(scan3d.sample_scans() / "gallery.csv")][:2]
    ['s0000', 's0001']
    """
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    inputs = [item for name in names for item in _inputs_named(name)]
    defaults["in_batch"] = len(inputs) > 1
    return [_with_defaults(item, defaults) for item in inputs]


def table_of(items: Sequence[Input]) -> dict[str, list[str]]:
    """The manifest's columns. A file that came from none has only its path."""
    rows = [{"path": item.written} | dict(item.cells) for item in items]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, "") for row in rows] for name in names}


def _inputs_named(name: str | Path | Input) -> list[Input]:
    if isinstance(name, Input):
        return [name]
    path = as_path(name)
    if os.path.isdir(path):  # noqa: PTH112 (False, not an error, for a name too long)
        found = inputs_in(path)
        return [Input(file, str(file), image=image, in_batch=True) for file, image in found]
    if is_manifest(path):
        return [Input(**fields, in_batch=True) for fields in read_manifest(path)]
    return [Input(path, str(name))]


def _with_defaults(item: Input, defaults: dict[str, Any]) -> Input:
    lacking = {name: value for name, value in defaults.items() if value and not getattr(item, name)}
    if item.units is not None or item.scale is not None:  # either stands for both
        lacking.pop("units", None)
        lacking.pop("scale", None)
    return replace(item, **lacking)
