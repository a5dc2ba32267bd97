"""CSV as spreadsheets and people save it, and as they can safely open it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from scan3d.core.errors import ReadError
from scan3d.io.writer import write_files

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # rows
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

Row = tuple[int, dict[str, str]]  # line number, and cells by column name


def column_name(cell: str) -> str:
    """`X (mm)` and `//x` are both `x`."""
    return re.sub(r"\s*[(\[].*|^[/#\s]+", "", cell.strip().lower(), flags=re.DOTALL)


def split_rows(text: str, delimiter: str) -> Iterable[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip().strip("\u200b\ufeff") for cell in cells]
    except csv.Error as error:
        raise ReadError(f"line {reader.line_num}: {error}; check its quotes") from error


def read_rows(text: str, required: set[str]) -> list[Row] | None:
    """The rows under the first line that names all `required` columns, or None if none does."""
    start = "".join(text.splitlines(keepends=True)[:HEADER_WITHIN])[: 1 << 16]
    headers = [
        (line, -len(cells), delimiter, names)
        for delimiter in DELIMITERS
        for line, cells in split_rows(start, delimiter)
        if required <= set(names := [column_name(cell) for cell in cells])
    ]
    if not headers:
        return None
    header_line, _, delimiter, names = min(headers, key=lambda header: header[:2])
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise ReadError(f'line {header_line}: the column "{twice[0]}" stands twice; keep one')
    width, rows = max(i for i, name in enumerate(names) if name) + 1, []
    for line, cells in split_rows(text, delimiter):
        if line <= header_line or not any(cells) or [*map(column_name, cells)] == names:
            continue
        if any(cells[max(width, len(names)) :]):
            raise ReadError(
                f"line {line} has more cells than the header; "
                f"put quotes around any value that holds {delimiter!r}"
            )
        if any("\n" in cell for name, cell in zip(names, cells) if name in required):
            raise ReadError(f"line {line}: a cell runs over several lines; check its quotes")
        rows.append((line, dict.fromkeys(names, "") | dict(zip(names, map(_unguarded, cells)))))
    return rows


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark of a table's numbers. Where both marks occur, it is the later one."""
    last = {marks[-1] for cell in cells if (marks := re.findall("[.,]", cell))}
    if len(last) > 1:
        raise ReadError(
            "numbers use both . and , as a decimal mark; save them without thousands marks"
        )
    return last.pop() if last else "."


def number(cell: str, mark: str, line: int) -> float:
    plain = re.sub(r"[\s']|" + re.escape(",."[mark == ","]), "", cell.replace("\u2212", "-"))
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise ReadError(f"line {line}: {cell[:40]!r} is not a number; correct it") from None


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 CSV in which no text can run as a formula. `read_rows` gives the text back."""
    file = io.StringIO()
    csv.writer(file).writerows([_guarded(cell) for cell in row] for row in rows)
    text = file.getvalue()
    # Excel needs the byte-order mark to read other letters; scripts are better off without it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_files({path: table_bytes([header, *rows])})


def _guarded(cell: object) -> object:
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
        else cell
    )


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
