"""The fields of a camera file, under our names, whichever program saved it."""

import json
import re
import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.io.files import read_text

LONGEST_FILE = 1 << 20  # characters
LARGEST_NUMBER = 1e9  # no size, focal length or depth scale comes near either bound
SMALLEST_POSITIVE = 1e-6
# Our fields, and what Open3D, RealSense, OpenCV and ROS call them, without case or underscores.
SPELLINGS = {
    "width": ["imagewidth"],
    "height": ["imageheight"],
    "intrinsic_matrix": ["cameramatrix", "k", "mtx"],
    "fx": [],
    "fy": [],
    "cx": ["ppx"],
    "cy": ["ppy"],
    "distortion_coefficients": ["coeffs", "distcoeffs", "distortion", "dist", "d"],
    "distortion_model": ["model"],
    "depth_scale": ["depthunits"],
    "projection": [],
    "pixel_size": [],
    "mirrored": [],
    "range_image": [],
    "larger_is_nearer": [],
    "missing": [],
    "colour": ["color"],
    "from_depth": [],
}
NAMES = {
    spelling: name
    for name, others in SPELLINGS.items()
    for spelling in (name.replace("_", ""), *others)
}
# Fields that say when and how a camera was set up, or describe an image that is rectified later.
HARMLESS = re.compile(
    r"name|serial|^(\w*id|r|p)$|time|date|stamp|version|comment|note|fps|rate$|expos|gain|error|"
    r"board|square|frames|flags|fov|header|extrinsic|pose$|rectification|projectionmatrix|"
    r"imagepoints|gridpoints|aspectratio|temperature|index"
)
# Any other number could matter, and so could words under these names.
WEIGHTY = re.compile(r"dist|unit|scale|depth|flip|mirror|rot|orient|lens|fish|axes|handed|range")


class Fields:
    """One camera's fields. Each getter names the field that is wrong."""

    def __init__(self, written: dict[str, Any]) -> None:
        self.values: dict[str, Any] = {}
        has_ros_title = "camera_name" in written or "header" in written
        self.is_ros = has_ros_title and "distortion_model" in written
        for name, value in written.items():
            self._add(name, value)

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def text(self, name: str, default: str = "") -> str:
        value = self.values.get(name, default)
        if isinstance(value, list | dict):
            raise self.wrong(name, "write one word")
        return str(value).lower()

    def flag(self, name: str) -> bool:
        word = self.text(name, "false")
        if word not in ("true", "false", "1", "0"):
            raise self.wrong(name, "write true or false")
        return word in ("true", "1")

    def number(self, name: str, *, positive: bool = True) -> float:
        wanted = "a positive number" if positive else "a number"
        remedy = f"write {wanted}, with a decimal point"
        try:
            value = float(self.text(name))
        except ValueError:
            raise self.wrong(name, remedy) from None
        if not abs(value) < LARGEST_NUMBER or (positive and value <= SMALLEST_POSITIVE):
            raise self.wrong(name, remedy)
        return value

    def numbers(self, name: str) -> Array:
        """A list or matrix, row by row. OpenCV and ROS keep it under "data"."""
        value = self.values.get(name, [])
        try:
            values = np.array(value.get("data") if isinstance(value, dict) else value, float)
        except (ValueError, TypeError):
            raise self.wrong(name, "write a list of numbers") from None
        if not np.isfinite(values).all():
            raise self.wrong(name, "write a list of numbers")
        return values.ravel()

    def wrong(self, name: str, remedy: str) -> ReadError:
        shown = reprlib.repr(self.values[name]) if name in self else "missing"
        return ReadError(f'"{name}" is {shown}; {remedy}')

    def _add(self, written: str, value: Any) -> None:
        spelling = re.sub(r"[\s_-]", "", written.lower())
        if value is None or written.startswith("_"):
            return
        if spelling in ("intrinsic", "intrinsics") and isinstance(value, dict):
            for name, inner in value.items():
                self._add(name, inner)
        elif spelling in NAMES:
            _set_once(self.values, NAMES[spelling], value)
        elif _could_matter(spelling, value):
            raise ReadError(
                f'"{written[:60]}" is not a field that scan3d knows, and may change the geometry; '
                "see docs/formats.md, or start its name with _ if it does not"
            )


def read_fields(path: Path) -> Fields:
    text = read_text(path)
    if len(text) > LONGEST_FILE:
        raise ValueError("it is far too long")
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    written = _from_yaml(text) if is_yaml else json.loads(text, object_pairs_hook=_distinct)
    if not isinstance(written, dict):
        raise ValueError("it does not list named fields")
    return Fields(written)


def _from_yaml(text: str) -> Any:
    """Every value comes as text, so OpenCV's own tags need no constructor."""
    import yaml

    text = re.sub(r"\A%YAML.*", "", text)  # OpenCV writes that line as no other parser takes it
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            raise ValueError("it uses aliases")
        documents = [part for part in yaml.load_all(text, yaml.BaseLoader) if part]
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    return documents[0]


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        _set_once(fields, name, value)
    return fields


def _set_once(fields: dict[str, Any], name: str, value: Any) -> None:
    if fields.setdefault(name, value) != value:
        raise ReadError(f'"{name}" is given twice, with different values; keep one')


def _could_matter(spelling: str, value: Any) -> bool:
    """Whether passing over a field that we do not know might change the geometry."""
    if _is_nothing(value):
        return False
    if WEIGHTY.search(spelling):
        return True
    if HARMLESS.search(spelling):
        return False
    is_words = isinstance(value, str) and not re.fullmatch(r"(?i)[-+.\de]+|true", value)
    return not is_words


def _is_nothing(value: Any) -> bool:
    """Whether it is zero, false or blank throughout."""
    if isinstance(value, dict):
        return all(map(_is_nothing, value.values()))
    if isinstance(value, list):
        return all(map(_is_nothing, value))
    return bool(re.fullmatch(r"(?i)0*\.?0*|false|none", str(value)))
