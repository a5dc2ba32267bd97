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
from scan3d.io.files import parsing, read_bytes
from scan3d.io.images import is_deep, open_image, picture_beside, picture_bytes, rgb
from scan3d.io.limits import within_limit
from scan3d.io.registration import with_colours
from scan3d.io.writer import Files

FARTHEST = 1e5  # mm; a larger value only marks a missing sample
RANGE_FIELDS = re.compile(rb"(?i)range.?image|orthographic")


def read_image(
    data: bytes, path: Path, *, camera: Path | None, image: Path | None, kind: str | None
) -> RangeImage | Photo:
    picture = None if path.suffix.lower() == ".npy" else open_image(data)
    if picture is None and kind == "photo":
        raise ReadError("an array file is read as depth; save a photo as a picture")
    if picture and not _is_depth(picture, camera or camera_beside(path), kind):
        if image:
            with parsing(image, "picture"):
                swapped = image.suffix.lower() == ".npy" or is_deep(open_image(read_bytes(image)))
            if swapped:
                raise ReadError(f"it is a photo and {image.name} is depth; the two are swapped")
        return Photo(rgb(picture))
    stored = _array(data) if picture is None else _stored_values(picture, data)
    height, width = stored.shape
    if not (camera := camera or camera_beside(path)):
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
    colours = image or picture_beside(path)
    return with_colours(scan, colours, file.colour, given=bool(image)) if colours else scan


def depth_files(path: Path, scan: RangeImage) -> Files:
    """The depth, its camera as `<stem>.json`, and any colours as `<stem>_colour.png`."""
    if scan.camera is None:
        raise Scan3dError(f"{path}: this range image has no camera; write it as a .ply mesh")
    depth = np.nan_to_num(scan.depth)
    scale = 1000.0
    if path.suffix.lower() in (".png", ".pgm"):
        scale = min(scan.camera.depth_scale, 1000 * 65534 // max(float(depth.max()), 1))
        depth = np.round(depth * (scale / 1000)).astype(np.uint16)
    files = {path.with_suffix(".json"): camera_json(replace(scan.camera, depth_scale=scale))}
    if scan.colours is not None:
        picture = path.with_name(f"{path.stem}_colour.png")
        files[picture] = picture_bytes(picture, scan.colours)
    if path.suffix.lower() != ".npy":
        return files | {path: picture_bytes(path, depth)}
    np.save(array := io.BytesIO(), depth)
    return files | {path: array.getvalue()}


def _is_depth(picture: Image.Image, camera: Path | None, kind: str | None) -> bool:
    if kind or is_deep(picture):
        return kind != "photo"
    # A photo may have some other JSON of its name, which must not be judged as a camera.
    if camera is None or not camera.is_file() or not RANGE_FIELDS.search(camera.read_bytes()):
        return False
    return _is_grey(picture) and read_camera(camera).is_range


def _is_grey(picture: Image.Image) -> bool:
    return picture.mode == "L" or not np.ptp(np.asarray(picture.convert("RGB")), axis=2).any()


def _stored_values(picture: Image.Image, data: bytes) -> Array:
    within_limit(picture.width * picture.height, "points")
    if not is_deep(picture) and not _is_grey(picture):
        raise ReadError("it is a colour picture, not depth; are colour and depth swapped?")
    values = np.asarray(picture if is_deep(picture) else picture.convert("L"))
    if picture.format == "PPM" and data[:2] in (b"P2", b"P5"):
        # Pillow stretches a PGM's values from its stated maximum to the full range.
        words = [w for line in data[:4096].splitlines() for w in line.split(b"#")[0].split()]
        stretch = (65535 if is_deep(picture) else 255) / int(words[3])
        return np.round(values / stretch).astype(np.uint16)
    return values


def _array(data: bytes) -> Array:
    stream, layout = io.BytesIO(data), np.lib.format
    old = layout.read_magic(stream) == (1, 0)
    shape, _, kind = (layout.read_array_header_1_0 if old else layout.read_array_header_2_0)(stream)
    sides = [side for side in shape if side != 1]
    if len(sides) != 2 or kind.kind not in "uif":
        raise ReadError(f"an array of {kind} and shape {shape} is not depth; save (height, width)")
    if within_limit(sides[0] * sides[1], "points") * kind.itemsize > len(data):
        raise ValueError("it is cut short")
    return np.load(io.BytesIO(data)).reshape(sides)


def _millimetres(stored: Array, file: CameraFile) -> Array:
    depth = stored * np.float64(1000 / file.camera.depth_scale)
    valid = (depth > 0) & (depth < FARTHEST) & (stored != file.missing) & (stored != 65535)
    if not valid.any():
        raise ReadError(
            'it holds no depth reading; check the capture, and "depth_scale" in its camera file'
        )
    if file.larger_is_nearer:
        depth = depth[valid].max() + 1000 - depth
    depth[~valid] = np.nan
    return depth
