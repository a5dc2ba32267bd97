"""The statements of a Wavefront OBJ file, as arrays of numbers."""

import re
from dataclasses import dataclass, field

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.files import with_line_feeds
from scan3d.io.limits import within_limit
from scan3d.io.numbers import numbers, words_per_line

# Lines of one kind are taken together, up to 100,000 at a time, and parsed as one array.
RUN = re.compile(rb"(?m)^[ \t]*+(v|vt|f|usemtl|mtllib)[ \t].*+\n(?:\1[ \t].*+\n){0,100000}+")
COMMENT = re.compile(rb"#.*")
BATCH = 1 << 22  # bytes of text parsed at once, which bounds the memory for copies of it
INT32 = np.iinfo(np.int32)


class Lines:
    """The numbers on all lines of one kind."""

    def __init__(self, keyword: bytes) -> None:
        self.keyword = keyword
        self.count = 0
        self._pending = bytearray()
        self._parsed: list[tuple[Array, Array]] = []

    def add(self, text: bytes) -> None:
        self._pending += text
        self.count = within_limit(self.count + text.count(b"\n"), "triangles")
        if len(self._pending) > BATCH:
            self._flush()

    def finish(self) -> tuple[Array, Array]:
        """All values, and how many each line has. A face's values are its corners (n, 2)."""
        self._flush()
        values, counts = zip(*self._parsed)
        self._parsed.clear()
        return np.concatenate(values), np.concatenate(counts)

    def _flush(self) -> None:
        text = COMMENT.sub(b"", self._pending).replace(self.keyword, b" ")
        self._pending.clear()
        counts = words_per_line(text)
        values = _corners(text, counts.sum()) if self.keyword == b"f" else numbers(text)
        self._parsed.append((values, counts))


@dataclass
class ObjFile:
    vertices: Lines = field(default_factory=lambda: Lines(b"v"))
    uvs: Lines = field(default_factory=lambda: Lines(b"vt"))
    faces: Lines = field(default_factory=lambda: Lines(b"f"))
    # For each run of `f` lines: how many they are, how many vertices and UVs come before them, and
    # their material's number.
    run_lengths: list[int] = field(default_factory=list)
    run_counts_before: list[tuple[int, int]] = field(default_factory=list)
    run_materials: list[int] = field(default_factory=list)
    libraries: list[bytes] = field(default_factory=list)  # what follows each `mtllib`
    # Each name's number. The blank one holds until the first `usemtl`.
    materials: dict[bytes, int] = field(default_factory=lambda: {b"": 0})


def read_statements(data: bytes) -> ObjFile:
    file = ObjFile()
    material = file.materials[b""]
    for run in RUN.finditer(_joined_lines(with_line_feeds(data))):
        text, keyword = run.group(0, 1)
        if keyword == b"v":
            file.vertices.add(text)
        elif keyword == b"vt":
            file.uvs.add(text)
        elif keyword == b"f":
            file.run_lengths.append(text.count(b"\n"))
            file.run_counts_before.append((file.vertices.count, file.uvs.count))
            file.run_materials.append(material)
            file.faces.add(text)
        elif keyword == b"mtllib":
            file.libraries += _arguments(text, keyword)
        else:
            name = _arguments(text, keyword)[-1]
            material = file.materials.setdefault(name, len(file.materials))
    return file


def _joined_lines(text: bytes) -> bytes:
    """A backslash continues a line, but not a comment, which may end with a Windows folder."""
    if b"\\" not in text:
        return text
    text = COMMENT.sub(lambda comment: comment[0].rstrip(b"\\"), text)
    return text.replace(b"\\\n", b" ") + b"\n"


def _arguments(run: bytes, keyword: bytes) -> list[bytes]:
    return [line.strip().removeprefix(keyword).strip() for line in run.splitlines()]


def _corners(text: bytes, count: int) -> Array:
    """The vertex and UV numbers (count, 2) of polygon corners; 0 where there is no UV."""
    text = text.replace(b"//", b"/0/")
    values = numbers(text.replace(b"/", b" "), np.int64)
    values = values.clip(INT32.min, INT32.max).astype(np.int32)
    if len(values) == count:  # v
        return np.column_stack([values, np.zeros_like(values)])
    if len(values) == 3 * count:  # v/vt/vn
        return values.reshape(-1, 3)[:, :2].copy()
    if len(values) == 2 * count and not re.search(rb"/\d+/", text):  # v/vt
        return values.reshape(-1, 2)
    mixed = [(corner + b"/0").split(b"/")[:2] for corner in text.split()]
    return np.array([(int(vertex), int(uv or 0)) for vertex, uv in mixed], np.int32)
