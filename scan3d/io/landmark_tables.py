"""Landmarks in a CSV table, which may serve many scans."""

import re
from collections.abc import Container, Mapping, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from scan3d.core.errors import ReadError
from scan3d.io.files import read_text
from scan3d.io.tables import AXES, SUMMARY, Row, decimal_mark, number, read_rows

NAME_COLUMNS = ("name", "label", "landmark")
LANDMARK_NAME = re.compile(r"(?i)[a-z]{1,3}([-_. ][lr])?")  # as "prn" and "en_l" are
FEWEST_SUMMED = 3  # rows; a landmark may well lie midway between two others
SUMMARY_TOLERANCE = 1e-3  # relative, as a spreadsheet rounds the numbers that it saves

Point = tuple[str, list[float]]


def read_table(path: Path, scan: Path | None) -> list[Point]:
    """The named points that serve this scan, without those marked as estimated."""
    rows, name_column, mark = point_rows(read_text(path))
    rows = _rows_of(scan, rows, path.parent)
    has_z = any(row.get("z") for _, row in rows)
    axes = AXES if has_z else AXES[:2]
    rows = [(line, row) for line, row in rows if any(row[axis] for axis in axes)]
    points = []
    for line, row in rows:
        coordinates = [number(row[axis], mark, line) for axis in axes]
        points.append((row[name_column], coordinates))
    if _ends_in_summary(points):
        points.pop()
    return [point for point, (_, row) in zip(points, rows) if not _is_estimated(row)]


def point_rows(text: str) -> tuple[list[Row], str, str]:
    """A table's rows without its totals, the column of their names, and their decimal mark."""
    rows = read_rows(text, {"x", "y"}) or []
    name_column = _name_column(rows)
    rows = [(line, row) for line, row in rows if not _is_summary(row, name_column)]
    return rows, name_column, decimal_mark(row.get(axis, "") for _, row in rows for axis in AXES)


def names_its_scans(path: Path) -> bool:
    """Whether a landmark file says which scan each point belongs to."""
    try:
        rows = read_rows(read_text(path), {"x", "y", "path"})
    except ReadError:  # reading its landmarks says why
        return True
    return any(row["path"] for _, row in rows or ())


def table_rows(
    points: Mapping[str, Sequence[float]], estimated: Container[str]
) -> list[list[object]]:
    dimensions = min(map(len, points.values()), default=3)
    rows: list[list[object]] = [["name", *AXES[:dimensions], "estimated"]]
    for name, point in points.items():
        rows.append([name, *point, "yes" if name in estimated else "no"])
    return rows


def _name_column(rows: list[Row]) -> str:
    columns = rows[0][1] if rows else {}
    for name in NAME_COLUMNS:
        if name in columns:
            return name
    raise ReadError("its points have no names; give it the columns name, x, y, z")


def _rows_of(scan: Path | None, rows: list[Row], folder: Path) -> list[Row]:
    """A row with a path serves that file alone."""
    paths = {row["path"] for _, row in rows if row.get("path")}
    if not paths or (scan is None and len(paths) == 1):
        return rows
    if scan is None:
        raise ReadError("it holds the landmarks of several scans; say which with scan=")
    matching = {path for path in paths if _same_file(folder, path, scan)}
    if not matching:
        raise ReadError(
            f"no row has {scan} as its path; add its landmarks, with the path as seen from the "
            "table's own folder"
        )
    return [(line, row) for line, row in rows if row["path"] in matching]


def _same_file(folder: Path, written: str, scan: Path) -> bool:
    listed = PureWindowsPath(written)
    return listed.name == scan.name and (folder / listed.as_posix()).resolve() == scan.resolve()


def _is_estimated(row: dict[str, str]) -> bool:
    return row.get("estimated", "").lower() in ("yes", "true", "1")


def _is_summary(row: dict[str, str], name_column: str) -> bool:
    first_cell = next(iter(row.values()))
    label = row[name_column] or first_cell
    return bool(SUMMARY.fullmatch(label))


def _ends_in_summary(points: list[Point]) -> bool:
    """Whether the last row, in whatever language, is the sum or the mean of the others."""
    if len(points) <= FEWEST_SUMMED:
        return False
    last_name, last = points[-1]
    if LANDMARK_NAME.fullmatch(last_name):
        return False
    others = [coordinates for _, coordinates in points[:-1]]
    rounding = SUMMARY_TOLERANCE * np.abs(others).max()
    return any(
        np.allclose(last, summary, rtol=SUMMARY_TOLERANCE, atol=rounding)
        for summary in (np.sum(others, axis=0), np.mean(others, axis=0))
    )
