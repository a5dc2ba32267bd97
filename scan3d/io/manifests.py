"""Manifests: tables with a row for each file, and columns for what is known about it."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from scan3d.core.errors import ReadError, about
from scan3d.io.files import read_text
from scan3d.io.peek import has_cell, lists_points, peek
from scan3d.io.tables import decimal_mark, number, read_rows

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
FILE_FIELDS = ("path", "camera", "image", "landmarks")  # each names a file
LABEL_FIELDS = ("subject", "condition", "visit")
KEYWORD_FIELDS = ("units", "kind")
EXTENSION = re.compile(rb"\.[A-Za-z]{3}")
UNCLEAR_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")  # 1,000 is one or a thousand


def is_manifest(path: Path) -> bool:
    """A table is a manifest if it has a column of paths, or names files and not points."""
    if path.suffix.lower() not in MANIFEST_SUFFIXES:
        return False
    start = peek(path).replace(b"\0", b"")  # which makes UTF-16 legible
    if has_cell(start, b"path"):
        return True
    half_the_lines = max(start.count(b"\n") / 2, 1)
    names_files = len(EXTENSION.findall(start)) >= half_the_lines
    return names_files and not lists_points(start)


def read_manifest(path: Path) -> list[dict[str, Any]]:
    """For each row, the fields of `Input` that it gives."""
    with about(path):
        rows = read_rows(read_text(path), {"path"})
        if not rows:
            raise ReadError('a manifest needs a column "path" with a row for each file')
        return [_fields(row, line, path.parent) for line, row in rows]


def _fields(row: dict[str, str], line: int, folder: Path) -> dict[str, Any]:
    if not row["path"]:
        raise ReadError(f"line {line} has no path; fill it in or remove the row")
    fields: dict[str, Any] = {"written": row["path"]}
    named = {name: unicodedata.normalize("NFC", cell) for name, cell in row.items() if name}
    fields["cells"] = tuple(named.items())  # é has two spellings
    for name in FILE_FIELDS:
        if row.get(name):
            fields[name] = folder / row[name].replace("\\", "/")
    for name in LABEL_FIELDS:
        if name in row:
            fields[name] = named[name]
    for name in KEYWORD_FIELDS:
        if row.get(name):
            fields[name] = row[name].lower()
    if row.get("scale"):
        fields["scale"] = _scale(row["scale"], line)
    return fields


def _scale(cell: str, line: int) -> float:
    if UNCLEAR_COMMA.fullmatch(cell):
        raise ReadError(
            f"line {line}: the scale {cell} can be read in two ways; write it without ,"
        )
    return number(cell, decimal_mark([cell]), line)
