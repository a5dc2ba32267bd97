"""3D Slicer's markups, on the axes of the mesh that they go with.

Slicer's two spaces, RAS and LPS, differ in the signs of x and y. It names one in each file that it
saves, and takes an unmarked mesh to be LPS.
"""

import csv
import io
import json
import re
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.io.files import read_start, suffix_of

MARKED_MESHES = (".ply", ".obj", ".stl", ".vtk")
MARK_WITHIN = 2048  # bytes from a mesh file's start, where Slicer puts a comment
SPACES = {"RAS": "RAS", "LPS": "LPS", "0": "RAS", "1": "LPS"}  # older files give a number
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
# A row of an `.fcsv` file.
COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
POSITION_COLUMNS = slice(1, 4)
LABEL_COLUMN = 11
DESCRIPTION_COLUMN = 12
STATUS_COLUMN = 14  # Slicer 5 adds it, and does not list it in the header
PLACED = "2"  # as a status
NO_ROTATION = (0, 0, 0, 1)  # ow, ox, oy, oz
SHOWN_SELECTED_UNLOCKED = (1, 1, 0)  # vis, sel, lock
ESTIMATED = "estimated"  # a point's description, if the scan did not show it

Points = Iterator[tuple[str, Array]]


def space_of(scan: Path | None) -> str:
    """The space that a mesh file names in its header."""
    if scan is None or suffix_of(scan) not in MARKED_MESHES or not scan.is_file():
        return "LPS"
    return "RAS" if b"SPACE=RAS" in read_start(scan, MARK_WITHIN) else "LPS"


def read_markups(text: str, space: str) -> Points:
    for markup in json.loads(text)["markups"]:
        signs = _signs(markup.get("coordinateSystem", "LPS"), space)
        for point in markup.get("controlPoints", []):
            placed = point.get("positionStatus", "defined") == "defined"
            if placed and point.get("description") != ESTIMATED:
                yield point["label"], np.array(point["position"], float) * signs


def read_fiducials(text: str, space: str) -> Points:
    stated = re.search(r"CoordinateSystem\s*=\s*(\w+)", text)
    signs = _signs(stated[1] if stated else "RAS", space)
    lines = (line for line in text.splitlines() if line.strip() and line[0] != "#")
    for cells in csv.reader(lines):
        is_placed = _cell(cells, STATUS_COLUMN).strip() in ("", PLACED)
        if is_placed and _cell(cells, DESCRIPTION_COLUMN) != ESTIMATED:
            yield cells[LABEL_COLUMN], np.array(cells[POSITION_COLUMNS], float) * signs


def markups_text(points: dict[str, list[float]], estimated: Container[str], space: str) -> str:
    control_points = [
        {"label": name, "position": point, "description": _description(name, estimated)}
        for name, point in points.items()
    ]
    markup = {"type": "Fiducial", "coordinateSystem": space, "controlPoints": control_points}
    return json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1)


def fiducials_text(points: dict[str, list[float]], estimated: Container[str], space: str) -> str:
    text = io.StringIO()
    text.write("# Markups fiducial file version = 4.11\n")
    text.write(f"# CoordinateSystem = {space}\n# columns = {COLUMNS}\n")
    writer = csv.writer(text, lineterminator="\n")
    display = (*NO_ROTATION, *SHOWN_SELECTED_UNLOCKED)
    for number, (name, point) in enumerate(points.items(), 1):
        writer.writerow([number, *point, *display, name, _description(name, estimated), ""])
    return text.getvalue().rstrip("\n")


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _description(name: str, estimated: Container[str]) -> str:
    return ESTIMATED if name in estimated else ""


def _signs(stated: str, wanted: str) -> Array:
    """The factors (3,) that take a point from the `stated` space to the `wanted` one."""
    if stated.upper() not in SPACES:
        raise ReadError(f"its coordinate system is {stated[:20]}; save it as LPS or RAS")
    return np.array([1, 1, 1] if SPACES[stated.upper()] == wanted else [-1, -1, 1])
