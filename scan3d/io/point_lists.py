"""Points as lines of text: `.xyz`, `.pts`, `.asc` and `.csv`."""

import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import NOT_METRIC, Cloud, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, numbers, words_per_line
from scan3d.io.point_columns import (
    ONLY_NUMBERS,
    SAMPLE_LINES,
    colour_names,
    find_layout,
    kept_columns,
)
from scan3d.io.tables import AXES, MINUS_SIGN, decimal_mark, thousands_mark
from scan3d.io.writer import Files

SEPARATORS = bytes.maketrans(b',;|"', b"    ")
NO_BREAK_SPACE = "\u00a0"
COMMENT = re.compile(rb"(?:#|//).*")
QUOTED_CELL = re.compile(rb'"[^"\n]*"')
OTHER_SEPARATOR = re.compile(rb"[;|]|\d[ \t]+[-+\d]")  # than a comma, between numbers
THOUSANDS_COMMA = re.compile(rb",(?=\d{3}[.,])")
# A decimal point, a quote or another separator, any of which shows what the commas are.
SETTLES_COMMAS = re.compile(rb'[.;|\t"]|\d \d')
# The columns where r, g, b may start in a table with no header, the likelier first.
COLOUR_STARTS = (3, 6)  # after x, y, z, or after a normal too
COLOUR_STARTS_WITH_INTENSITY = (4, 3)  # after x, y, z and the intensity, or before that
WIDTHS_WITH_INTENSITY = (7, 10)  # one column more than whole triples


def read_point_list(data: bytes, _: Neighbours) -> Scan:
    text = with_line_feeds(data)
    text = text.replace(MINUS_SIGN.encode(), b"-").replace(NO_BREAK_SPACE.encode(), b" ")
    within_limit(text.count(b"\n"), "points")
    layout = find_layout(text)
    body = kept_columns(text.split(b"\n", layout.first)[-1], layout)
    body = COMMENT.sub(b"", body)
    sample = _numeric_sample(body)
    plain = _with_decimal_points(body, sample).translate(SEPARATORS)
    table = _table(plain, body, layout.first)
    if layout.names:
        return _cloud_by_names(table, layout.names)
    if table.shape[1] > len(AXES) and b"," in sample and not SETTLES_COMMAS.search(sample):
        raise ReadError(
            f"line {layout.first + 1}: its commas may be decimal marks or separators; "
            "add a header such as x,y,z,r,g,b, or save it with semicolons"
        )
    return _cloud_by_position(table)


def point_list_files(path: Path, scan: Scan) -> Files:
    table = scan.points if scan.colours is None else np.c_[scan.points, scan.colours]
    is_csv = path.suffix.lower() == ".csv"
    header = []
    if not scan.metric:
        header.append(f"# {NOT_METRIC}")
    if is_csv:
        header.append("x,y,z" if scan.colours is None else "x,y,z,r,g,b")
    delimiter = "," if is_csv else " "
    file = io.BytesIO()
    np.savetxt(file, table, "%.10g", delimiter, header="\n".join(header), comments="")
    return {path: file.getvalue()}


def _numeric_sample(body: bytes) -> bytes:
    """Those of the first lines that hold only numbers."""
    lines = body.split(b"\n", SAMPLE_LINES)[:-1]
    return b"\n".join(line for line in lines if ONLY_NUMBERS.fullmatch(line.decode("latin-1")))


def _with_decimal_points(body: bytes, sample: bytes) -> bytes:
    """Rewrite decimal commas and drop thousands marks, so that commas left are separators."""
    if b'"' in sample and not re.search(rb"[;|\t]", sample):
        return _with_decimal_points_in_quotes(body, sample)
    if not OTHER_SEPARATOR.search(sample):
        return body
    cells = re.split(rb"[;|\s]+", sample)
    commas_separate = any(cell.endswith(b",") for cell in cells)  # as in "1, 2, 3"
    if not commas_separate and decimal_mark(map(bytes.decode, cells)) == ",":
        return body.replace(b".", b"").replace(b",", b".")
    if b";" in sample or b"\t" in sample:
        return THOUSANDS_COMMA.sub(b"", body)
    return body


def _with_decimal_points_in_quotes(body: bytes, sample: bytes) -> bytes:
    """Where commas separate cells, a number that holds one stands in quotes."""
    mark = decimal_mark(cell.decode() for cell in QUOTED_CELL.findall(sample))
    decimal = mark.encode()
    thousands = thousands_mark(mark).encode()
    return QUOTED_CELL.sub(
        lambda cell: cell[0].replace(thousands, b"").replace(decimal, b"."), body
    )


def _table(plain: bytes, original: bytes, lines_before: int) -> Array:
    """The numbers (n, width) of the `plain` text. An error quotes the `original` line."""
    counts = words_per_line(plain)
    usual_count = np.bincount(counts[counts > 0], minlength=1).argmax()
    width = max(len(AXES), int(usual_count))
    if ((counts == width) | (counts == 0)).all():
        with suppress(ValueError):
            return numbers(plain).reshape(-1, width)
    lines = zip(plain.split(b"\n"), original.split(b"\n"))
    for line, (words, written) in enumerate(lines, lines_before + 1):
        if not _is_row_or_blank(words, width):
            shown = written[:60].decode(errors="replace")
            raise ReadError(
                f"line {line} ({shown!r}) is not {width} numbers like the rest; mend or remove it"
            )
    raise ValueError("its lines are not all numbers")


def _is_row_or_blank(line: bytes, width: int) -> bool:
    try:
        return len(numbers(line)) in (0, width)
    except ValueError:
        return False


def _cloud_by_names(table: Array, names: list[str]) -> Cloud:
    width = table.shape[1]
    if len(names) < width:
        raise ReadError(
            f"the header names {len(names)} columns but lines hold {width} numbers; "
            "if commas are decimal marks, save it with semicolons between the columns"
        )
    # Spare names are words before the columns' names, or else columns that were left empty.
    if set(AXES) <= set(names[-width:]):
        names = names[-width:]
    columns = dict(zip(names, table.T))
    colours = None
    if channels := colour_names([*columns]):
        colours = as_colours(np.stack([columns[name] for name in channels], 1))
    return Cloud(np.stack([columns[axis] for axis in AXES], 1), colours=colours)


def _cloud_by_position(table: Array) -> Cloud:
    has_row_numbers = table.shape[1] > len(AXES) and (np.diff(table[:, 0]) == 1).all()
    if has_row_numbers:
        table = table[:, 1:]
    return Cloud(table[:, :3], colours=_colours(table))


def _colours(table: Array) -> Array | None:
    """The first three columns after x, y, z (and an intensity) that can only be bytes."""
    has_intensity = table.shape[1] in WIDTHS_WITH_INTENSITY
    starts = COLOUR_STARTS_WITH_INTENSITY if has_intensity else COLOUR_STARTS
    for start in starts:
        triple = table[:, start : start + 3]
        are_bytes = triple.shape[1] == 3 and (triple == triple.clip(0, 255).round()).all()
        if are_bytes and triple.max() > 1:  # zeros and ones alone may be normals
            return triple.astype(np.uint8)
    return None
