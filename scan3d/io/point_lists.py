"""Points as lines of text: `.xyz`, `.pts`, `.asc` and `.csv`."""

import io
import re
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import NOT_METRIC, Cloud, Scan
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, numbers, words_per_line
from scan3d.io.point_columns import (
    AXES,
    ONLY_NUMBERS,
    SAMPLE_LINES,
    colour_names,
    find_layout,
    kept_columns,
)
from scan3d.io.tables import decimal_mark
from scan3d.io.writer import Files

SEPARATORS = bytes.maketrans(b',;|"', b"    ")


def read_point_list(data: bytes, _: Neighbours) -> Scan:
    text = with_line_feeds(data)
    text = text.replace("\u2212".encode(), b"-").replace("\u00a0".encode(), b" ")
    within_limit(text.count(b"\n"), "points")
    layout = find_layout(text)
    body = kept_columns(text.split(b"\n", layout.first)[-1], layout)
    body = re.sub(rb"(?:#|//).*", b"", body)
    sample = b"\n".join(line for line in body.split(b"\n", SAMPLE_LINES)[:-1] if _is_numeric(line))
    plain = _with_decimal_points(body, sample).translate(SEPARATORS)
    table = _table(plain, body, layout.first)

    names = layout.names
    if names and len(names) < table.shape[1]:
        raise ReadError(
            f"the header names {len(names)} columns but lines hold {table.shape[1]} numbers; "
            "if commas are decimal marks, save it with semicolons between the columns"
        )
    if names:
        # Spare names are words before the columns' names, or else columns that were left empty.
        last_names = names[-table.shape[1] :]
        columns = dict(zip(last_names if set(AXES) <= set(last_names) else names, table.T))
        colours = None
        if channels := colour_names([*columns]):
            colours = as_colours(np.stack([columns[name] for name in channels], 1))
        return Cloud(np.stack([columns[axis] for axis in AXES], 1), colours=colours)
    if table.shape[1] > 3 and b"," in sample and not re.search(rb'[.;|\t"]|\d \d', sample):
        raise ReadError(
            f"line {layout.first + 1}: its commas may be decimal marks or separators; "
            "add a header such as x,y,z,r,g,b, or save it with semicolons"
        )
    if table.shape[1] > 3 and (np.diff(table[:, 0]) == 1).all():  # row numbers
        table = table[:, 1:]
    return Cloud(table[:, :3], colours=_colours(table))


def point_list_files(path: Path, scan: Scan) -> Files:
    table = scan.points if scan.colours is None else np.c_[scan.points, scan.colours]
    delimiter = "," if path.suffix.lower() == ".csv" else " "
    header = delimiter.join("xyzrgb"[: table.shape[1]]) if delimiter == "," else ""
    header = f"# {NOT_METRIC}\n" * (not scan.metric) + header
    file = io.BytesIO()
    np.savetxt(file, table, "%.10g", delimiter, header=header.strip(), comments="")
    return {path: file.getvalue()}


def _is_numeric(line: bytes) -> bool:
    return bool(ONLY_NUMBERS.fullmatch(line.decode("latin-1")))


def _with_decimal_points(body: bytes, sample: bytes) -> bytes:
    """Rewrite decimal commas and drop thousands marks, so that commas left are separators."""
    if b'"' in sample and not re.search(rb"[;|\t]", sample):
        cells = re.findall(rb'"([^"\n]*)"', sample)
        mark = decimal_mark(cell.decode() for cell in cells).encode()
        other = b",.".replace(mark, b"")
        return re.sub(
            rb'"[^"\n]*"', lambda cell: cell[0].replace(other, b"").replace(mark, b"."), body
        )
    if not re.search(rb"[;|]|\d[ \t]+[-+\d]", sample):
        return body
    cells = re.split(rb"[;|\s]+", sample)
    if any(cell.endswith(b",") for cell in cells) or decimal_mark(map(bytes.decode, cells)) == ".":
        return re.sub(rb",(?=\d{3}[.,])", b"", body) if b";" in sample or b"\t" in sample else body
    return body.replace(b".", b"").replace(b",", b".")


def _table(plain: bytes, original: bytes, lines_before: int) -> Array:
    counts = words_per_line(plain)
    width = max(len(AXES), int(np.bincount(counts[counts > 0], minlength=1).argmax()))
    try:
        if ((counts == width) | (counts == 0)).all():
            return numbers(plain).reshape(-1, width)
    except ValueError:
        pass
    for line, (words, written) in enumerate(zip(plain.split(b"\n"), original.split(b"\n")), 1):
        try:
            sound = len(numbers(words)) in (0, width)
        except ValueError:
            sound = False
        if not sound:
            shown = written[:60].decode(errors="replace")
            raise ReadError(
                f"line {lines_before + line} ({shown!r}) is not {width} numbers like the rest; "
                "mend or remove it"
            )
    raise ValueError("its lines are not all numbers")


def _colours(table: Array) -> Array | None:
    """The first three columns after x, y, z (and an intensity) that can only be bytes."""
    for first in (4, 3) if table.shape[1] in (7, 10) else (3, 6):
        part = table[:, first : first + 3]
        if part.shape[1] == 3 and (part == part.clip(0, 255).round()).all() and part.max() > 1:
            return part.astype(np.uint8)
    return None
