"""Polygons and strips as mesh formats list them, and the triangles that cover them.

A list of polygons is two flat arrays: `counts`, how many corners each has, and all the corners.
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_indices, run_starts

END_MARKER = -1  # of a polygon or strip, in a list of indices
TRIANGLE_RUN = 4  # values: the count 3, and three corners


def runs_between_markers(indices: Array) -> tuple[Array, Array]:
    """Counts and corners of lists that `END_MARKER` separates."""
    ends = np.r_[np.flatnonzero(indices < 0), len(indices)]
    counts = np.diff(ends, prepend=-1) - 1
    return counts, indices[indices >= 0]


def counted_runs(values: Array, rows: int) -> tuple[Array, Array]:
    """Counts and corners of `rows` lists that each start with their length."""
    values = as_indices(values)
    if len(values) == TRIANGLE_RUN * rows and (values[::TRIANGLE_RUN] == 3).all():
        table = values.reshape(-1, TRIANGLE_RUN)
        return table[:, 0], table[:, 1:].ravel()
    listed = values.tolist()
    starts = []
    position = 0
    for _ in range(rows):
        starts.append(position)
        position += 1 + within_limit(listed[position], "points")
    if position != len(values):
        raise ValueError("its polygons do not match their stated count")
    return values[starts], np.delete(values, starts)


def ranks(counts: Array) -> Array:
    """0, 1, ... within each of several runs: (2, 3) gives 0 1 0 1 2."""
    return np.arange(counts.sum()) - run_starts(counts).repeat(counts)


def triangle_counts(counts: Array) -> Array:
    """How many triangles cover each polygon or strip."""
    return (counts - 2).clip(0)


def fans(counts: Array) -> Array:
    """Triangles (m, 3) that cover polygons of `counts` corners, as places in the corner list."""
    if (counts == 3).all():
        triangles = within_limit(len(counts), "triangles")
        return np.arange(3 * triangles, dtype=np.int32).reshape(-1, 3)
    first, step = _triangle_steps(counts)
    return np.stack([first, first + step + 1, first + step + 2], 1)


def strips(counts: Array) -> Array:
    """As `fans`, for strips, whose winding alternates."""
    first, step = _triangle_steps(counts)
    return (first + step)[:, None] + np.where(step[:, None] % 2, (1, 0, 2), (0, 1, 2))


def _triangle_steps(counts: Array) -> tuple[Array, Array]:
    """For each triangle, where its polygon's corners start, and its number within the polygon."""
    triangles = triangle_counts(counts)
    within_limit(triangles.sum(), "triangles")
    return run_starts(counts).repeat(triangles), ranks(triangles)
