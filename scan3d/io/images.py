"""Pictures: their pixels, and which one belongs to a scan."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import Texture
from scan3d.io.files import Neighbours, parsing, read_bytes, stem_of, suffix_of, writing
from scan3d.io.limits import LIMITS, within_limit

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".webp")
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")  # not EPS, which would run Ghostscript
ATLAS_TILE = 2048  # pixels, when several textures are joined into one
# FRGC numbers each of a subject's files, so the photo of 02463d546.abs is 02463d547.ppm.
FRGC_NAME = re.compile(r"(?i)(\d+d)(\d+)")


def open_image(data: bytes, formats: tuple[str, ...] = FORMATS) -> Image.Image:
    """An image whose size has been checked, and which is not yet decoded."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=formats)
    except Image.DecompressionBombError as error:
        raise ReadError(f"past the limit of {LIMITS['pixels']:,} pixels; shrink it") from error
    except Image.UnidentifiedImageError as error:
        raise ValueError("it does not start as a picture does") from error
    within_limit(image.width * image.height, "pixels")
    return image


def is_deep(image: Image.Image) -> bool:
    """Whether it has one channel of more than 8 bits."""
    return image.mode[0] in "IF"


def rgb(image: Image.Image) -> Array:
    """Pixels (height, width, 3) uint8, turned upright as EXIF says."""
    return stored_rgb(ImageOps.exif_transpose(image) or image)


def stored_rgb(image: Image.Image) -> Array:
    """Pixels (height, width, 3) uint8. Deep images are stretched to their bright end."""
    if is_deep(image):
        image = Image.fromarray(stretched(np.asarray(image)))
    return np.asarray(image.convert("RGB"))


def stretched(values: Array) -> Array:
    values = np.nan_to_num(values.astype(np.float32).clip(0, 1e30))
    return (255 * (values / (np.quantile(values, 0.995) or 1)).clip(0, 1)).astype(np.uint8)


def read_picture(path: Path) -> Array:
    with parsing(path, "picture"):
        return rgb(open_image(read_bytes(path)))


def write_picture(path: Path, pixels: Array) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise ReadError(f"{path}: name a picture, such as a .png or .jpg file")
    with writing(path):
        Image.fromarray(pixels).save(path)


def picture_beside(scan: Path) -> Path | None:
    """The picture that belongs to a scan by its name alone."""
    stem = stem_of(scan)
    stems = [stem, f"{stem}_colour", f"{stem}_color", stem.replace("_Range", "_Portrait")]
    suffixes = [*PICTURE_SUFFIXES, *map(str.upper, PICTURE_SUFFIXES)]
    if suffix_of(scan) == ".abs" and (frgc := FRGC_NAME.fullmatch(stem)):
        subject, number = frgc.groups()
        stems.append(subject + str(int(number) + 1).zfill(len(number)))
        suffixes.append(".ppm.gz")
    paths = (scan.with_name(stem + suffix) for stem in dict.fromkeys(stems) for suffix in suffixes)
    return next((path for path in paths if path.is_file() and not path.samefile(scan)), None)


def named_picture(
    name: bytes | str | None, near: Neighbours, beside: Path | None = None
) -> Array | None:
    """The picture that a scan names or, with no name, has beside it. A bad one only adds a note."""
    found = None if name else picture_beside(near.scan)
    name = found.name if found else name
    path = near.find(name, beside) if name else None
    try:
        return None if path is None else read_picture(path)
    except ReadError as error:
        near.notes.append(f"read without its texture: {error}")
        return None


def atlas(pictures: list[Array | None], uv: Array, which: Array | int = 0) -> Texture | None:
    """One texture for triangles with corners at `uv` (m, 3, 2) on picture number `which` (m,)."""
    if all(picture is None for picture in pictures):
        return None
    uv = np.nan_to_num(uv.clip(-1e3, 1e3)).astype(np.float32)
    uv -= np.floor(uv.mean(1, keepdims=True).clip(None, 1e3) * 0.999999)  # textures repeat
    if len(pictures) == 1 and pictures[0] is not None:
        return Texture(pictures[0], uv)
    side = max(1, int(ATLAS_TILE / max(1, len(pictures) / 8) ** 0.5))
    grey = np.full((1, 1, 3), 128, np.uint8)
    tiles = [Image.fromarray(grey if p is None else p).resize((side, side)) for p in pictures]
    uv[..., 1] = (uv[..., 1].clip(0, 1) + np.reshape(which, (-1, 1))) / len(pictures)
    return Texture(np.vstack([*map(np.asarray, tiles[::-1])]), uv)
