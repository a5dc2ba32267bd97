"""Camera files: Open3D's pinhole JSON with a few more fields, and other programs' intrinsics."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.errors import ReadError, about
from scan3d.io.camera_fields import Fields, read_fields
from scan3d.io.files import parsing, stem_of

CAMERA_SUFFIXES = (".json", ".yaml", ".yml")
MAX_ASPECT = 1.15  # fx to fy; sensors have square pixels, so more means a wrong matrix
MAX_SKEW = 2e-3  # of fx: it would shear a face by a third of a millimetre
MAX_DISAGREEMENT = 0.5  # pixels, between a field and the matrix; one of them may be rounded
COARSEST_UNIT = 0.01  # metres; a "depth_scale" up to this can only be the metres in one unit
BROWN_CONRADY = (
    "",
    "none",
    "pinhole",
    "opencv",
    "brown_conrady",
    "plumb_bob",
    "rational_polynomial",
)
FISHEYES = ("fisheye", "equidistant", "ftheta", "kannala")  # not a pinhole even with no terms
TERM_COUNTS = (4, 5, 8, 12, 14)  # the lengths of OpenCV's distortion vectors
MODELLED_TERMS = 12  # radial, tangential and thin prism; the last two are for a tilted sensor
ROTATION_TOLERANCE = 0.01  # of R R^T from the identity, as people copy only a few digits
LEAST_BASELINE = 1.0  # mm; two lenses lie further apart, so a smaller shift is in metres


@dataclass(frozen=True)
class ColourCamera:
    camera: Camera
    from_depth: Array  # 4x4, from the depth camera's axes to this one's, in mm


@dataclass(frozen=True)
class CameraFile:
    camera: Camera
    is_range: bool = False  # even an 8-bit image holds depth
    larger_is_nearer: bool = False
    missing: float = 0.0
    colour: ColourCamera | None = None


def camera_beside(image: Path) -> Path | None:
    """The camera file of the image's name or, failing that, the folder's."""
    stems = (stem_of(image), "camera")
    paths = (image.with_name(stem + suffix) for stem in stems for suffix in CAMERA_SUFFIXES)
    return next((path for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (too long)


def example_camera(width: int, height: int) -> str:
    return (
        f'{{"width": {width}, "height": {height}, "depth_scale": 1000, '
        f'"intrinsic_matrix": [FX, 0, 0, 0, FY, 0, {(width - 1) / 2}, {(height - 1) / 2}, 1]}}'
    )


def read_camera(path: Path, *, floats: bool = False) -> CameraFile:
    """The camera of a depth image that holds whole numbers or, with `floats`, fractions."""
    with parsing(path, "camera"):
        fields = read_fields(path)
        camera = replace(_camera(fields), depth_scale=_depth_scale(fields, floats))
        return CameraFile(
            camera,
            is_range=camera.orthographic or fields.flag("range_image"),
            larger_is_nearer=fields.flag("larger_is_nearer"),
            missing=float(fields.text("missing", "0")),
            colour=_colour_camera(fields) if "colour" in fields else None,
        )


def camera_json(camera: Camera) -> bytes:
    fields: dict[str, Any] = {"width": camera.width, "height": camera.height}
    if camera.orthographic:
        fields |= {"projection": "orthographic", "pixel_size": 1 / camera.fx}
    else:
        fields["intrinsic_matrix"] = [camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1]
    if any(camera.distortion):
        fields["distortion_coefficients"] = camera.distortion
    fields |= {"depth_scale": camera.depth_scale, "mirrored": camera.mirrored}
    return json.dumps(fields).encode() + b"\n"


def _camera(fields: Fields) -> Camera:
    for name in "width", "height":
        if name not in fields:
            raise fields.wrong(name, f"a camera file reads {example_camera(640, 480)}")
    width = int(fields.number("width"))
    height = int(fields.number("height"))
    mirrored = fields.flag("mirrored")
    projection = fields.text("projection", "pinhole")
    if projection == "orthographic":
        centred = Camera.centred(width, height, 1 / fields.number("pixel_size"))
        return replace(centred, mirrored=mirrored, orthographic=True)
    if projection not in ("pinhole", "perspective"):
        raise fields.wrong("projection", 'write "pinhole" or "orthographic"')
    lens = _distortion(fields)
    return Camera(width, height, *_intrinsics(fields), mirrored=mirrored, distortion=lens)


def _intrinsics(fields: Fields) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy."""
    if "fx" in fields and "intrinsic_matrix" not in fields:
        fx = fields.number("fx")
        fy = fields.number("fy")
        cx = fields.number("cx", positive=False)
        cy = fields.number("cy", positive=False)
    else:
        fx, fy, cx, cy = _from_matrix(fields)
    for name, value in {"fx": fx, "fy": fy, "cx": cx, "cy": cy}.items():
        if name in fields and abs(fields.number(name, positive=False) - value) > MAX_DISAGREEMENT:
            raise fields.wrong(name, f'"intrinsic_matrix" has {value:g}, so keep one of them')
    if not 1 / MAX_ASPECT < fx / fy < MAX_ASPECT:
        raise ReadError(
            f'"intrinsic_matrix" has fx {fx:g} far from fy {fy:g}, which would distort the face; '
            "copy both from the sensor's calibration"
        )
    return fx, fy, cx, cy


def _from_matrix(fields: Fields) -> tuple[float, float, float, float]:
    matrix = _square_matrix(fields, "intrinsic_matrix", 3)
    if matrix[2, :2].any():  # cx and cy are there if it was written column by column
        matrix = matrix.T
    first_row, second_row, last_row = matrix.tolist()
    fx, skew, cx = first_row
    lower_skew, fy, cy = second_row
    is_unskewed = abs(skew) + abs(lower_skew) < MAX_SKEW * fx
    if not (fx > 0 and fy > 0 and is_unskewed and last_row == [0, 0, 1]):
        raise ReadError('"intrinsic_matrix" must be [fx, 0, 0, 0, fy, 0, cx, cy, 1]')
    return fx, fy, cx, cy


def _square_matrix(fields: Fields, name: str, side: int) -> Array:
    """A matrix of the wrong size comes as zeros, which fail the caller's check."""
    values = fields.numbers(name)
    return values.reshape(side, side) if values.size == side * side else np.zeros((side, side))


def _distortion(fields: Fields) -> tuple[float, ...]:
    terms = fields.numbers("distortion_coefficients")
    model = re.sub(r"[ -]", "_", fields.text("distortion_model"))
    model = model.rpartition(".")[2]  # RealSense writes "distortion.brown_conrady"
    is_fisheye = any(word in model for word in FISHEYES)
    if is_fisheye or (terms.any() and model not in BROWN_CONRADY):
        raise fields.wrong(
            "distortion_model",
            "only OpenCV's pinhole model is read, so undistort the images with the sensor's own "
            "software",
        )
    if not terms.any():
        return ()
    if len(terms) not in TERM_COUNTS or terms[MODELLED_TERMS:].any():
        raise fields.wrong(
            "distortion_coefficients",
            "write 4, 5, 8 or 12 numbers in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6, ...",
        )
    return tuple(terms[:MODELLED_TERMS].tolist())


def _depth_scale(fields: Fields, floats: bool) -> float:
    """The stored units in a metre."""
    if "depth_scale" not in fields:
        if fields.is_ros:  # its REP 118 fixes the unit
            return 1.0 if floats else 1000.0
        raise fields.wrong(
            "depth_scale",
            'add the stored units in a metre: "depth_scale": 1000 for millimetres, or 1 for metres',
        )
    scale = fields.number("depth_scale")
    if scale <= COARSEST_UNIT:  # as RealSense has it, in single precision
        return float(f"{1 / scale:.6g}")
    if scale < 1:
        raise fields.wrong(
            "depth_scale",
            f"write the stored units in a metre: {1000 / scale:g} if one unit is {scale:g} mm",
        )
    return scale


def _colour_camera(fields: Fields) -> ColourCamera:
    if not isinstance(fields.values["colour"], dict):
        raise fields.wrong("colour", "write a second camera there, with its from_depth")
    with about('"colour"'):
        colour = Fields(fields.values["colour"])
        from_depth = _from_depth(colour)
        return ColourCamera(_camera(colour), from_depth)


def _from_depth(colour: Fields) -> Array:
    matrix = _square_matrix(colour, "from_depth", 4)
    rotation = matrix[:3, :3]
    translation = matrix[:3, 3]
    is_orthogonal = np.allclose(rotation @ rotation.T, np.eye(3), atol=ROTATION_TOLERANCE)
    is_rotation = is_orthogonal and np.linalg.det(rotation) > 0
    if not (is_rotation and matrix[3].tolist() == [0, 0, 0, 1]):
        raise colour.wrong("from_depth", "write a rigid 4x4 motion row by row, ending 0, 0, 0, 1")
    if 0 < np.linalg.norm(translation) < LEAST_BASELINE:
        shift = ", ".join(f"{1000 * metres:g}" for metres in translation)
        raise colour.wrong("from_depth", f"its shift seems to be in metres, so write {shift} (mm)")
    return matrix
