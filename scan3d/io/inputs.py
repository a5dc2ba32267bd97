"""What a user names as input: files, folders and manifests."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from scan3d.core.errors import ReadError, about
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.io.cameras import camera_beside
from scan3d.io.files import (
    as_path,
    read_text,
    stem_of,
    suffix_of,
    with_line_feeds,
    without_byte_order_mark,
)
from scan3d.io.formats import DEPTH_SUFFIXES, IMAGE_SUFFIXES, READERS, read
from scan3d.io.images import FORMATS, PICTURE_SUFFIXES, is_deep, picture_beside
from scan3d.io.point_columns import find_layout
from scan3d.io.tables import decimal_mark, number, read_rows

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")
REGISTERED_FOLDERS = ("colour", "color", "rgb", "infrared", "ir")  # beside a folder named depth
PEEK = 1 << 16  # bytes that are enough to see a file's header
FEWEST_POINTS = 200  # of a point list in a folder; a face's landmarks are fewer
LANDMARK_CELLS = b"path|landmark|prn|pronasale"  # which mark a table of many faces' landmarks
PICTURE_NAME = re.compile(rb'(?i)[^"/\\\x00-\x1f]{1,255}\.(?:png|jpe?g|bmp|tiff?|ppm|pgm|webp)')


@dataclass(frozen=True)
class Input:
    """One file, and all that is known about it before it is read."""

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
        camera = self.camera or (camera_beside(self.path) if self.is_image else None)
        return [path for path in (self.path, camera, self.image, self.landmarks) if path]

    def absolute(self) -> "Input":
        """The same input, for a process that runs in another folder."""
        paths = {name: getattr(self, name) for name in ("path", "camera", "image", "landmarks")}
        return replace(self, **{name: path.absolute() for name, path in paths.items() if path})

    def read(self) -> Scan | Photo:
        return read(
            self.path, camera=self.camera, image=self.image, landmarks=self.landmarks,
            units=self.units, scale=self.scale, kind=self.kind, allow_outside=self.allow_outside,
            in_batch=self.in_batch,
        )  # fmt: skip


def list_inputs(
    names: str | Path | Input | Iterable[str | Path | Input], **defaults: Any
) -> list[Input]:
    """Every input, in order. `defaults` fill the fields of `Input` that a manifest leaves out."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    inputs = []
    for name in names:
        if isinstance(name, Input):
            inputs.append(name)
            continue
        path = as_path(name)
        if os.path.isdir(path):  # noqa: PTH112 (False, not an error, for a name too long)
            inputs += _folder(path)
        elif _is_manifest(path):
            inputs += read_manifest(path)
        else:
            inputs.append(Input(path, str(name)))
    defaults["in_batch"] = len(inputs) > 1
    return [_with_defaults(item, defaults) for item in inputs]


def read_manifest(path: Path) -> list[Input]:
    with about(path):
        rows = read_rows(read_text(path), {"path"})
        if not rows:
            raise ReadError('a manifest needs a column "path" with a row for each file')
        inputs = []
        for line, row in rows:
            if not row["path"]:
                raise ReadError(f"line {line} has no path; fill it in or remove the row")
            for column in {"subject", "condition"} & row.keys():  # é has two spellings
                row[column] = unicodedata.normalize("NFC", row[column])
            files = {
                column: _listed(path.parent, row[column])
                for column in ("path", "camera", "image", "landmarks")
                if row.get(column)
            }
            inputs.append(
                Input(
                    files["path"],
                    row["path"],
                    subject=row.get("subject"),
                    condition=row.get("condition", ""),
                    camera=files.get("camera"),
                    image=files.get("image"),
                    landmarks=files.get("landmarks"),
                    units=row.get("units", "").lower() or None,
                    kind=row.get("kind", "").lower() or None,
                    scale=_scale(row["scale"], line) if row.get("scale") else None,
                    in_batch=True,
                )
            )
        return inputs


def _with_defaults(item: Input, defaults: dict[str, Any]) -> Input:
    has_unit = item.units is not None or item.scale is not None
    lacking = {
        name: value
        for name, value in defaults.items()
        if value and not getattr(item, name) and not (has_unit and name in ("units", "scale"))
    }
    return replace(item, **lacking)


def _scale(cell: str, line: int) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ReadError(
            f"line {line}: the scale {cell} can be read in two ways; write it without ,"
        )
    return number(cell, decimal_mark([cell]), line)


def _listed(folder: Path, written: str) -> Path:
    return folder / written.replace("\\", "/")


def _start(path: Path) -> bytes:
    try:
        if path.is_file():
            with path.open("rb") as file:
                return without_byte_order_mark(file.read(PEEK), path)
    except (OSError, ValueError):
        pass  # reading it as an input reports why
    return b""


def _is_manifest(path: Path) -> bool:
    """A table is a manifest if it has a column of paths, or names files and not points."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    start = _start(path).replace(b"\0", b"")
    if _has_cell(start, b"path"):
        return True
    names_files = len(re.findall(rb"\.[A-Za-z]{3}", start)) >= max(start.count(b"\n") / 2, 1)
    return names_files and not _lists_points(start)


def _has_cell(table: bytes, pattern: bytes) -> bool:
    cell = rb'(?im)(^|[,;|\t\xfe\xff])[\s"]*(' + pattern + rb')[\s"]*($|[,;|\t])'
    return bool(re.search(cell, table))


def _lists_points(start: bytes) -> bool:
    """Whether a table's header has x, y and z, or it has no header and starts with a point."""
    try:
        layout = find_layout(with_line_feeds(start))
    except ReadError:
        return False
    return layout.header is not None or layout.first == 0


def _folder(folder: Path) -> list[Input]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )
    scans = [path for path in files if _is_scan(path)]
    registered = {scan: _in_registered_folder(scan) for scan in scans}
    belonging = {*registered.values(), *map(picture_beside, scans)}
    textures = {(path.parent, name) for path in files for name in _pictures_named_in(path)}
    names = {name for _, name in textures}

    def is_own_input(path: Path) -> bool:
        if path in registered:
            return (
                path not in belonging or suffix_of(path) not in PICTURE_SUFFIXES or _is_deep(path)
            )
        named = os.fsencode(path.name).lower()
        texture = named in names and any((parent, named) in textures for parent in path.parents)
        return (
            suffix_of(path) in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)
            and not texture
            and path not in belonging
        )

    inputs = [
        Input(path, str(path), image=registered.get(path), in_batch=True)
        for path in files
        if is_own_input(path)
    ]
    if not inputs:
        raise ReadError(f"{folder}: the folder holds no scan or photo; check the path")
    return inputs


def _is_scan(path: Path) -> bool:
    suffix = suffix_of(path)
    if suffix in (".csv", ".txt", ".pts"):  # landmarks, manifests and notes have these names too
        start = _start(path)
        if start.count(b"\n") <= FEWEST_POINTS:
            return False
        has_few_words = len(re.findall(rb"[A-Za-z]{2}", start)) < FEWEST_POINTS
        return has_few_words or (_lists_points(start) and not _has_cell(start, LANDMARK_CELLS))
    if suffix in DEPTH_SUFFIXES:
        return (
            suffix == ".npy"
            or _is_deep(path)
            or ("_Range" in path.stem and bool(camera_beside(path)))
        )
    return suffix in READERS


def _is_deep(path: Path) -> bool:
    try:
        with Image.open(path, formats=FORMATS) as image:
            return is_deep(image)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _in_registered_folder(scan: Path) -> Path | None:
    if scan.parent.name.lower() != "depth":
        return None
    folders = (scan.parent.with_name(name) for name in REGISTERED_FOLDERS)
    paths = (
        f / (stem_of(scan) + suffix) for f in folders if f.is_dir() for suffix in PICTURE_SUFFIXES
    )
    return next((path for path in paths if path.is_file()), None)


def _pictures_named_in(path: Path) -> set[bytes]:
    """File names, in lower case, of the pictures that a scan or material file mentions."""
    if suffix_of(path) not in (".mtl", ".wrl", ".gltf", ".ply", ".bnt"):
        return set()
    text = _start(path)
    if suffix_of(path) in (".wrl", ".gltf") and text:
        text = b'"'.join(re.findall(rb'"[^"\n]{5,300}"', path.read_bytes()))
    phrases = [
        phrase.lower().replace(b"%20", b" ").split(b" ") for phrase in PICTURE_NAME.findall(text)
    ]
    return {b" ".join(words[start:]) for words in phrases for start in range(len(words))}
