"""Landmark files: CSV, MeshLab, 3D Slicer, menpo and Bosphorus."""

import csv
import json
import re
from collections.abc import Container, Iterable
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, Scan3dError
from scan3d.io.files import parsing, read_bytes, read_text, writing
from scan3d.io.tables import decimal_mark, number, read_rows, write_table

Landmarks = dict[str, Array]
IBUG_68 = {
    "gn": 8, "bo_r": 17, "bi_r": 21, "bi_l": 22, "bo_l": 26, "n": 27, "prn": 30, "sn": 33,
    "ex_r": 36, "en_r": 39, "en_l": 42, "ex_l": 45, "ch_r": 48, "ls": 51, "ch_l": 54, "li": 57,
}  # fmt: skip
MENPO_PARTS = ("chin", "leyebrow", "reyebrow", "nose", "leye", "reye", "mouth")
BOSPHORUS = {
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
ALIASES = {label.lower(): name for name, label in BOSPHORUS.items()} | {
    "pronasale": "prn", "nasion": "n", "subnasale": "sn", "pogonion": "pg", "gnathion": "gn",
}  # fmt: skip
RAS_TO_LPS = np.array([-1, -1, 1])  # Slicer saves meshes as LPS, so those are the scan's own axes
SLICER_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
LANDMARK_SUFFIXES = (".csv", ".pp", ".json", ".fcsv", ".ljson", ".lm3")


def read_landmarks(path: str | Path, *, scan: str | Path | None = None) -> Landmarks:
    """Points by name. A CSV with a `path` column may serve many scans: `scan` says which."""
    path = Path(path)
    readers = {
        ".pp": _meshlab,
        ".json": _slicer,
        ".fcsv": _fiducials,
        ".ljson": _menpo,
        ".lm3": _bosphorus,
    }
    with parsing(path, "landmark"):
        reader = readers.get(path.suffix.lower())
        found: Landmarks = {}
        for label, values in reader(path) if reader else _table(path, scan):
            label, point = label.strip().lower(), np.array(values, float)
            name = ALIASES.get(label, re.sub(r"[-. ]([lr])$", r"_\1", label))
            if point.shape not in ((2,), (3,)) or not np.isfinite(point).all():
                raise ReadError(f"{name} is not a point; correct or remove it")
            if not np.array_equal(found.setdefault(name, point), point):
                raise ReadError(f"{name} stands twice, in different places; keep one")
        if not found:
            raise ReadError("it holds no landmark; place some, named as in docs/landmarks.md")
        return found


def write_landmarks(
    path: str | Path, landmarks: Landmarks, *, estimated: Container[str] = ()
) -> None:
    """Write points by name, in the format of the file's extension. CSV marks the `estimated`."""
    path, points = Path(path), {name: [*map(float, point)] for name, point in landmarks.items()}
    flat = any(len(point) == 2 for point in points.values())
    match path.suffix.lower():
        case ".csv":
            return write_table(
                path,
                ["name", *"xyz"[: 3 - flat], "estimated"],
                ([k, *p, "yes" if k in estimated else "no"] for k, p in points.items()),
            )
        case ".ljson":
            labels = [{"label": name, "mask": [i]} for i, name in enumerate(points)]
            group = {
                "labels": labels,
                "landmarks": {"points": [p[::-1] if flat else p for p in points.values()]},
            }
            text = json.dumps({"version": 3, "groups": {"LJSON": group}}, indent=1)
        case ".pp" if not flat:
            root = ElementTree.Element("PickedPoints")
            for name, point in points.items():
                ElementTree.SubElement(
                    root, "point", dict(zip("xyz", map(str, point))), active="1", name=name
                )
            text = "<!DOCTYPE PickedPoints>\n" + ElementTree.tostring(root, "unicode")
        case ".json" if not flat:
            marks = [{"label": name, "position": point} for name, point in points.items()]
            markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": marks}
            text = json.dumps({"@schema": SLICER_SCHEMA, "markups": [markup]}, indent=1)
        case ".fcsv" if not flat:
            text = "# Markups fiducial file version = 4.11\n# CoordinateSystem = LPS\n"
            text += "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
            for i, (name, (x, y, z)) in enumerate(points.items(), 1):
                text += f"\n{i},{x},{y},{z},0,0,0,1,1,1,0,{name},,"
        case ".lm3" if not flat:
            text = f"# Landmarks\n\n{len(points)} landmarks"
            for name, (x, y, z) in points.items():
                text += f"\n{BOSPHORUS.get(name, name)}\n{x} {y} {z}"
        case _:
            kinds = ".csv, .ljson" if flat else ", ".join(LANDMARK_SUFFIXES)
            raise Scan3dError(f"{path}: these landmarks can be written as {kinds}")
    with writing(path):
        path.write_text(text + "\n", encoding="utf-8")
    return None


def _table(path: Path, scan: str | Path | None) -> Iterable[tuple[str, Any]]:
    text = read_text(path)
    rows = read_rows(text, {"x", "y"})
    key = next((k for k in ("name", "label", "landmark") if rows and k in rows[0][1]), None)
    if not rows or not key:
        raise ReadError("its points have no names; give it the columns name, x, y, z")
    mark = decimal_mark(row.get(axis, "") for _, row in rows for axis in "xyz")
    if len({row.get("path") for _, row in rows}) > 1:
        rows = [
            (line, row)
            for line, row in rows
            if scan and _same_file(path.parent, row["path"], Path(scan))
        ]
        if not rows:
            raise ReadError(f"no row has {scan or 'a single scan'} as its path; add its landmarks")
    axes = "xyz" if any(row.get("z") for _, row in rows) else "xy"
    for line, row in rows:
        if any(row[axis] for axis in axes) and row.get("estimated", "").lower() != "yes":
            yield row[key], [number(row[axis], mark, line) for axis in axes]


def _same_file(folder: Path, written: str, scan: Path) -> bool:
    listed = PureWindowsPath(written)
    return listed.name == scan.name and (folder / listed.as_posix()).resolve() == scan.resolve()


def _meshlab(path: Path) -> Iterable[tuple[str, Any]]:
    if b"<!ENTITY" in (data := read_bytes(path)):
        raise ValueError("it defines XML entities")
    for point in ElementTree.fromstring(data).iter("point"):
        if point.get("active") != "0":
            yield point.attrib["name"], [point.attrib[axis] for axis in "xyz"]


def _slicer(path: Path) -> Iterable[tuple[str, Any]]:
    for markup in json.loads(read_text(path))["markups"]:
        signs = {"LPS": 1, "RAS": RAS_TO_LPS}[markup.get("coordinateSystem", "LPS")]
        for point in markup.get("controlPoints", []):
            if point.get("positionStatus", "defined") == "defined":
                yield point["label"], np.array(point["position"], float) * signs


def _fiducials(path: Path) -> Iterable[tuple[str, Any]]:
    text = read_text(path)
    signs = 1 if re.search(r"CoordinateSystem\s*=\s*(LPS|1)", text) else RAS_TO_LPS
    for cells in csv.reader(line for line in text.splitlines() if line.strip() and line[0] != "#"):
        yield cells[11], np.array(cells[1:4], float) * signs


def _menpo(path: Path) -> Iterable[tuple[str, Any]]:
    content = json.loads(read_text(path))
    for group in content.get("groups", {"": content}).values():
        points = group["landmarks"]["points"]
        parts = {mark["label"]: mark["mask"] for mark in group.get("labels", [])}
        own = {label: mask[0] for label, mask in parts.items() if len(mask) == 1}
        if parts.keys() >= set(MENPO_PARTS):  # some files list the parts in another order
            points = [points[i] for part in MENPO_PARTS for i in parts[part]]
        for name, i in (IBUG_68 if len(points) == 68 else own).items():
            if None not in points[i]:
                yield name, points[i][::-1] if len(points[i]) == 2 else points[i]  # pixels are y, x


def _bosphorus(path: Path) -> Iterable[tuple[str, Any]]:
    lines = [line for line in read_bytes(path).decode("latin-1").splitlines()[2:] if line.strip()]
    if len(lines) != 1 + 2 * int(lines[0].split()[0]):
        raise ValueError("it does not hold as many landmarks as it states")
    return zip(lines[1::2], map(str.split, lines[2::2]))
