"""Every setting, and its TOML form."""

import difflib
import json
import tomllib
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from scan3d.core.errors import Scan3dError
from scan3d.core.scan import MILLIMETRES, SCALES

DEFAULT_DETECTOR = "mediapipe"
DETECTORS = (DEFAULT_DETECTOR, "skin", "rowley", "viola-jones")
RANGES = {
    "scale": (0, SCALES[1]),
    "clutter": (1, 100),
    "identify_far": (1e-9, 0.5),
    "verify_far": (1e-9, 0.5),
}


@dataclass(frozen=True)
class Settings:
    """How faces are made and matched. docs/commands.md describes each setting.

    >>> settings = scan3d.Settings(holes="symmetry")
    >>> settings.changed(identify_far=0.001).identify_far
    0.001
    >>> scan3d.Settings.from_toml(settings.to_toml()) == settings
    True
    """

    units: Literal["auto", "mm", "cm", "in", "m"] = "auto"  # of meshes and clouds
    smoothing: Literal["edge-preserving", "gaussian", "median", "none"] = "edge-preserving"
    holes: Literal["curved", "linear", "gaussian", "closing", "symmetry", "none"] = "curved"
    triangulation: Literal["local", "ball-pivoting", "poisson"] = "local"  # of clouds
    clutter: float = 5.0  # mm off the fitted head, past which a loose piece of surface is not face
    method: Any = "auto"  # a method's name or, in Python, a matcher
    identify_far: float = 0.01  # the chance that a stranger gets any name
    verify_far: float = 0.001  # the chance that a stranger gets a yes
    model: str = ""  # a file from `scan3d train`
    embedding: str = ""  # a 2D face network: an ONNX file, a Hugging Face name or dlib's folder
    scale: float = 0.0  # mm in one unit of a mesh or cloud, in place of `units`; 0 if not stated
    detector: Any = DEFAULT_DETECTOR  # of faces in photos: a name or, in Python, a detector

    def __post_init__(self) -> None:
        for field in fields(self):
            _check_value(field.name, field.type, getattr(self, field.name))
        if not isinstance(self.method, str) and not hasattr(self.method, "template"):
            raise Scan3dError(
                f"method must be text in quotes, or in Python a matcher, not {self.method!r:.40}"
            )
        is_own = all(hasattr(self.detector, member) for member in ("name", "detect"))
        if not is_own and not (isinstance(self.detector, str) and self.detector in DETECTORS):
            raise Scan3dError(
                f"detector must be one of {', '.join(DETECTORS)}, or in Python an object with name "
                f"and detect, not {self.detector!r:.40}"
            )
        if self.scale and self.units != "auto":
            raise Scan3dError("units and scale say the same thing; give only one of them")

    @property
    def millimetres(self) -> float | None:
        """In one unit of a mesh or cloud, if that is stated."""
        return self.scale or MILLIMETRES.get(self.units)

    @classmethod
    def from_toml(cls, text: str) -> "Settings":
        try:
            return cls().changed(**tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise Scan3dError(f"not sound TOML ({error}); correct that line") from error

    def to_toml(self) -> str:
        """A matcher or a detector is written by its name: a setting never names code to import."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values = {name: getattr(value, "name", value) for name, value in values.items()}
        texts = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
        return "".join(f"{name} = {text}\n" for name, text in texts.items())

    def changed(self, /, **changes: Any) -> "Settings":
        """These settings with every change that is not None."""
        names = [field.name for field in fields(self)]
        for key in sorted(changes.keys() - set(names)):
            likely = difflib.get_close_matches(key.lower(), names, n=1, cutoff=0.5)
            hint = f'did you mean "{likely[0]}"?' if likely else f"use one of {', '.join(names)}"
            raise Scan3dError(f'unknown setting "{key}": {hint}')
        given = {key: value for key, value in changes.items() if value is not None}
        if given.keys() & {"units", "scale"}:  # either one overrules both
            given = {"units": "auto", "scale": 0.0} | given
        return replace(self, **given)


def _check_value(name: str, kind: Any, value: object) -> None:
    choices = get_args(kind)
    if choices and value not in choices:
        raise Scan3dError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if kind is str and not isinstance(value, str):
        raise Scan3dError(f"{name} must be text in quotes, not {value!r}")
    if kind is float:
        low, high = RANGES[name]
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not low <= value <= high
        ):
            raise Scan3dError(f"{name} must be a number from {low} to {high}, not {value!r}")
