"""Reading a head model, and checking that it is one. docs/model.md has the layout."""

from dataclasses import fields
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.model.head import DATA, HeadModel

# Each array's kind (NumPy's codes) and shape. A letter is a size that all its uses must share.
LAYOUT: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "mean": ("f", ("n", 3)),
    "triangles": ("iu", ("m", 3)),
    "identity": ("f", ("i", "n", 3)),
    "expression": ("f", ("e", "n", 3)),
    "expression_names": ("U", ("e",)),
    "directions": ("f", ("d", "n", 3)),
    "direction_names": ("U", ("d",)),
    "albedo": ("f", ("a", "n")),
    "albedo_names": ("U", ("a",)),
    "landmark_vertices": ("iu", ("l",)),
    "landmark_names": ("U", ("l",)),
    "sample_triangles": ("iu", (3600,)),
    "sample_weights": ("f", (3600, 3)),
}
INDEXES = {"triangles": "mean", "landmark_vertices": "mean", "sample_triangles": "triangles"}
NEEDED_NAMES = ("landmark_names", "direction_names", "albedo_names")  # all that the shipped one has


@cache
def default_model() -> HeadModel:
    return _read(DATA / "head.npz")


def load_model(path: str | Path) -> HeadModel:
    """A lab's head model, from an `.npz` file."""
    model = _read(Path(path))
    for array in NEEDED_NAMES:
        lacking = np.setdiff1d(getattr(default_model(), array), getattr(model, array))
        if len(lacking):
            raise _not_a_model(path, f"{array} lacks {', '.join(lacking)}")
    return model


def _read(path: Path) -> HeadModel:
    try:
        with np.load(path) as file:
            stored = {field.name: file[field.name] for field in fields(HeadModel)}
        arrays = {name: _widened(array) for name, array in stored.items()}
        _check_layout(arrays)
    except (OSError, KeyError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise _not_a_model(path, error) from error
    return HeadModel(**arrays)


def _widened(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def _check_layout(arrays: dict[str, Array]) -> None:
    sizes: dict[str | int, int] = {}
    for name, (kinds, layout) in LAYOUT.items():
        array = arrays[name]
        wanted = [
            axis if isinstance(axis, int) else sizes.setdefault(axis, size)
            for axis, size in zip(layout, array.shape)
        ]
        if array.ndim != len(layout) or array.shape != tuple(wanted) or not array.size:
            raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest")
        if array.dtype.kind not in kinds:
            raise ValueError(f"{name} holds {array.dtype}")
        if kinds == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} holds numbers that are not finite")
    for name, target in INDEXES.items():
        if arrays[name].min() < 0 or arrays[name].max() >= len(arrays[target]):
            raise ValueError(f"{name} points past the end of {target}")


def _not_a_model(path: str | Path, cause: object) -> ReadError:
    return ReadError(f"{path}: not a head model ({cause}); see docs/model.md")
