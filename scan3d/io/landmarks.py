"""Landmark files: CSV, MeshLab, 3D Slicer, menpo and Bosphorus."""

import json
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import ReadError, Scan3dError
from scan3d.io import slicer
from scan3d.io.files import as_path, parsing, read_bytes, read_text
from scan3d.io.landmark_tables import read_table, table_rows
from scan3d.io.tables import table_bytes
from scan3d.io.writer import write_files

Landmarks = dict[str, Array]
Labelled = Iterable[tuple[str, Any]]

IBUG_68 = {
    "gn": 8, "bo_r": 17, "bi_r": 21, "bi_l": 22, "bo_l": 26, "n": 27, "prn": 30, "sn": 33,
    "ex_r": 36, "en_r": 39, "en_l": 42, "ex_l": 45, "ch_r": 48, "ls": 51, "ch_l": 54, "li": 57,
}  # fmt: skip
MENPO_PARTS = ("chin", "leyebrow", "reyebrow", "nose", "leye", "reye", "mouth")
# Bosphorus's labels, with the subject's left and right. Its own files name the viewer's.
DESCRIPTIONS = {
    "prn": "Nose tip", "ls": "Upper lip outer middle", "li": "Lower lip outer middle",
    "sto": "Upper lip inner middle", "pg": "Chin middle",
    **{
        f"{name}_{side[0]}": label.format(side).capitalize()
        for side in ("left", "right")
        for name, label in {
            "bo": "Outer {} eyebrow", "bi": "Inner {} eyebrow", "ex": "Outer {} eye corner",
            "en": "Inner {} eye corner", "al": "{} nose peak", "ch": "{} mouth corner",
        }.items()
    },
}  # fmt: skip
ALIASES = {label.lower(): name for name, label in DESCRIPTIONS.items()} | {
    "pronasale": "prn", "nasion": "n", "subnasale": "sn", "pogonion": "pg", "gnathion": "gn",
}  # fmt: skip
OTHER_SIDE = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}
LANDMARK_SUFFIXES = (".csv", ".pp", ".json", ".fcsv", ".ljson", ".lm3")


def read_landmarks(path: str | Path, *, scan: str | Path | None = None) -> Landmarks:
    """Points by name, for the file `scan`: on its axes, and from its own rows of a table."""
    path = as_path(path)
    with parsing(path, "landmark"):
        found: Landmarks = {}
        for written, values in _labelled(path, as_path(scan) if scan else None):
            label = written.strip().lower()
            name = ALIASES.get(label, re.sub(r"[-. ]([lr])$", r"_\1", label))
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
    """
    path = as_path(path)
    write_files({path: landmark_bytes(path, landmarks, estimated, as_path(scan) if scan else None)})


def landmark_bytes(
    path: Path, landmarks: Landmarks, estimated: Container[str], scan: Path | None = None
) -> bytes:
    points = _as_lists(landmarks)
    flat = any(len(point) == 2 for point in points.values())
    match path.suffix.lower():
        case ".csv":
            return table_bytes(table_rows(points, estimated))
        case ".ljson":
            text = _menpo_text(points, estimated)
        case ".pp" if not flat:
            text = _meshlab_text(points, estimated)
        case ".json" if not flat:
            text = slicer.markups_text(points, estimated, slicer.space_of(scan))
        case ".fcsv" if not flat:
            text = slicer.fiducials_text(points, estimated, slicer.space_of(scan))
        case ".lm3" if not flat:
            text = _bosphorus_text(points, estimated)
        case _:
            kinds = ".csv, .ljson" if flat else ", ".join(LANDMARK_SUFFIXES)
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


def _labelled(path: Path, scan: Path | None) -> Labelled:
    match path.suffix.lower():
        case ".pp":
            return _meshlab(read_bytes(path))
        case ".json":
            return slicer.read_markups(read_text(path), slicer.space_of(scan))
        case ".fcsv":
            return slicer.read_fiducials(read_text(path), slicer.space_of(scan))
        case ".ljson":
            return _menpo(read_text(path))
        case ".lm3":
            return _bosphorus(read_bytes(path).decode("latin-1"))
    return read_table(path, scan)


def _meshlab(data: bytes) -> Labelled:
    if b"<!ENTITY" in data:
        raise ValueError("it defines XML entities")
    for point in ElementTree.fromstring(data).iter("point"):
        if point.get("active") != "0" and point.get("estimated") != "1":
            yield point.attrib["name"], [point.attrib[axis] for axis in "xyz"]


def _meshlab_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    root = ElementTree.Element("PickedPoints")
    for name, point in points.items():
        place = dict(zip("xyz", map(str, point)))
        element = ElementTree.SubElement(root, "point", place, active="1", name=name)
        if name in estimated:
            element.set("estimated", "1")
    return "<!DOCTYPE PickedPoints>\n" + ElementTree.tostring(root, "unicode")


def _menpo(text: str) -> Labelled:
    content = json.loads(text)
    for group in content.get("groups", {"": content}).values():
        points = group["landmarks"]["points"]
        parts = {mark["label"]: mark["mask"] for mark in group.get("labels", [])}
        estimated = parts.pop("estimated", [])
        own = {label: mask[0] for label, mask in parts.items() if len(mask) == 1}
        if parts.keys() >= set(MENPO_PARTS):  # some files list the parts in another order
            points = [points[i] for part in MENPO_PARTS for i in parts[part]]
        for name, i in (IBUG_68 if len(points) == 68 else own).items():
            if None not in points[i] and i not in estimated:
                yield name, _menpo_order(points[i])


def _menpo_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    labels = [{"label": name, "mask": [i]} for i, name in enumerate(points)]
    if unseen := [i for i, name in enumerate(points) if name in estimated]:
        labels.append({"label": "estimated", "mask": unseen})
    group = {"labels": labels, "landmarks": {"points": [*map(_menpo_order, points.values())]}}
    return json.dumps({"version": 3, "groups": {"LJSON": group}}, indent=1)


def _menpo_order(point: list[float]) -> list[float]:
    """Its pixels are y, x."""
    return point[::-1] if len(point) == 2 else point


def _bosphorus(text: str) -> Labelled:
    title, _, *rest = text.splitlines()
    count, *lines = (line for line in rest if line.strip())
    if len(lines) != 2 * int(count.split()[0]):
        raise ValueError("it does not hold as many landmarks as it states")
    estimated = title.partition("estimated: ")[2].split(", ")
    for label, point in zip(lines[::2], lines[1::2]):
        if label not in estimated:
            yield _sides_swapped(label), point.split()


def _bosphorus_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    labels = {name: _sides_swapped(DESCRIPTIONS.get(name, name)) for name in points}
    unseen = ", ".join(labels[name] for name in points if name in estimated)
    text = f"# Landmarks{'; estimated: ' * bool(unseen)}{unseen}\n\n{len(points)} landmarks"
    for name, (x, y, z) in points.items():
        text += f"\n{labels[name]}\n{x} {y} {z}"
    return text


def _sides_swapped(label: str) -> str:
    return " ".join(OTHER_SIDE.get(word, word) for word in label.split())
