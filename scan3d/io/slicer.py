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
from scan3d.io.files import read_bytes, suffix_of

MARKED_MESHES = (".ply", ".obj", ".stl", ".vtk")
MARK_WITHIN = 2048  # bytes from a mesh file's start
SPACES = {"RAS": "RAS", "LPS": "LPS", "0": "RAS", "1": "LPS"}
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
STATUS, PLACED = 14, "2"  # Slicer 5 adds this column, and does not list it in the header
ESTIMATED = "estimated"  # a point's description, if the scan did not show it

Points = Iterator[tuple[str, Array]]


def space_of(scan: Path | None) -> str:
    if scan is None or suffix_of(scan) not in MARKED_MESHES or not scan.is_file():
        return "LPS"
    return "RAS" if b"SPACE=RAS" in read_bytes(scan)[:MARK_WITHIN] else "LPS"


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
        status = cells[STATUS].strip() if len(cells) > STATUS else ""
        if status in ("", PLACED) and cells[12:13] != [ESTIMATED]:
            yield cells[11], np.array(cells[1:4], float) * signs


def markups_text(points: dict[str, list[float]], estimated: Container[str], space: str) -> str:
    marks = [
        {"label": name, "position": point, "description": ESTIMATED * (name in estimated)}
        for name, point in points.items()
    ]
    markup = {"type": "Fiducial", "coordinateSystem": space, "controlPoints": marks}
    return json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=1)


def fiducials_text(points: dict[str, list[float]], estimated: Container[str], space: str) -> str:
    text = io.StringIO()
    text.write("# Markups fiducial file version = 4.11\n")
    text.write(f"# CoordinateSystem = {space}\n# columns = {COLUMNS}\n")
    csv.writer(text, lineterminator="\n").writerows(
        [number, *point, 0, 0, 0, 1, 1, 1, 0, name, ESTIMATED * (name in estimated), ""]
        for number, (name, point) in enumerate(points.items(), 1)
    )
    return text.getvalue().rstrip("\n")


def _signs(stated: str, wanted: str) -> Array:
    if stated.upper() not in SPACES:
        raise ReadError(f"its coordinate system is {stated[:20]}; save it as LPS or RAS")
    return np.array([1, 1, 1] if SPACES[stated.upper()] == wanted else [-1, -1, 1])
