"""The landmarks of many scans in one file: a CSV table, or TPS for morphometrics programs."""

import os
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from scan3d.core.errors import Scan3dError
from scan3d.io.inputs import Input
from scan3d.io.landmark_tables import table_rows
from scan3d.io.tables import table_bytes
from scan3d.io.writer import check_replaceable

SET_SUFFIXES = (".csv", ".tps")


class Specimen(NamedTuple):
    item: Input
    points: Mapping[str, Sequence[float]]  # on the input's axes and units
    estimated: Container[str]
    millimetres: float | None  # in one of those units; None for a photo


def check_set_file(path: Path) -> None:
    if path.suffix.lower() not in SET_SUFFIXES:
        raise Scan3dError(f"{path}: several scans' landmarks can be written as .csv or .tps")
    check_replaceable(path)


def landmark_set_bytes(path: Path, specimens: Sequence[Specimen]) -> bytes:
    """Each file is named as it is seen from the folder of `path`."""
    if len({specimen.millimetres is None for specimen in specimens}) > 1:
        raise Scan3dError(f"{path}: photos and scans cannot share it; write a file for each kind")
    folder = path.parent.resolve()
    names = [Path(os.path.relpath(s.item.path.resolve(), folder)).as_posix() for s in specimens]
    if path.suffix.lower() == ".tps":
        return "".join(map(_tps_record, specimens, names)).encode(errors="replace")
    header: list[object] = []
    rows = []
    for specimen, name in zip(specimens, names):
        header, *own = table_rows(specimen.points, specimen.estimated)
        about_scan = [name, specimen.item.subject or ""]
        rows += [[*about_scan, *row, specimen.millimetres or ""] for row in own]
    return table_bytes([["path", "subject", *header, "mm per unit"], *rows])


def _tps_record(specimen: Specimen, name: str) -> str:
    """TPS has no names and no marks. So a comment lists the points, and an estimated one is NaN."""
    is_photo = specimen.millimetres is None
    lines = [f"{'LM' if is_photo else 'LM3'}={len(specimen.points)}"]
    for label, point in specimen.points.items():
        is_missing = label in specimen.estimated
        lines.append(" ".join("NaN" if is_missing else f"{x:.9g}" for x in point))
    lines.append(f"ID={_one_field(name)}")
    if not is_photo:
        lines.append(f"SCALE={specimen.millimetres:.9g}")
    lines.append(f"COMMENT={','.join(map(_one_field, specimen.points))}")
    return "\n".join([*lines, ""])


def _one_field(text: str) -> str:
    """Readers split at spaces, and take any line with "=" for a keyword's."""
    return "_".join(text.replace("=", "_").split())
