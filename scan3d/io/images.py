"""Pictures: their pixels, and which one belongs to a scan."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, Scan3dError
from scan3d.io.files import parsing, read_bytes, stem_of, suffix_of
from scan3d.io.limits import LIMITS, within_limit
from scan3d.io.writer import write_files

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".webp")
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")  # not EPS, which would run Ghostscript
# FRGC numbers each of a subject's files, so the photo of 02463d546.abs is 02463d547.ppm.
FRGC_NAME = re.compile(r"(?i)(\d+d)(\d+)")
WHITE_QUANTILE = 0.995  # of a deep image's values, so that a few glints do not darken the rest
BRIGHTEST = 1e30  # stands in for infinity, within single precision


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
    return image.mode.startswith(("I", "F"))  # Pillow's modes for integers and floats


def upright_rgb(image: Image.Image) -> Array:
    """Pixels (height, width, 3) uint8, turned upright as EXIF says."""
    return stored_rgb(ImageOps.exif_transpose(image) or image)


def stored_rgb(image: Image.Image) -> Array:
    """Pixels (height, width, 3) uint8. Deep images are stretched to their bright end."""
    if is_deep(image):
        image = Image.fromarray(stretched(np.asarray(image)))
    return np.asarray(image.convert("RGB"))


def stretched(values: Array) -> Array:
    """Bytes from values of any range, with 0 as black and their bright end as white."""
    values = np.nan_to_num(values.astype(np.float32).clip(0, BRIGHTEST))
    white = np.quantile(values, WHITE_QUANTILE) or 1
    return (255 * (values / white).clip(0, 1)).astype(np.uint8)


def read_picture(path: Path) -> Array:
    with parsing(path, "picture"):
        return upright_rgb(open_image(read_bytes(path)))


def picture_bytes(path: Path, pixels: Array) -> bytes:
    """The pixels in the format of the path's extension."""
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES:
        raise Scan3dError(f"{path}: name a picture, such as a .png or .jpg file")
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, Image.registered_extensions()[suffix])
    return file.getvalue()


def write_picture(path: Path, pixels: Array) -> None:
    write_files({path: picture_bytes(path, pixels)})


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
