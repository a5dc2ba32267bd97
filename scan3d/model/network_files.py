"""The files behind a face network's name, and what they hold now."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from scan3d.core.errors import Scan3dError, require
from scan3d.model.digests import file_digest

DLIB_WEIGHTS = "dlib_face_recognition_resnet_model_v1.dat"


@dataclass(frozen=True)
class NetworkFile:
    """Two are equal if their content is, wherever they lie."""

    path: Path = field(compare=False)
    digest: str  # SHA-256
    is_dlib: bool


def network_files(name: str) -> tuple[NetworkFile, ...]:
    """dlib's weights, one ONNX file, or all the ONNX files of a model pack."""
    path = Path(name)
    try:
        if path.is_file():
            return (_as_it_is_now(path),)
        folder = path if path.is_dir() else _download(name)
        paths = sorted(folder.rglob(DLIB_WEIGHTS))[:1] or _onnx_files(folder)
        if not paths:
            raise Scan3dError(
                f"the folder does not hold {DLIB_WEIGHTS} or any ONNX file; put a network there"
            )
        return tuple(map(_as_it_is_now, paths))
    except OSError as error:
        raise Scan3dError(
            f"cannot be read ({error.strerror}); check the path and its rights"
        ) from error


def _onnx_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.[oO][nN][nN][xX]") if path.is_file())


def _as_it_is_now(path: Path) -> NetworkFile:
    return NetworkFile(path, file_digest(path), path.name == DLIB_WEIGHTS)


@cache
def _download(name: str) -> Path:
    if name.endswith(".onnx") or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise Scan3dError(
            "no such network; give an ONNX file, a folder of them, dlib's folder, "
            "or a Hugging Face name"
        )
    hub = require("huggingface_hub", "hub")
    try:
        folder = Path(hub.snapshot_download(name, allow_patterns="*.onnx"))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise Scan3dError(
            f"no ONNX network could be fetched ({cause}); check the name and the connection"
        ) from error
    if not _onnx_files(folder):
        raise Scan3dError("the repository holds no ONNX file; name one that does")
    return folder
