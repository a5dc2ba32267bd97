"""Numbers as mesh formats write them: text, rows of differing lengths, indices and colours."""

import numpy as np

from scan3d.core.arrays import Array

INDEX_LIMIT = 2**31  # a mesh keeps its indices in 32 bits
LARGEST_16_BIT = 65535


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
    blank = characters <= ord(" ")
    word_ends = np.flatnonzero(blank[1:] > blank[:-1])
    line_ends = np.flatnonzero(characters == ord("\n"))
    words_so_far = np.searchsorted(word_ends, line_ends)
    return np.diff(words_so_far, prepend=0)


def run_starts(counts: Array) -> Array:
    """Where runs of these lengths start, when laid end to end: (2, 3, 1) gives 0 2 5."""
    return np.cumsum(counts) - counts


def leading(values: Array, counts: Array, width: int) -> Array:
    """The first `width` values (rows, width) of rows that are `counts` long."""
    if len(counts) and counts.min() < width:
        raise ValueError(f"a line has fewer than {width} numbers")
    if len(counts) and counts.min() == counts.max():
        return values.reshape(len(counts), -1)[:, :width]
    return values[run_starts(counts)[:, None] + np.arange(width)]


def as_indices(values: Array) -> Array:
    """Values that must be indices, as integers."""
    if values.dtype.kind == "f":
        is_whole = (np.abs(values) < INDEX_LIMIT) & (values == np.floor(values))
        if not is_whole.all():
            raise ValueError("an index is not a whole number")
    return values.astype(np.int64, copy=False)


def as_colours(values: Array) -> Array:
    """uint8 colours from fractions, bytes or 16-bit values."""
    values = np.nan_to_num(values.astype(np.float32).clip(0, LARGEST_16_BIT))
    brightest = values.max(initial=0)
    if brightest <= 1:
        values *= 255
    elif brightest > 255:
        values *= 255 / LARGEST_16_BIT
    return values.round().astype(np.uint8)


def _unclear_commas() -> ValueError:
    return ValueError("its numbers need . as their decimal mark, and spaces between them")
