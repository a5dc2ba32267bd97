"""The pictures that a scan names, and where its triangles lie on them."""

from enum import Enum, auto
from pathlib import Path

import numpy as np
from PIL import Image

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import Texture
from scan3d.io.files import Neighbours, parsing, read_bytes
from scan3d.io.images import FORMATS, open_image, picture_beside, stored_rgb

TEXTURE_FORMATS = (*FORMATS, "GIF", "TGA")  # TGA has no signature, so it is tried last
ATLAS_TILE = 2048  # pixels, when several textures are joined into one
FULL_SIZE_TILES = 8  # more tiles than this shrink, so that an atlas has a largest size
GREY = 128  # for parts with no colour among parts that have one
MOST_REPEATS = 1e3  # farther out, single precision no longer tells pixels apart
JUST_UNDER_ONE = 0.999999  # keeps a triangle on a picture's far edge out of the next repeat


class Wrap(Enum):
    """What lies past a picture's edge."""

    REPEAT = auto()
    MIRROR = auto()
    CLAMP = auto()


def decode_texture(data: bytes) -> Array:
    """Pixels (height, width, 3). Texture coordinates count them as stored, whatever EXIF says."""
    return stored_rgb(open_image(data, TEXTURE_FORMATS))


def read_texture(path: Path | None, near: Neighbours) -> Array | None:
    """The picture in a file that was found. A bad one only adds a note."""
    if path is None:
        return None
    try:
        with parsing(path, "picture"):
            return decode_texture(read_bytes(path))
    except ReadError as error:
        near.notes.append(f"read without its texture: {error}")
        return None


def named_picture(name: bytes | str | None, near: Neighbours) -> Array | None:
    """The picture that a scan names or, with no name, has beside it."""
    if not name and (beside := picture_beside(near.scan)):
        name = beside.name
    return read_texture(near.find(name), near) if name else None


def wrapped(uv: Array, wrap_u: Wrap = Wrap.REPEAT, wrap_v: Wrap = Wrap.REPEAT) -> Array:
    """Corners (m, 3, 2) brought onto the picture. A triangle moves whole, by its centre."""
    uv = uv.clip(-MOST_REPEATS, MOST_REPEATS).astype(np.float32, copy=False)
    uv[np.isnan(uv)] = 0
    for axis, wrap in enumerate((wrap_u, wrap_v)):
        places = uv[..., axis]
        if wrap is Wrap.CLAMP:
            places.clip(0, 1, out=places)
            continue
        centres = (places[:, 0] + places[:, 1] + places[:, 2]) / 3
        repeats = np.floor(centres * JUST_UNDER_ONE)
        places -= repeats[:, None]
        if wrap is Wrap.MIRROR:
            is_odd = repeats % 2 == 1
            places[is_odd] = 1 - places[is_odd]
    return uv


def atlas(pictures: list[Array | None], uv: Array, which: Array | int = 0) -> Texture | None:
    """One texture for triangles with corners at `uv` (m, 3, 2) on picture number `which` (m,)."""
    if all(picture is None for picture in pictures):
        return None
    uv = wrapped(uv)
    if len(pictures) == 1 and pictures[0] is not None:
        return Texture(pictures[0], uv)
    shrinking = max(1, len(pictures) / FULL_SIZE_TILES) ** 0.5
    side = max(1, int(ATLAS_TILE / shrinking))
    tiles = [_tile(picture, side) for picture in pictures]
    half_pixel = 0.5 / side  # a corner on a tile's very edge would take the next tile's colour
    within_tile = uv[..., 1].clip(half_pixel, 1 - half_pixel)
    uv[..., 1] = (within_tile + np.reshape(which, (-1, 1))) / len(pictures)
    return Texture(np.vstack(tiles[::-1]), uv)  # v runs upwards, so the first tile is the lowest


def _tile(picture: Array | None, side: int) -> Array:
    if picture is None:
        picture = np.full((1, 1, 3), GREY, np.uint8)
    return np.asarray(Image.fromarray(picture).resize((side, side)))
