"""Numbers and polygons, as mesh formats write them."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.limits import within_limit


def numbers(text: bytes, kind: type = float) -> Array:
    """The numbers in text that holds nothing else but white space.

    Programs that obey a German or French locale write commas for decimal points.
    """
    if not text or text.isspace():
        return np.empty(0, kind)
    has_commas = b"," in text
    if has_commas and (b"." in text or kind is not float):
        raise _unclear_commas()
    try:
        return np.fromstring(text.replace(b",", b".") if has_commas else text, kind, sep=" ")
    except ValueError:
        if has_commas:
            raise _unclear_commas() from None
        raise ValueError("a word stands where a number should") from None


def words_per_line(text: bytes) -> Array:
    """How many words each line has. The text ends with a line feed."""
    characters = np.frombuffer(text, np.uint8)
    blank = characters <= 32
    word_ends = np.flatnonzero(blank[1:] > blank[:-1])
    return np.diff(np.searchsorted(word_ends, np.flatnonzero(characters == 10)), prepend=0)


def leading(values: Array, counts: Array, width: int) -> Array:
    """The first `width` values (rows, width) of rows that are `counts` long."""
    if len(counts) and counts.min() < width:
        raise ValueError(f"a line has fewer than {width} numbers")
    if len(counts) and counts.min() == counts.max():
        return values.reshape(len(counts), -1)[:, :width]
    return values[(np.cumsum(counts) - counts)[:, None] + np.arange(width)]


def whole(values: Array) -> Array:
    """Values that must be indices, as integers."""
    if values.dtype.kind == "f" and not (np.abs(values) < 2**31).all():
        raise ValueError("an index is not a whole number")
    return values.astype(np.int64, copy=False)


def ranks(counts: Array) -> Array:
    """0, 1, ... within each of several runs: (2, 3) gives 0 1 0 1 2."""
    return np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)


def fans(counts: Array) -> Array:
    """Triangles (m, 3) that cover polygons of `counts` corners, as places in the corner list."""
    if (counts == 3).all():
        return np.arange(3 * within_limit(len(counts), "triangles"), dtype=np.int32).reshape(-1, 3)
    first, step = _triangle_steps(counts)
    return np.stack([first, first + step + 1, first + step + 2], 1)


def strips(counts: Array) -> Array:
    """As `fans`, for strips, whose winding alternates."""
    first, step = _triangle_steps(counts)
    return (first + step)[:, None] + np.where(step[:, None] % 2, (1, 0, 2), (0, 1, 2))


def runs_between_markers(indices: Array) -> tuple[Array, Array]:
    """Counts and corners of lists that -1 separates."""
    ends = np.r_[np.flatnonzero(indices < 0), len(indices)]
    return np.diff(ends, prepend=-1) - 1, indices[indices >= 0]


def counted_runs(values: Array, rows: int) -> tuple[Array, Array]:
    """Counts and corners of `rows` lists that each start with their length."""
    values = whole(values)
    if len(values) == 4 * rows and (values[::4] == 3).all():
        return values[::4], values.reshape(-1, 4)[:, 1:].ravel()
    heads, at, listed = [], 0, values.tolist()
    for _ in range(rows):
        heads.append(at)
        at += 1 + within_limit(listed[at], "points")
    if at != len(values):
        raise ValueError("its polygons do not match their stated count")
    return values[heads], np.delete(values, heads)


def as_colours(values: Array) -> Array:
    """uint8 colours from fractions, bytes or 16-bit values."""
    values = np.nan_to_num(values.astype(np.float32).clip(0, 65535))
    top = values.max(initial=0)
    return (values * (255 if top <= 1 else 1 if top <= 255 else 1 / 257)).round().astype(np.uint8)


def _unclear_commas() -> ValueError:
    return ValueError("its numbers need . as their decimal mark, and spaces between them")


def _triangle_steps(counts: Array) -> tuple[Array, Array]:
    triangles = (counts - 2).clip(0)
    within_limit(triangles.sum(), "triangles")
    return (np.cumsum(counts) - counts).repeat(triangles), ranks(triangles)
