"""Camera files: Open3D's pinhole JSON, with a few more fields."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.camera import Camera
from scan3d.core.errors import ReadError
from scan3d.io.files import parsing, read_text, stem_of

MAX_ASPECT = 1.15  # fx to fy; sensors have square pixels, so more means a wrong matrix


@dataclass(frozen=True)
class CameraFile:
    camera: Camera
    is_range: bool = False  # even an 8-bit image holds depth
    larger_is_nearer: bool = False
    missing: float = 0.0


def camera_beside(image: Path) -> Path | None:
    paths = image.with_name(f"{stem_of(image)}.json"), image.with_name("camera.json")
    return next((path for path in paths if path.is_file()), None)


def example_camera(width: int, height: int) -> str:
    return (
        f'{{"width": {width}, "height": {height}, "depth_scale": 1000, '
        f'"intrinsic_matrix": [FX, 0, 0, 0, FY, 0, {(width - 1) / 2}, {(height - 1) / 2}, 1]}}'
    )


def read_camera(path: Path) -> CameraFile:
    with parsing(path, "camera JSON"):
        fields = json.loads(read_text(path), object_pairs_hook=_distinct)
        width, height = (int(_positive(fields, name)) for name in ("width", "height"))
        orthographic = str(fields.get("projection")).lower() == "orthographic"
        if orthographic:
            fx = fy = 1 / _positive(fields, "pixel_size")
            cx, cy = (width - 1) / 2, (height - 1) / 2
        else:
            fx, fy, cx, cy = _intrinsics(fields)
        scale, mirrored = _positive(fields, "depth_scale"), _flag(fields, "mirrored")
        return CameraFile(
            Camera(width, height, fx, fy, cx, cy, scale, mirrored, orthographic),
            is_range=orthographic or _flag(fields, "range_image"),
            larger_is_nearer=_flag(fields, "larger_is_nearer"),
            missing=float(fields.get("missing", 0)),
        )


def write_camera(path: Path, camera: Camera) -> None:
    fields: dict[str, Any] = {"width": camera.width, "height": camera.height}
    if camera.orthographic:
        fields |= {"projection": "orthographic", "pixel_size": 1 / camera.fx}
    else:
        fields["intrinsic_matrix"] = [camera.fx, 0, 0, 0, camera.fy, 0, camera.cx, camera.cy, 1]
    fields |= {"depth_scale": camera.depth_scale, "mirrored": camera.mirrored}
    path.write_text(json.dumps(fields) + "\n", encoding="utf-8")


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name.strip().lower(), value) != value:
            raise ReadError(f'"{name}" is given twice, with different values; keep one')
    return {name: value for name, value in fields.items() if value is not None}


def _positive(fields: dict[str, Any], name: str) -> float:
    if name not in fields:
        raise ReadError(f'"{name}" is missing; a camera file reads {example_camera(640, 480)}')
    try:
        value = float(fields[name])
    except (ValueError, TypeError):
        value = np.nan
    if not 1e-6 < value < 1e9 or isinstance(fields[name], bool):
        raise ReadError(
            f'"{name}" is {fields[name]!r}; write a positive number, with a decimal point'
        )
    return value


def _flag(fields: dict[str, Any], name: str) -> bool:
    value = str(fields.get(name, False)).lower()
    if value not in ("true", "false", "1", "0"):
        raise ReadError(f'"{name}" is {fields[name]!r}; write true or false')
    return value in ("true", "1")


def _intrinsics(fields: dict[str, Any]) -> tuple[float, float, float, float]:
    values = np.array(fields.get("intrinsic_matrix", []), float)
    matrix = values.reshape(3, 3) if values.size == 9 else np.zeros((3, 3))
    matrix = matrix.T if matrix[2, :2].any() else matrix  # either order can be told from the zeros
    (fx, _, cx), (_, fy, cy), last = matrix
    if not (np.isfinite(matrix).all() and fx > 0 and fy > 0 and tuple(last) == (0, 0, 1)):
        raise ReadError('"intrinsic_matrix" must be [fx, 0, 0, 0, fy, 0, cx, cy, 1]')
    if not 1 / MAX_ASPECT < fx / fy < MAX_ASPECT:
        raise ReadError(
            f'"intrinsic_matrix" has fx {fx:g} far from fy {fy:g}, which would distort the face; '
            "copy both from the sensor's calibration"
        )
    return float(fx), float(fy), float(cx), float(cy)
