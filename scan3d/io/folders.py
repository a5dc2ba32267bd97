"""Which files of a folder are scans, photos and videos, and which only go with a scan."""

import os
import re
from contextlib import suppress
from pathlib import Path

from PIL import Image

from scan3d.core.errors import ReadError
from scan3d.io.cameras import camera_beside
from scan3d.io.files import PARSER_ERRORS, read_bytes, stem_of, suffix_of
from scan3d.io.formats import DEPTH_SUFFIXES, IMAGE_SUFFIXES, READERS, VIDEO_SUFFIXES
from scan3d.io.images import FORMATS, PICTURE_SUFFIXES, is_deep, picture_beside
from scan3d.io.peek import has_cell, lists_points, peek

HIDDEN_PREFIXES = (".", "__MACOSX")
REGISTERED_FOLDERS = ("colour", "color", "rgb", "infrared", "ir")  # beside a folder named depth
TABLE_SUFFIXES = (".csv", ".txt", ".pts")  # of point lists, but of landmarks and notes too
FEWEST_POINTS = 200  # of a point list in a folder; a face's landmarks are fewer
WORD = re.compile(rb"[A-Za-z]{2}")  # one letter may be the e of an exponent
LANDMARK_CELLS = b"path|landmark|prn|pronasale"  # which mark a table of many faces' landmarks
# The formats that name pictures: near the file's start, or in quotes anywhere in it.
NAMES_AT_START = (".mtl", ".ply", ".bnt")
NAMES_IN_QUOTES = (".wrl", ".wrz", ".gltf")
QUOTED_NAME = re.compile(rb'"[^"\n]{5,300}"')  # as short as a.png, and no embedded data
PICTURE_NAME = re.compile(rb'(?i)[^"/\\\x00-\x1f]{1,255}\.(?:png|jpe?g|bmp|tiff?|ppm|pgm|webp)')

Mentions = dict[bytes, set[Path]]  # a picture's name, and the folders of the files that name it


def inputs_in(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each input in the folder's tree, in order, with any picture that is registered with it."""
    files = _visible_files(folder)
    registered = {path: _registered_picture(path) for path in files if _is_scan(path)}
    companions = {*registered.values(), *map(picture_beside, registered)}
    mentions = _mentions(files)

    def is_input(path: Path) -> bool:
        suffix = suffix_of(path)
        is_scan = path in registered
        if path in companions:  # a depth image stays an input, even if named like a scan's picture
            return is_scan and (suffix not in PICTURE_SUFFIXES or _is_deep(path))
        if is_scan:
            return True
        return suffix in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES) and not _is_texture(path, mentions)

    inputs = [(path, registered.get(path)) for path in files if is_input(path)]
    if not inputs:
        raise ReadError(f"{folder}: the folder holds no scan or photo; check the path")
    return inputs


def _visible_files(folder: Path) -> list[Path]:
    files = []
    for path in folder.rglob("*"):
        is_hidden = any(part.startswith(HIDDEN_PREFIXES) for part in path.relative_to(folder).parts)
        if not is_hidden and path.is_file():
            files.append(path)
    return sorted(files)


def _is_scan(path: Path) -> bool:
    suffix = suffix_of(path)
    if suffix in TABLE_SUFFIXES:
        return _is_point_list(path)
    if suffix in DEPTH_SUFFIXES:
        return suffix == ".npy" or _is_deep(path) or _is_texas_range_image(path)
    return suffix in READERS


def _is_point_list(path: Path) -> bool:
    start = peek(path)
    if start.count(b"\n") <= FEWEST_POINTS:
        return False
    has_few_words = len(WORD.findall(start)) < FEWEST_POINTS  # so most lines have none
    return has_few_words or (lists_points(start) and not has_cell(start, LANDMARK_CELLS))


def _is_deep(path: Path) -> bool:
    try:
        with Image.open(path, formats=FORMATS) as image:
            return is_deep(image)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _is_texas_range_image(path: Path) -> bool:
    """Texas 3DFRD keeps depth in 8 bits, so only the name and a camera tell it from a photo."""
    return "_Range" in path.stem and bool(camera_beside(path))


def _registered_picture(scan: Path) -> Path | None:
    """For `depth/a.png`, a picture such as `colour/a.jpg`."""
    if scan.parent.name.lower() != "depth":
        return None
    for name in REGISTERED_FOLDERS:
        folder = scan.parent.with_name(name)
        if not folder.is_dir():
            continue
        for suffix in PICTURE_SUFFIXES:
            picture = folder / (stem_of(scan) + suffix)
            if picture.is_file():
                return picture
    return None


def _mentions(files: list[Path]) -> Mentions:
    mentions: Mentions = {}
    for path in files:
        for name in _pictures_named_in(path):
            mentions.setdefault(name, set()).add(path.parent)
    return mentions


def _is_texture(picture: Path, mentions: Mentions) -> bool:
    """Whether a file in its folder, or in one above, names it."""
    name = os.fsencode(picture.name).lower()
    return name in mentions and not mentions[name].isdisjoint(picture.parents)


def _pictures_named_in(path: Path) -> set[bytes]:
    """File names, in lower case, of the pictures that a scan or material file may mean."""
    suffix = suffix_of(path)
    if suffix not in (*NAMES_AT_START, *NAMES_IN_QUOTES):
        return set()
    text = peek(path)
    if suffix in NAMES_IN_QUOTES:
        with suppress(ReadError, *PARSER_ERRORS):  # reading it as an input reports why
            text = b'"'.join(QUOTED_NAME.findall(read_bytes(path)))
    names: set[bytes] = set()
    for phrase in PICTURE_NAME.findall(text):
        # A name may hold spaces, so in "map_Kd my skin.png" it could start at any word.
        words = phrase.lower().replace(b"%20", b" ").split(b" ")
        names.update(b" ".join(words[start:]) for start in range(len(words)))
    return names
