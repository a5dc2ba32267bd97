"""Landmark files: CSV, MeshLab, 3D Slicer, menpo and Bosphorus."""

import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import ReadError, Scan3dError
from scan3d.io import bosphorus, menpo, meshlab, slicer
from scan3d.io.files import as_path, parsing, read_bytes, read_text
from scan3d.io.landmark_tables import read_table, table_rows
from scan3d.io.tables import table_bytes
from scan3d.io.writer import write_files

Landmarks = dict[str, Array]

# Other labels for our landmarks, in lower case.
ALIASES = {
    "pronasale": "prn",
    "nasion": "n",
    "subnasale": "sn",
    "pogonion": "pg",
    "gnathion": "gn",
    **{label.lower(): name for name, label in bosphorus.LABELS.items()},
}
SIDE_SUFFIX = re.compile(r"[-. ]([lr])$")  # as in "en-l", for our "en_l"
LANDMARK_SUFFIXES = (".csv", ".pp", ".json", ".fcsv", ".ljson", ".lm3")


def read_landmarks(path: str | Path, *, scan: str | Path | None = None) -> Landmarks:
    """Points by name, for the file `scan`: on its axes, and from its own rows of a table.

    >>> samples = scan3d.sample_scans()
    >>> points = scan3d.read_landmarks(samples / "landmarks.csv", scan=samples / "enrol/s0000.png")
    >>> points["prn"].shape
    (3,)
    """
    path = as_path(path)
    with parsing(path, "landmark"):
        found: Landmarks = {}
        for label, values in _labelled(path, as_path(scan) if scan else None):
            name = _our_name(label)
            point = np.array(values, float)
            if not name and name in found:
                raise ReadError("several of its points have no name; name or remove them")
            if point.shape not in ((2,), (3,)) or not np.isfinite(point).all():
                raise ReadError(f"{name} is not a point; correct or remove it")
            if not np.array_equal(found.setdefault(name, point), point):
                raise ReadError(f"{name} stands twice, in different places; keep one")
        if not found:
            raise ReadError("it holds no landmark; place some, named as in docs/landmarks.md")
        return found


def write_landmarks(
    path: str | Path,
    landmarks: Landmarks,
    *,
    estimated: Container[str] = (),
    scan: str | Path | None = None,
) -> None:
    """Write points by name, in the format of the file's extension, with the `estimated` marked.

    Slicer's formats are put in the space that the mesh file `scan` names.

    >>> scan3d.write_landmarks("points.pp", {"prn": (0, 0, 0), "n": (0, 40, -15)})
    >>> scan3d.read_landmarks("points.pp")["n"].tolist()
    [0.0, 40.0, -15.0]
    """
    path = as_path(path)
    scan_path = as_path(scan) if scan else None
    write_files({path: landmark_bytes(path, landmarks, estimated, scan_path)})


def landmark_bytes(
    path: Path, landmarks: Landmarks, estimated: Container[str], scan: Path | None = None
) -> bytes:
    points = _as_lists(landmarks)
    is_2d = any(len(point) == 2 for point in points.values())
    match path.suffix.lower():
        case ".csv":
            return table_bytes(table_rows(points, estimated))
        case ".ljson":
            text = menpo.ljson_text(points, estimated)
        case ".pp" if not is_2d:
            text = meshlab.picked_points_text(points, estimated)
        case ".json" if not is_2d:
            text = slicer.markups_text(points, estimated, slicer.space_of(scan))
        case ".fcsv" if not is_2d:
            text = slicer.fiducials_text(points, estimated, slicer.space_of(scan))
        case ".lm3" if not is_2d:
            text = bosphorus.lm3_text(points, estimated)
        case _:
            kinds = ".csv, .ljson" if is_2d else ", ".join(LANDMARK_SUFFIXES)
            raise Scan3dError(f"{path}: these landmarks can be written as {kinds}")
    return text.encode() + b"\n"


def _as_lists(landmarks: Landmarks) -> dict[str, list[float]]:
    wanted = "points by name, as face.landmarks is"
    if not isinstance(landmarks, Mapping):
        raise Scan3dError(f"a {type(landmarks).__name__} is not {wanted}")
    points = {str(name): as_numbers(point, "a point") for name, point in landmarks.items()}
    if not {point.shape for point in points.values()} <= {(2,), (3,)}:
        raise Scan3dError(f"each landmark must be x, y or x, y, z; give {wanted}")
    return {name: point.tolist() for name, point in points.items()}


def _our_name(label: str) -> str:
    label = label.strip().lower()
    return ALIASES.get(label, SIDE_SUFFIX.sub(r"_\1", label))


def _labelled(path: Path, scan: Path | None) -> Iterable[tuple[str, Any]]:
    """Each point's label and coordinates, as the file has them."""
    match path.suffix.lower():
        case ".pp":
            return meshlab.read_picked_points(read_bytes(path))
        case ".json":
            return slicer.read_markups(read_text(path), slicer.space_of(scan))
        case ".fcsv":
            return slicer.read_fiducials(read_text(path), slicer.space_of(scan))
        case ".ljson":
            return menpo.read_ljson(read_text(path))
        case ".lm3":
            return bosphorus.read_lm3(read_bytes(path).decode("latin-1"))
    return read_table(path, scan)
