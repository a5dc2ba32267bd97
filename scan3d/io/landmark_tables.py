"""Landmarks in a CSV table, which may serve many scans."""

import re
from collections.abc import Container
from pathlib import Path, PureWindowsPath

import numpy as np

from scan3d.core.errors import ReadError
from scan3d.io.files import read_text
from scan3d.io.tables import Row, decimal_mark, number, read_rows

NAME_COLUMNS = ("name", "label", "landmark")
SUMMARY = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|mean|average|median|count|n ?=.*)\W*")
LANDMARK_NAME = re.compile(r"(?i)[a-z]{1,3}([-_. ][lr])?")  # as "prn" and "en_l" are

Point = tuple[str, list[float]]


def read_table(path: Path, scan: Path | None) -> list[Point]:
    rows = read_rows(read_text(path), {"x", "y"})
    key = next((name for name in NAME_COLUMNS if rows and name in rows[0][1]), None)
    if not rows or not key:
        raise ReadError("its points have no names; give it the columns name, x, y, z")
    rows = [(line, row) for line, row in rows if not _is_summary(row, key)]
    mark = decimal_mark(row.get(axis, "") for _, row in rows for axis in "xyz")
    rows = _rows_of(scan, rows, path.parent)
    axes = "xyz" if any(row.get("z") for _, row in rows) else "xy"
    rows = [(line, row) for line, row in rows if any(row[axis] for axis in axes)]
    points = [(row[key], [number(row[axis], mark, line) for axis in axes]) for line, row in rows]
    if _ends_in_summary(points):
        points.pop()
    seen = (row.get("estimated", "").lower() not in ("yes", "true", "1") for _, row in rows)
    return [point for point, is_seen in zip(points, seen) if is_seen]


def names_its_scans(path: Path) -> bool:
    """Whether a landmark file says which scan each point belongs to."""
    try:
        rows = read_rows(read_text(path), {"x", "y", "path"})
    except ReadError:  # reading its landmarks says why
        return True
    return any(row["path"] for _, row in rows or ())


def table_rows(points: dict[str, list[float]], estimated: Container[str]) -> list[list[object]]:
    axes = "xyz"[: min(map(len, points.values()), default=3)]
    rows = [[name, *point, "yes" if name in estimated else "no"] for name, point in points.items()]
    return [["name", *axes, "estimated"], *rows]


def _rows_of(scan: Path | None, rows: list[Row], folder: Path) -> list[Row]:
    """A row with a path serves that file alone."""
    paths = {row["path"] for _, row in rows if row.get("path")}
    if not paths or (scan is None and len(paths) == 1):
        return rows
    if scan is None:
        raise ReadError("it holds the landmarks of several scans; say which with scan=")
    own = {path for path in paths if _same_file(folder, path, scan)}
    if not own:
        raise ReadError(
            f"no row has {scan} as its path; add its landmarks, with the path as seen from the "
            "table's own folder"
        )
    return [(line, row) for line, row in rows if row["path"] in own]


def _same_file(folder: Path, written: str, scan: Path) -> bool:
    listed = PureWindowsPath(written)
    return listed.name == scan.name and (folder / listed.as_posix()).resolve() == scan.resolve()


def _is_summary(row: dict[str, str], key: str) -> bool:
    label = row[key] or next(iter(row.values()))
    return bool(SUMMARY.fullmatch(label))


def _ends_in_summary(points: list[Point]) -> bool:
    """Whether the last row, in whatever language, is the sum or the mean of the others."""
    if len(points) < 4 or LANDMARK_NAME.fullmatch(points[-1][0]):
        return False
    *others, last = (values for _, values in points)
    summaries = np.sum(others, axis=0), np.mean(others, axis=0)
    rounding = 1e-3 * np.abs(others).max()
    return any(np.allclose(last, summary, rtol=1e-3, atol=rounding) for summary in summaries)
