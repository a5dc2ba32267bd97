"""A PLY file's header, and the tables of numbers that it describes."""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_indices, numbers

# PLY's types, as the codes that both `struct` and NumPy take.
TYPES = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "float": "f",
    "double": "d",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
LONGEST_HEADER = 1 << 20  # bytes


@dataclass(frozen=True)
class Property:
    """A column, each of whose cells is a number or a list."""

    name: str
    kind: str
    length_kind: str | None = None  # of the length that stands before each list

    def as_doubles(self) -> "Property":
        double = TYPES["double"]
        return Property(self.name, double, double if self.length_kind else None)


@dataclass
class Element:
    """A table of the file."""

    rows: int
    properties: list[Property] = field(default_factory=list)
    values: dict[str, Array] = field(default_factory=dict)  # of each property, end to end
    lengths: dict[str, Array] = field(default_factory=dict)  # (rows,), of each list property

    def columns(self, *choices: tuple[str, ...]) -> Array | None:
        """The first of these groups of columns that it has, as (rows, columns)."""
        for names in choices:
            if self.values.keys() >= set(names):
                return np.stack([self.values[name] for name in names], 1)
        return None

    def indices(self) -> tuple[Array, Array]:
        """Counts and corners of its list of vertices, to which writers give various names."""
        name = next((name for name in self.lengths if name != "texcoord"), "vertex_indices")
        return self.lengths[name], as_indices(self.values[name])


def read_elements(data: bytes) -> tuple[dict[str, Element], bytes]:
    """The elements that hold anything, by name, and the text of the header."""
    header, body = _split(data)
    encoding, elements = _parse_header(header)
    order = BYTE_ORDERS[encoding]
    if encoding == "ascii":  # once parsed, text is a binary body of doubles
        body = numbers(bytes(body)).view(np.uint8).data
        for element in elements.values():
            element.properties = [column.as_doubles() for column in element.properties]
    for element in elements.values():
        size = _fill(element, body, order)
        body = body[size:]
    if encoding == "ascii" and len(body):
        raise ValueError("it holds more numbers than its header lists")
    return elements, header


def _split(data: bytes) -> tuple[bytes, memoryview]:
    """The header and the body."""
    first_line = re.match(rb"ply[ \t]*(\r\n|\n|\r)", data)
    last_line = re.search(rb"[\r\n]end_header[ \t]*", data[:LONGEST_HEADER])
    if not first_line or not last_line:
        raise ValueError("it has no PLY header, so it may be another format under this name")
    # A binary body may start with a line feed's byte, so the first line shows how lines end.
    body_start = last_line.end() + len(first_line[1])
    return data[: last_line.start()], memoryview(data)[body_start:]


def _parse_header(header: bytes) -> tuple[str, dict[str, Element]]:
    """The body's encoding, and the elements that have rows and properties, not yet filled."""
    encoding = ""
    elements: dict[str, Element] = {}
    for line in header.splitlines():
        match line.decode("latin-1").split():
            case ["format", stated, *_]:
                encoding = stated
            case ["element", name, rows]:
                limit = "points" if name == "vertex" else "triangles"
                element = Element(within_limit(int(rows), limit))
                elements[name] = element
            case ["property", "list", length_kind, kind, name] if elements:
                element.properties.append(Property(name.lower(), TYPES[kind], TYPES[length_kind]))
            case ["property", kind, name] if elements:
                element.properties.append(Property(name.lower(), TYPES[kind]))
    return encoding, {
        name: each for name, each in elements.items() if each.rows and each.properties
    }


def _fill(element: Element, body: memoryview, order: str) -> int:
    """Read an element's rows from the start of `body`, and say how many bytes they took."""
    if element.rows > len(body):
        raise ValueError("it is cut short")
    table = _uniform_table(element, body, order)
    if table is not None:
        for column in element.properties:
            element.values[column.name] = table[column.name].ravel()
            if column.length_kind:
                element.lengths[column.name] = as_indices(table[f"{column.name} length"])
        return table.nbytes
    cells_by_column, size = _read_rows(element, body, order, element.rows)
    for column, cells in zip(element.properties, cells_by_column):
        element.values[column.name] = np.array([value for cell in cells for value in cell])
        if column.length_kind:
            element.lengths[column.name] = np.array([len(cell) for cell in cells])
    return size


def _uniform_table(element: Element, body: memoryview, order: str) -> Array | None:
    """All rows as one record array, if every list is as long as it is in the first row."""
    first_row, _ = _read_rows(element, body, order, 1)
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    for column, cells in zip(element.properties, first_row):
        if column.length_kind:
            fields.append((f"{column.name} length", order + column.length_kind, ()))
        fields.append((column.name, order + column.kind, (len(cells[0]),)))
    row = np.dtype(fields)
    if element.rows * row.itemsize > len(body):
        return None
    table = np.frombuffer(body, row, element.rows)
    lists = [column.name for column in element.properties if column.length_kind]
    is_uniform = all((table[f"{name} length"] == table[name].shape[1]).all() for name in lists)
    return table if is_uniform else None


def _read_rows(element: Element, body: memoryview, order: str, rows: int) -> tuple[list[list], int]:
    """Each property's cells, read one by one, and how many bytes they took."""
    cells_by_column: list[list] = [[] for _ in element.properties]
    position = 0
    try:
        for _ in range(rows):
            for column, cells in zip(element.properties, cells_by_column):
                count = 1
                if column.length_kind:
                    length_format = order + column.length_kind
                    count = int(struct.unpack_from(length_format, body, position)[0])
                    position += struct.calcsize(length_format)
                cell_format = f"{order}{count}{column.kind}"
                cells.append(struct.unpack_from(cell_format, body, position))
                position += struct.calcsize(cell_format)
    except struct.error:
        raise ValueError("it is cut short") from None
    return cells_by_column, position
