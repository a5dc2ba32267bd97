"""Wavefront OBJ and its materials. Vertices keep their numbers, so UV seams cut nothing."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan, Texture
from scan3d.io.files import Neighbours, read_bytes, with_line_feeds
from scan3d.io.images import atlas, named_picture, write_picture
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, leading, numbers, words_per_line

# Lines of one kind are taken together, and parsed as one array.
RUN = re.compile(rb"(?m)^[ \t]*+(v|vt|f|usemtl|mtllib)[ \t].*+\n(?:\1[ \t].*+\n){0,100000}+")
BATCH = 1 << 22  # bytes of text parsed at once


class Lines:
    """The numbers on all lines of one kind."""

    def __init__(self, keyword: bytes) -> None:
        self.keyword, self.count = keyword, 0
        self.pending, self.parsed = bytearray(), list[tuple[Array, Array]]()

    def add(self, text: bytes) -> None:
        self.pending += text
        self.count = within_limit(self.count + text.count(b"\n"), "triangles")
        if len(self.pending) > BATCH:
            self._flush()

    def finish(self) -> tuple[Array, Array]:
        """All values, and how many of them each line has."""
        self._flush()
        values, counts = zip(*self.parsed)
        self.parsed.clear()
        return np.concatenate(values), np.concatenate(counts)

    def _flush(self) -> None:
        text = bytes(self.pending).replace(self.keyword, b" ")
        self.pending.clear()
        counts = words_per_line(text)
        self.parsed.append(
            (_corners(text, counts.sum()) if self.keyword == b"f" else numbers(text), counts)
        )


def read_obj(data: bytes, near: Neighbours) -> Scan:
    text = with_line_feeds(data)
    text = re.sub(rb"#.*", b"", text.replace(b"\\\n", b" ")) + b"\n"
    lines = {keyword: Lines(keyword) for keyword in (b"v", b"vt", b"f")}
    libraries, materials, material, face_runs = [], {b"": 0}, 0, []
    for run in RUN.finditer(text):
        if run[1] == b"f":
            face_runs.append((run[0].count(b"\n"), lines[b"v"].count, lines[b"vt"].count, material))
        if run[1] in lines:
            lines[run[1]].add(run[0])
        elif run[1] == b"mtllib":
            libraries += _arguments(run[0])
        else:
            material = materials.setdefault(_arguments(run[0])[-1], len(materials))
    del text
    if not within_limit(lines[b"v"].count, "points"):
        raise ValueError("it has no vertices, so it may be another format under this name")
    values, counts = lines[b"v"].finish()
    points = leading(values, counts, 3)
    colours = as_colours(leading(values, counts, 6)[:, 3:]) if counts.min() >= 6 else None
    if not face_runs:
        return Cloud(points, colours=colours)

    corners, counts = lines[b"f"].finish()
    runs = np.array(face_runs, np.int32)
    if corners.min(initial=0) < 0:  # counted back from the last one read so far
        so_far = runs[:, 1:3].repeat(runs[:, 0], axis=0).repeat(counts, axis=0)
        corners = np.where(corners < 0, corners + so_far + 1, corners)
    corners = corners[fans(counts)] - 1
    texture = None
    if lines[b"vt"].count and corners[..., 1].max(initial=-1) >= 0:
        uv = leading(*lines[b"vt"].finish(), 2).astype(np.float32)[corners[..., 1]]
        used = runs[:, 3].repeat(runs[:, 0]).repeat((counts - 2).clip(0))
        texture = _texture(uv, used, [*materials], libraries, near)
    return Mesh(points, corners[..., 0], colours=colours, texture=texture)


def texture_names(library: bytes) -> dict[bytes, bytes]:
    """Each material's picture, from an MTL file."""
    names, material = {}, b""
    for key, value in re.findall(rb"(?i)(newmtl|map_Kd)[ \t]+([^\r\n]*)", library):
        if key.lower() == b"newmtl":
            material = value.strip()
        else:
            names[material] = re.sub(
                rb"^(-\w+(\s+([-+.\d]+|on|off)(?=\s))+\s+)+", b"", value
            ).strip()
    return names


def write_obj(path: Path, scan: Cloud | Mesh) -> None:
    vertices = scan.points if scan.colours is None else np.c_[scan.points, scan.colours / 255]
    text = _lines("v" + " %.10g" * 3 + " %.4f" * (vertices.shape[1] - 3), vertices)
    if isinstance(scan, Mesh) and scan.texture:
        stem = re.sub(r"[\s#]", "_", path.stem) + "_texture"
        write_picture(path.with_name(f"{stem}.png"), scan.texture.image)
        material = f"newmtl skin\nKd 1 1 1\nmap_Kd {stem}.png\n"
        path.with_name(f"{stem}.mtl").write_text(material, encoding="utf-8")
        pairs = scan.texture.uv.astype(np.float32, order="C").view(np.complex64).ravel()
        pairs, numbering = np.unique(pairs, return_inverse=True)
        corners = np.dstack([scan.triangles, numbering.reshape(-1, 3)]).reshape(-1, 6) + 1
        text = f"mtllib {stem}.mtl\n{text}{_lines('vt %.6f %.6f', np.c_[pairs.real, pairs.imag])}"
        text += "usemtl skin\n" + _lines("f %d/%d %d/%d %d/%d", corners)
    elif isinstance(scan, Mesh):
        text += _lines("f %d %d %d", scan.triangles + 1)
    path.write_text(f"# {NOT_METRIC}\n" * (not scan.metric) + text, encoding="utf-8")


def _lines(pattern: str, rows: Array) -> str:
    return (pattern + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _arguments(run: bytes) -> list[bytes]:
    return [line.strip()[len(b"usemtl") :].strip() for line in run.splitlines()]


def _corners(text: bytes, count: int) -> Array:
    """The vertex and UV numbers (count, 2) of polygon corners; 0 where there is no UV."""
    text = text.replace(b"//", b"/0/")
    values = numbers(text.replace(b"/", b" "), np.int64).clip(-(2**31), 2**31 - 1).astype(np.int32)
    for width in 1, 3:
        if len(values) == width * count:
            return np.pad(values.reshape(-1, width)[:, :2], ((0, 0), (0, width == 1)))
    if len(values) == 2 * count and not re.search(rb"/\d+/", text):
        return values.reshape(-1, 2)
    mixed = [(corner + b"/0").split(b"/")[:2] for corner in text.split()]
    return np.array([(int(vertex), int(uv or 0)) for vertex, uv in mixed], np.int32)


def _texture(
    uv: Array, used: Array, materials: list[bytes], libraries: list[bytes], near: Neighbours
) -> Texture | None:
    files: dict[bytes, Any] = {}
    for library in filter(None, map(near.find, dict.fromkeys(libraries))):
        listed = texture_names(read_bytes(library)) if library.stat().st_size else {}
        files |= {material: (name, library) for material, name in listed.items()}
    if not files:
        return atlas([named_picture(None, near)], uv)
    numbers_used, used = np.unique(used, return_inverse=True)
    wanted = [files.get(materials[n] or next(iter(files))) for n in numbers_used]
    distinct = [*dict.fromkeys(wanted)]
    pictures = [file and named_picture(file[0], near, file[1]) for file in distinct]
    return atlas(pictures, uv, np.array([distinct.index(file) for file in wanted])[used])
