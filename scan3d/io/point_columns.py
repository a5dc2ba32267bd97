"""Where the points stand in a text table: their first line, and the columns that hold them."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from scan3d.core.errors import ReadError
from scan3d.io.tables import AXES, SUMMARY, cell_reader, header_names

SAMPLE_LINES = 500  # from which the layout is told
SAMPLE_BYTES = 1 << 20  # room for that many long lines
TRIAL_LINES = 50  # of those, on which each delimiter is tried
# Where several fit, the first is taken: a comma may be a decimal mark, and text holds spaces.
DELIMITERS = "\t;|, "
# With either decimal mark, and any thousands marks; but not a date such as 02.01.2024.
NUMBER = r"[-+]?(?:(?:\d++(?:[.,]\d{3})*(?:[.,]\d*+)?|[.,]\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)"
ONE_NUMBER = re.compile(NUMBER, re.IGNORECASE)
ONLY_NUMBERS = re.compile(rf'[\s,;|"]*+(?:{NUMBER}(?:[\s,;|"]++|$))++(?:#.*)?', re.IGNORECASE)
# Such as 1.5mm or (1.5): a column of these is a fault to report, not a label to pass over.
SPOILT_NUMBER = re.compile(r"\W?[\d']+[.,]\d+ ?(?:\W|mm|cm|m|in)?")
HAS_DECIMALS = re.compile(r"\d[.,]\d")
WORD = re.compile(r'[^\s,;|"]+')
UNIT = re.compile(r"[(\[].{0,40}?[)\]]")  # in brackets, after a column's name
COMMENT_MARKS = ("#", "//")
COLOUR_NAMES = (("r", "g", "b"), ("red", "green", "blue"))


@dataclass(frozen=True)
class Layout:
    first: int  # lines before the first point
    delimiter: str
    header: list[str] | None  # every column's name, which may be blank
    kept: list[int] | None  # the columns to read, if there are others to pass over

    @property
    def names(self) -> list[str] | None:
        """Those of the columns that are read."""
        if self.header is None:
            return None
        if self.kept is None:
            return [name for name in self.header if name]
        return [self.header[column] for column in self.kept]


def find_layout(text: bytes) -> Layout:
    """The layout of a table, told from its start. Lines end with a line feed."""
    start = text[:SAMPLE_BYTES].decode("latin-1")
    lines = start.split("\n", SAMPLE_LINES)[:-1]
    delimiter = _delimiter(lines[-TRIAL_LINES:])
    rows = [_cells(line, delimiter) for line in lines]
    columns = _number_columns(rows)
    point_lines = [n for n, line in enumerate(lines) if _is_point(line, rows[n], columns)]
    if not point_lines:
        raise ReadError(
            "no line near its start holds x, y and z; save it as UTF-8 text with a point a line"
        )
    first = point_lines[0]
    header_line = next((n for n in reversed(range(first)) if _header(lines[n])), None)
    spoilt = _spoilt_line(rows, first, header_line)
    if spoilt is not None:
        raise ReadError(f"line {spoilt + 1} is not a point like those after it; mend or remove it")

    has_text = any(not ONLY_NUMBERS.fullmatch(lines[n]) for n in point_lines)
    if header_line is None:
        return Layout(first, delimiter, None, columns if has_text else None)
    header = _header(lines[header_line])
    kept = sorted(header.index(name) for name in (*AXES, *colour_names(header)))
    has_text |= any("#" in lines[n] for n in point_lines)  # which may start a cell, as in #ff0000
    is_sparse = delimiter != " " and _has_gaps(header, [rows[n] for n in point_lines], kept)
    return Layout(first, delimiter, header, kept if has_text or is_sparse else None)


def colour_names(names: list[str]) -> tuple[str, ...]:
    return next((channels for channels in COLOUR_NAMES if set(channels) <= set(names)), ())


def kept_columns(body: bytes, layout: Layout) -> bytes:
    """The table from its first point on, with only the kept columns. Lines keep their numbers."""
    if layout.kept is None:
        return body
    if layout.delimiter == " ":
        body = body.replace(b"\t", b" ")
    # Latin-1 gives each byte back as it was, whatever the labels' language.
    lines = io.TextIOWrapper(io.BytesIO(body), "latin-1", newline="")
    reader = cell_reader(lines, layout.delimiter, strict=True)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=layout.delimiter, lineterminator="\n")
    lines_done = 0
    try:
        for row in reader:
            writer.writerow(_kept_cells(row, layout.kept, layout))
            text.write("\n" * (reader.line_num - lines_done - 1))  # for a cell of several lines
            lines_done = reader.line_num
    except csv.Error as error:
        raise ReadError(
            f"line {layout.first + lines_done + 1}: {error}; put quotes around each text value, "
            "and if commas are decimal marks, save it with semicolons between the columns"
        ) from error
    return text.getvalue().encode("latin-1")


def _kept_cells(row: list[str], kept: list[int], layout: Layout) -> list[str]:
    if not row or _is_comment_or_total(row, kept):
        return []
    # Text after the numbers may hold the delimiter. A number there shows that they have shifted.
    is_too_long = layout.header and any(row[len(layout.header) :])
    if is_too_long and ONE_NUMBER.fullmatch(row[kept[-1] + 1].strip()):
        raise csv.Error("it has more cells than the header")
    return [row[column] for column in kept if column < len(row)]


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells: list[str] = next(cell_reader([line], delimiter), [])
    except csv.Error:  # not text, which the lack of points will show
        return []
    return [cell.strip() for cell in cells]


def _count_numbers(row: list[str]) -> int:
    return sum(bool(ONE_NUMBER.fullmatch(cell)) for cell in row)


def _delimiter(lines: list[str]) -> str:
    """The one under which most lines hold three numbers. There may be no header to go by."""

    def points_found(delimiter: str) -> int:
        split = (_cells(line, delimiter) for line in lines if delimiter in line)
        return sum(_count_numbers(row) >= len(AXES) for row in split)

    return max(DELIMITERS, key=points_found)


def _number_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold numbers in most of the rows that could be points."""
    candidates = [row for row in rows if _count_numbers(row) >= len(AXES)]
    votes = Counter(
        column
        for row in candidates
        for column, cell in enumerate(row)
        if ONLY_NUMBERS.fullmatch(cell) or SPOILT_NUMBER.fullmatch(cell)
    )
    return sorted(column for column in votes if 2 * votes[column] > len(candidates))


def _has_numbers_at(row: list[str], columns: list[int]) -> bool:
    return all(column < len(row) and ONLY_NUMBERS.fullmatch(row[column]) for column in columns)


def _is_point(line: str, row: list[str], columns: list[int]) -> bool:
    if ONLY_NUMBERS.fullmatch(line):
        before_comment = line.partition("#")[0]
        return len(WORD.findall(before_comment)) >= len(AXES)
    if len(columns) < len(AXES):
        return False
    return _has_numbers_at(row, columns[: len(AXES)]) and not _is_comment_or_total(row, columns)


def _is_comment_or_total(row: list[str], columns: list[int]) -> bool:
    """A point's label may start with # too, so a row with its numbers in place is no comment."""
    label = row[0].strip().lower()
    if label.startswith(COMMENT_MARKS):
        return label in COMMENT_MARKS or not _has_numbers_at(row, columns)
    return bool(SUMMARY.fullmatch(label))


def _spoilt_line(rows: list[list[str]], first: int, header_line: int | None) -> int | None:
    """The first line before the first sound point that is a point too, and not part of a title."""
    start = max(first - 1, 0) if header_line is None else header_line + 1
    for line in range(start, first):
        row = rows[line]
        if not row or row[0].startswith(COMMENT_MARKS):
            continue
        has_decimals = any(HAS_DECIMALS.search(cell) for cell in row)
        has_shape = len(row) == len(rows[first]) and _count_numbers(row) >= len(AXES) - 1
        if has_decimals and has_shape:
            return line
        # No title stands under a header, so there either sign is enough.
        if header_line is not None and (has_decimals or has_shape):
            return line
    return None


def _header(line: str) -> list[str]:
    """The columns' names, if x, y and z are among them."""
    text = UNIT.sub("", line)
    for delimiter in DELIMITERS:
        if names := header_names(_cells(text, delimiter), AXES):
            return [name for name in names if name] if delimiter == " " else names
    return []


def _has_gaps(header: list[str], rows: list[list[str]], kept: list[int]) -> bool:
    """Whether a blank name or empty cells mean that only its place tells a number's column."""
    width = len(header)
    if not all(_has_numbers_at(row, kept) and not any(row[width:]) for row in rows):
        return False
    named = {column for column, name in enumerate(header) if name}
    for row in rows:
        filled = {column for column, cell in enumerate(row) if cell}
        if filled != named:
            return True
    return False
