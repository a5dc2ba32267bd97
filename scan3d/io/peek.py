"""What a file seems to be, from its first bytes. Nothing here refuses a file; its reader does."""

import re
from pathlib import Path

from scan3d.core.errors import ReadError
from scan3d.io.files import PARSER_ERRORS, unpacked_start, with_line_feeds, without_byte_order_mark
from scan3d.io.point_columns import find_layout

PEEK = 1 << 16  # bytes that are enough to see a file's header
# The bytes FE and FF are the byte-order mark of UTF-16, whose tables must be known to be refused.
CELL_START = rb'(^|[,;|\t\xfe\xff])[\s"]*'
CELL_END = rb'[\s"]*($|[,;|\t])'


def peek(path: Path) -> bytes:
    """The start of a file, unpacked, or nothing if it cannot be read."""
    try:
        if path.is_file():
            return without_byte_order_mark(unpacked_start(path, PEEK), path)
    except PARSER_ERRORS:
        pass  # reading it as an input reports why
    return b""


def has_cell(table: bytes, pattern: bytes) -> bool:
    """Whether a whole cell matches the pattern, under any delimiter and in either case."""
    cell = CELL_START + b"(" + pattern + b")" + CELL_END
    return bool(re.search(cell, table, re.IGNORECASE | re.MULTILINE))


def lists_points(start: bytes) -> bool:
    """Whether a table's header has x, y and z, or it has no header and starts with a point."""
    try:
        layout = find_layout(with_line_feeds(start))
    except ReadError:
        return False
    return layout.header is not None or layout.first == 0
