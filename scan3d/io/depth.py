"""Image files, each of which is a depth image or a photo."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, Scan3dError
from scan3d.core.photo import Photo
from scan3d.core.scan import RangeImage
from scan3d.io.cameras import CameraFile, camera_beside, camera_json, example_camera, read_camera
from scan3d.io.files import parsing, read_bytes, suffix_of
from scan3d.io.images import is_deep, open_image, picture_beside, picture_bytes, upright_rgb
from scan3d.io.limits import within_limit
from scan3d.io.registration import with_colours
from scan3d.io.writer import Files

FARTHEST = 1e5  # mm; a larger value only marks a missing sample
NEAREST = 1000  # mm; where larger is nearer there is no true distance, so the nearest is put here
SATURATED = 65535  # the largest 16-bit value, which marks a missing sample too
PGM_SIGNATURES = (b"P2", b"P5")  # text and binary
PGM_HEADER_WITHIN = 4096  # bytes, with room for comments
RANGE_FIELDS = re.compile(rb"(?i)range.?image|orthographic")


def read_image(
    data: bytes, path: Path, *, camera: Path | None, image: Path | None, kind: str | None
) -> RangeImage | Photo:
    """`camera` and `image` go with depth; by default they are the files beside it."""
    if suffix_of(path) == ".npy":
        if kind == "photo":
            raise ReadError("an array file is read as depth; save a photo as a picture")
        return _range_image(_array(data), path, camera or camera_beside(path), image)
    picture = open_image(data)
    camera = camera or camera_beside(path)
    if _is_depth(picture, camera, kind):
        return _range_image(_stored_values(picture, data), path, camera, image)
    if image:
        _check_not_swapped(image)
    return Photo(upright_rgb(picture))


def depth_files(path: Path, scan: RangeImage) -> Files:
    """The depth, its camera as `<stem>.json`, and any colours as `<stem>_colour.png`."""
    if scan.camera is None:
        raise Scan3dError(f"{path}: this range image has no camera; write it as a .ply mesh")
    suffix = path.suffix.lower()
    depth = np.nan_to_num(scan.depth)
    depth_scale = 1000.0  # units a metre
    if suffix in (".png", ".pgm"):  # which hold 16-bit integers
        farthest = max(float(depth.max()), 1)
        finest_scale = 1000 * (SATURATED - 1) // farthest
        depth_scale = min(scan.camera.depth_scale, finest_scale)
        depth = np.round(depth * (depth_scale / 1000)).astype(np.uint16)
    files = {path.with_suffix(".json"): camera_json(replace(scan.camera, depth_scale=depth_scale))}
    if scan.colours is not None:
        picture = path.with_name(f"{path.stem}_colour.png")
        files[picture] = picture_bytes(picture, scan.colours)
    files[path] = _array_bytes(depth) if suffix == ".npy" else picture_bytes(path, depth)
    return files


def _range_image(stored: Array, path: Path, camera: Path | None, image: Path | None) -> RangeImage:
    height, width = stored.shape
    if not camera:
        raise ReadError(
            "a depth image needs a camera; beside it, write camera.json with the sensor's focal "
            f"lengths in pixels and its depth units a metre: {example_camera(width, height)}"
        )
    file = read_camera(camera, floats=stored.dtype.kind == "f")
    if (file.camera.width, file.camera.height) != (width, height):
        raise ReadError(
            f'it is {width}x{height}, but "width" and "height" in {camera} are '
            f"{file.camera.width}x{file.camera.height}; give the camera for this image size"
        )
    scan = RangeImage.from_depth(_millimetres(stored, file), file.camera)
    picture = image or picture_beside(path)
    return with_colours(scan, picture, file.colour, given=bool(image)) if picture else scan


def _check_not_swapped(image: Path) -> None:
    """Refuse depth that was given as the picture of a photo."""
    with parsing(image, "picture"):
        is_depth = suffix_of(image) == ".npy" or is_deep(open_image(read_bytes(image)))
    if is_depth:
        raise ReadError(f"it is a photo and {image.name} is depth; the two are swapped")


def _is_depth(picture: Image.Image, camera: Path | None, kind: str | None) -> bool:
    if kind or is_deep(picture):
        return kind != "photo"
    # A photo may have some other JSON of its name, which must not be judged as a camera.
    if camera is None or not camera.is_file() or not RANGE_FIELDS.search(camera.read_bytes()):
        return False
    return _is_grey(picture) and read_camera(camera).is_range


def _is_grey(picture: Image.Image) -> bool:
    if picture.mode == "L":
        return True
    spread_of_channels = np.ptp(np.asarray(picture.convert("RGB")), axis=2)
    return not spread_of_channels.any()


def _stored_values(picture: Image.Image, data: bytes) -> Array:
    within_limit(picture.width * picture.height, "points")
    if not is_deep(picture) and not _is_grey(picture):
        raise ReadError("it is a colour picture, not depth; are colour and depth swapped?")
    values = np.asarray(picture if is_deep(picture) else picture.convert("L"))
    if picture.format == "PPM" and data.startswith(PGM_SIGNATURES):
        # Pillow stretches a PGM's values from its stated maximum to the full range.
        full_range = SATURATED if is_deep(picture) else 255
        stretch = full_range / _pgm_maximum(data)
        return np.round(values / stretch).astype(np.uint16)
    return values


def _pgm_maximum(data: bytes) -> int:
    """The header's fourth word, after the signature, the width and the height."""
    words = []
    for line in data[:PGM_HEADER_WITHIN].splitlines():
        before_comment = line.partition(b"#")[0]
        words += before_comment.split()
    return int(words[3])


def _array(data: bytes) -> Array:
    """The values (height, width) of an NPY file, whose size is checked before they are loaded."""
    stream = io.BytesIO(data)
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, kind = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, kind = np.lib.format.read_array_header_2_0(stream)
    sides = [side for side in shape if side != 1]
    if len(sides) != 2 or kind.kind not in "uif":
        raise ReadError(f"an array of {kind} and shape {shape} is not depth; save (height, width)")
    samples = within_limit(sides[0] * sides[1], "points")
    if samples * kind.itemsize > len(data):
        raise ValueError("it is cut short")
    return np.load(io.BytesIO(data)).reshape(sides)


def _array_bytes(values: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def _millimetres(stored: Array, file: CameraFile) -> Array:
    depth = stored * np.float64(1000 / file.camera.depth_scale)
    valid = (depth > 0) & (depth < FARTHEST) & (stored != file.missing) & (stored != SATURATED)
    if not valid.any():
        raise ReadError(
            'it holds no depth reading; check the capture, and "depth_scale" in its camera file'
        )
    if file.larger_is_nearer:
        depth = depth[valid].max() + NEAREST - depth
    depth[~valid] = np.nan
    return depth
