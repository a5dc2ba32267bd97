"""The models that make and describe a face: those that ship, or a file from `train`."""

import io
import json
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scan3d.core.errors import ReadError
from scan3d.core.keys import SHORT_KEY, content_key
from scan3d.io.reads import note_reads
from scan3d.io.writer import write_files
from scan3d.model.digests import file_digest
from scan3d.model.head import DATA, HeadModel
from scan3d.model.head_file import default_model, load_model

NETWORK_FILES = (
    "detector.npz",
    "landmark_regressor.npz",
    "anchors.npz",
    "patterns.npz",
    "mediapipe/face_detection_short_range.tflite",
    "mediapipe/face_landmark.tflite",
)


class Adjustment(NamedTuple):
    """How a lab's own people score by one matcher, on the scale of the calibration that ships."""

    shift: float  # strangers' mean
    scale: float  # the spread of one probe's scores with them
    offset: float  # of that spread: how far a probe's mean lies from `shift`
    separation: float  # a factor on what one person's faces are expected to score


@dataclass(frozen=True, eq=False)
class Models:
    head: HeadModel
    calibration: dict[str, Adjustment] = field(default_factory=dict)  # by "matcher/basis"
    path: str | None = None  # of its file, "" for what ships, and None if it is only in memory

    @cached_property
    def keys(self) -> dict[str, str]:
        """A hash of each model's content."""
        return {"head": self.head.key, "networks": _networks_key()}

    @property
    def key(self) -> str:
        """It changes whenever a face, or a feature of one, could."""
        return "-".join(self.keys.values())

    def save(self, path: Path) -> None:
        """The file holds statistics of people's faces, so it is private."""
        file = io.BytesIO()
        np.savez_compressed(file, adjustments=json.dumps(self.calibration), **self.head.arrays())
        write_files({path: file.getvalue()}, private=True)

    def __reduce__(self) -> tuple[Any, ...]:
        # Every face that a worker sends back refers to its models, which are megabytes.
        if self.path is None:
            return Models, (self.head, self.calibration)
        return load_models, (self.path,)


def load_models(path: str = "") -> Models:
    """The models in a file or, with no path, those that ship. Each content is loaded once."""
    if not path:
        return _shipped()
    note_reads([Path(path)])
    try:
        return _from_file(path, file_digest(Path(path)))
    except OSError as error:
        raise ReadError(
            f"{path}: the model cannot be opened ({error.strerror}); check the path"
        ) from error


@cache
def _shipped() -> Models:
    return Models(default_model(), path="")


@lru_cache(maxsize=4)
def _from_file(path: str, _digest: str) -> Models:
    return Models(load_model(path), _calibration_in(path), path)


def _calibration_in(path: str) -> dict[str, Adjustment]:
    try:
        with np.load(path) as file:
            rows = json.loads(str(file.get("adjustments", "{}")))
        table = {name: Adjustment(*map(float, row)) for name, row in rows.items()}
        for name, adjustment in table.items():
            if not (np.isfinite(adjustment).all() and min(adjustment[1:]) > 0):
                raise ValueError(f"{name} needs a finite shift, and three numbers above 0")
    except (ValueError, TypeError, AttributeError) as error:
        raise ReadError(
            f"{path}: its calibration cannot be used ({error}); see docs/model.md"
        ) from error
    return table


@cache
def _networks_key() -> str:
    digests = [file_digest(DATA / name) for name in NETWORK_FILES]
    return content_key(digests)[:SHORT_KEY]
