"""A table of points that were marked on photos: path, name, x, y."""

from collections import Counter
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, about
from scan3d.io.files import read_text
from scan3d.io.landmark_tables import point_rows
from scan3d.io.tables import number


def read_marked_photos(path: Path) -> dict[Path, dict[str, Array]]:
    """Each photo's points by name. Paths are relative to the table."""
    photos: dict[Path, dict[str, Array]] = {}
    with about(path):
        rows, name_column, mark = point_rows(read_text(path))
        for line, row in rows:
            if not row.get("path") or not row[name_column]:
                raise ReadError(f"line {line} needs a path and a name, as well as x and y")
            points = photos.setdefault(path.parent / row["path"].replace("\\", "/"), {})
            name = row[name_column]
            if name in points:
                raise ReadError(f"line {line}: {row['path']} has {name} twice; keep one")
            points[name] = np.array([number(row[axis], mark, line) for axis in "xy"])
            if not np.isfinite(points[name]).all():
                raise ReadError(f"line {line}: {name} has no place; mark it, or remove the photo")
    return photos


def shared_names(marked: dict[str, list[str]]) -> list[str]:
    """The points that every photo has, from each one's own by its name; or an error."""
    counts = Counter(name for names in marked.values() for name in names)
    usual = [name for name, count in counts.items() if count > len(marked) / 2]
    for photo, names in marked.items():
        lacking = [name for name in usual if name not in names]
        extra = [name for name in names if name not in usual]
        if lacking or extra:
            faults = {"lacks": lacking, "has, unlike most,": extra}
            said = " and ".join(
                f"{verb} {', '.join(own[:5])}" for verb, own in faults.items() if own
            )
            raise ReadError(f"the photos have different points: {photo} {said}; mark all alike")
    return usual
