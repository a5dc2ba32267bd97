"""A head model with the calibration that goes with it: what ships, or what `train` writes."""

import hashlib
import io
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from scan3d.core.errors import ReadError
from scan3d.io.reads import note_reads
from scan3d.io.writer import write_files
from scan3d.model.head import DATA, HeadModel, default_model, load_model

Calibration = dict[str, list[float]]  # "method/pairing": mean and spread of strangers' raw scores


@dataclass(frozen=True, eq=False)
class Trained:
    model: HeadModel
    calibration: Calibration

    def save(self, path: Path) -> None:
        """The file holds statistics of people's faces, so it is private."""
        file = io.BytesIO()
        np.savez_compressed(file, calibration=json.dumps(self.calibration), **self.model.arrays())
        write_files({path: file.getvalue()}, private=True)


def load_trained(path: str = "") -> Trained:
    """The file's model, or with no path the one that ships."""
    if not path:
        return _load("", "")
    note_reads([Path(path)])
    try:
        with Path(path).open("rb") as file:
            return _load(path, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        raise ReadError(
            f"{path}: the model cannot be opened ({error.strerror}); check the path"
        ) from error


@lru_cache(maxsize=4)
def _load(path: str, _digest: str) -> Trained:
    calibration = json.loads((DATA / "calibration.json").read_bytes())
    if not path:
        return Trained(default_model(), calibration)
    model = load_model(path)
    with np.load(path) as file:
        own = json.loads(str(file["calibration"])) if "calibration" in file else {}
    return Trained(model, calibration | own)
