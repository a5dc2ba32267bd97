"""CSV as spreadsheets and people save it, and as they can safely open it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from scan3d.core.errors import ReadError
from scan3d.io.writer import write_files

DELIMITERS = ",;\t|"  # the first counts as that of a table with one column
HEADER_WITHIN_LINES = 50  # room for a title and notes above the table
HEADER_WITHIN_CHARACTERS = 1 << 16  # in case those lines are very long
AXES = ("x", "y", "z")
# The label of a spreadsheet's last rows: "Grand total:", "Median", "n = 12".
SUMMARY = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|mean|average|median|count|n ?=.*)\W*")
INVISIBLE = "\u200b\ufeff"  # a zero-width space and a byte-order mark, which come with pasted text
MINUS_SIGN = "\u2212"  # as typeset
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

Row = tuple[int, dict[str, str]]  # line number, and cells by column name


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]  # of every column, and blank where it has none


def cell_reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    """A `csv.reader` that allows spaces after a delimiter, as people type them."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def header_names(cells: list[str], required: Iterable[str]) -> list[str]:
    """The columns' names, if this row is a header with all those `required`; or else none."""
    names = [column_name(cell) for cell in cells]
    return names if set(names).issuperset(required) else []


def read_rows(text: str, required: set[str]) -> list[Row] | None:
    """The rows under the first line that names all `required` columns, or None if none does."""
    rows = stream_rows(io.StringIO(text, newline=""), required)
    return None if rows is None else list(rows)


def stream_rows(lines: Iterator[str], required: set[str]) -> Iterator[Row] | None:
    """As `read_rows`, holding only one row at a time."""
    start = [*islice(lines, HEADER_WITHIN_LINES)]
    header = _find_header("".join(start), required)
    if header is None:
        return None
    _check_names(header)
    return _rows_under(header, chain(start, lines), required)


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark of a table's numbers. Where both marks occur, it is the later one."""
    last_marks = set()
    for cell in cells:
        if marks := re.findall("[.,]", cell):
            last_marks.add(marks[-1])
    if len(last_marks) > 1:
        raise ReadError(
            "numbers use both . and , as a decimal mark; save them without thousands marks"
        )
    return last_marks.pop() if last_marks else "."


def thousands_mark(decimal: str) -> str:
    return "." if decimal == "," else ","


def number(cell: str, mark: str, line: int) -> float:
    """The value of a cell with this decimal `mark`. Its digits may be grouped, as in 1'000."""
    grouping = rf"[\s'{thousands_mark(mark)}]"
    plain = re.sub(grouping, "", cell).replace(MINUS_SIGN, "-").replace(",", ".")
    try:
        return float(plain)
    except ValueError:
        raise ReadError(f"line {line}: {cell[:40]!r} is not a number; correct it") from None


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 CSV in which no text can run as a formula. `read_rows` gives the text back."""
    file = io.StringIO()
    csv.writer(file).writerows([_guarded(cell) for cell in row] for row in rows)
    text = file.getvalue()
    # Excel needs the byte-order mark to read other letters; scripts are better off without it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def row_text(cells: Sequence[object]) -> str:
    """One row as `table_bytes` has it, without the line's end."""
    return table_bytes([cells]).decode("utf-8-sig").removesuffix("\r\n")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_files({path: table_bytes([header, *rows])})


def column_name(cell: str) -> str:
    """`X (mm)` and `//x` are both `x`."""
    return re.sub(r"\s*[(\[].*|^[/#\s]+", "", cell.strip().lower(), flags=re.DOTALL)


def column_names(names: str | Sequence[str]) -> list[str]:
    """Names in one string are parted by commas."""
    listed = names.split(",") if isinstance(names, str) else names
    return [*dict.fromkeys(column_name(name) for name in listed if name.strip())]


def _split_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the number of its last line."""
    reader = cell_reader(lines, delimiter)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip().strip(INVISIBLE) for cell in cells]
    except csv.Error as error:
        raise ReadError(f"line {reader.line_num}: {error}; check its quotes") from error


def _rows_under(header: Header, lines: Iterable[str], required: set[str]) -> Iterator[Row]:
    blank = dict.fromkeys(header.names, "")
    for line, cells in _split_rows(lines, header.delimiter):
        if line <= header.line or not any(cells):
            continue
        may_be_header = header.names[0] in cells[0].lower()
        if may_be_header and [*map(column_name, cells)] == header.names:  # two tables were joined
            continue
        _check_cells(line, cells, header, required)
        yield line, blank | dict(zip(header.names, map(_unguarded, cells)))


def _find_header(text: str, required: set[str]) -> Header | None:
    """The first line with the `required` names, under the delimiter that gives it most columns."""
    start = text[:HEADER_WITHIN_CHARACTERS]
    candidates = []
    for delimiter in DELIMITERS:
        for line, cells in _split_rows(io.StringIO(start, newline=""), delimiter):
            if names := header_names(cells, required):
                candidates.append(Header(line, delimiter, names))
    return min(candidates, key=lambda header: (header.line, -len(header.names)), default=None)


def _check_names(header: Header) -> None:
    for name in header.names:
        if name and header.names.count(name) > 1:
            raise ReadError(f'line {header.line}: the column "{name}" stands twice; keep one')


def _check_cells(line: int, cells: list[str], header: Header, required: set[str]) -> None:
    if any(cells[len(header.names) :]):
        raise ReadError(
            f"line {line} has more cells than the header; "
            f"put quotes around any value that holds {header.delimiter!r}"
        )
    if any("\n" in cell for name, cell in zip(header.names, cells) if name in required):
        raise ReadError(f"line {line}: a cell runs over several lines; check its quotes")


def _guarded(cell: object) -> object:
    """A leading apostrophe makes a spreadsheet take a cell as text."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell


def _unguarded(cell: str) -> str:
    is_guarded = cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS)
    return cell[1:] if is_guarded else cell
