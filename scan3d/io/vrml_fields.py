"""The values of a VRML node's fields. Where two names are given, the second is VRML 1's."""

import re

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.io.numbers import as_indices
from scan3d.io.polygons import runs_between_markers
from scan3d.io.vrml_nodes import Node

DECIMAL_COMMA = re.compile(rb"(?<![\d,])\d++,\d++(?!,\d)")  # 1,5 but not 1,5,2


def urls_of(node: Node) -> tuple[bytes, ...]:
    """The names, which stand for each other, of a texture's or an inline part's file."""
    return tuple(url for url in node.tokens(b"url", b"filename", b"name") if url.strip(b'" '))


def points_of(node: Node) -> Array:
    """The points (n, 3). Commas count as spaces, so decimal commas would pass as other points."""
    text = node.text(b"point")
    if b"." not in text and DECIMAL_COMMA.search(text):
        between_commas = (group[0].split() for group in re.finditer(rb"[^,]+", text))
        if any(len(words) % 3 for words in between_commas):
            raise _decimal_comma_error()
    return node.array(b"point").reshape(-1, 3)


def vector_of(node: Node, *names: bytes, default: bytes) -> Array:
    """A field of as many numbers as its `default` has."""
    values = node.array(*names, default=default)
    size = len(default.split())
    if len(values) > size and DECIMAL_COMMA.search(node.text(*names)):
        raise _decimal_comma_error()
    if len(values) != size:
        raise ValueError(f"a {names[0].decode()} is not {size} numbers")
    return values


def polygons_of(node: Node, *names: bytes) -> tuple[Array, Array]:
    """The count of each polygon's corners, and all the corners."""
    counts, indices = runs_between_markers(as_indices(node.array(*names)))
    return counts[counts > 0], indices


def _decimal_comma_error() -> ReadError:
    return ReadError("its decimal mark is a comma, which in VRML parts numbers; export it with .")
