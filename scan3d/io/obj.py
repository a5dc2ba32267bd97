"""Wavefront OBJ and its materials. Vertices keep their numbers, so UV seams cut nothing."""

import re
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan, Texture
from scan3d.io.files import Neighbours, with_line_feeds
from scan3d.io.images import picture_bytes
from scan3d.io.limits import within_limit
from scan3d.io.mtl import ColourMap, colour_maps, without_comment
from scan3d.io.numbers import as_colours, fans, leading, numbers, words_per_line
from scan3d.io.textures import atlas, named_picture, read_texture
from scan3d.io.writer import Files

# Lines of one kind are taken together, and parsed as one array.
RUN = re.compile(rb"(?m)^[ \t]*+(v|vt|f|usemtl|mtllib)[ \t].*+\n(?:\1[ \t].*+\n){0,100000}+")
BATCH = 1 << 22  # bytes of text parsed at once
NO_MATERIAL = -1  # of triangles that have no texture coordinates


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
        text = re.sub(rb"#.*", b"", self.pending).replace(self.keyword, b" ")
        self.pending.clear()
        counts = words_per_line(text)
        self.parsed.append(
            (_corners(text, counts.sum()) if self.keyword == b"f" else numbers(text), counts)
        )


def read_obj(data: bytes, near: Neighbours) -> Scan:
    text = _joined_lines(with_line_feeds(data))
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
        uv = _texture_coordinates(*lines[b"vt"].finish())[corners[..., 1]]
        used = runs[:, 3].repeat(runs[:, 0]).repeat((counts - 2).clip(0))
        used[corners[:, 0, 1] < 0] = NO_MATERIAL
        texture = _texture(uv, used, [*materials], libraries, near)
    return Mesh(points, corners[..., 0], colours=colours, texture=texture)


def obj_files(path: Path, scan: Cloud | Mesh) -> Files:
    files = {}
    vertices = scan.points if scan.colours is None else np.c_[scan.points, scan.colours / 255]
    text = _lines("v" + " %.10g" * 3 + " %.4f" * (vertices.shape[1] - 3), vertices)
    if isinstance(scan, Mesh) and scan.texture:
        stem = re.sub(r"[\s#]", "_", path.stem) + "_texture"
        picture = path.with_name(f"{stem}.png")
        files[picture] = picture_bytes(picture, scan.texture.image)
        material = f"newmtl skin\nKd 1 1 1\nmap_Kd {stem}.png\n"
        files[path.with_name(f"{stem}.mtl")] = material.encode(errors="surrogateescape")
        pairs = scan.texture.uv.astype(np.float32, order="C").view(np.complex64).ravel()
        pairs, numbering = np.unique(pairs, return_inverse=True)
        corners = np.dstack([scan.triangles, numbering.reshape(-1, 3)]).reshape(-1, 6) + 1
        text = f"mtllib {stem}.mtl\n{text}{_lines('vt %.6f %.6f', np.c_[pairs.real, pairs.imag])}"
        text += "usemtl skin\n" + _lines("f %d/%d %d/%d %d/%d", corners)
    elif isinstance(scan, Mesh):
        text += _lines("f %d %d %d", scan.triangles + 1)
    text = f"# {NOT_METRIC}\n" * (not scan.metric) + text
    return files | {path: text.encode(errors="surrogateescape")}


def _lines(pattern: str, rows: Array) -> str:
    return (pattern + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _joined_lines(text: bytes) -> bytes:
    """A backslash continues a line, but not a comment, which may end with a Windows folder."""
    if b"\\" not in text:
        return text
    text = re.sub(rb"#.*", lambda comment: comment[0].rstrip(b"\\"), text)
    return text.replace(b"\\\n", b" ") + b"\n"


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


def _texture_coordinates(values: Array, counts: Array) -> Array:
    """u and v (n, 2) of `vt` lines, on which v is optional."""
    if counts.min() >= 2:
        return leading(values, counts, 2).astype(np.float32)
    uv = np.zeros((len(counts), 2), np.float32)
    uv[:, :1] = leading(values, counts, 1)
    has_v = counts >= 2
    starts = np.cumsum(counts) - counts
    uv[has_v, 1] = values[starts[has_v] + 1]
    return uv


def _texture(
    uv: Array, used: Array, materials: list[bytes], libraries: list[bytes], near: Neighbours
) -> Texture | None:
    """The texture of triangles with corners at `uv` (m, 3, 2) and material numbers `used` (m,)."""
    maps = colour_maps(libraries, near)
    if not maps:
        return atlas([named_picture(None, near)], uv)
    numbers_used, used = np.unique(used, return_inverse=True)
    within_limit(len(numbers_used), "parts")
    wanted = [None if n == NO_MATERIAL else _map_of(materials[n], maps) for n in numbers_used]
    for number, colour_map in enumerate(wanted):
        if colour_map and not colour_map.is_plain:
            uv[used == number] = colour_map.place(uv[used == number])
    found = {each: each.find(near) if each else None for each in dict.fromkeys(wanted)}
    paths = [found[colour_map] for colour_map in wanted]
    distinct = [*dict.fromkeys(paths)]
    pictures = [read_texture(path, near) for path in distinct]
    return atlas(pictures, uv, np.array([distinct.index(path) for path in paths])[used])


def _map_of(material: bytes, maps: dict[bytes, ColourMap]) -> ColourMap | None:
    if not material:  # no `usemtl` line, which some scanners leave out
        return next(iter(maps.values()))
    if material in maps:
        return maps[material]
    # Either name may have a comment after it; but "Material #1" is not "Material #2".
    commented = (maps[name] for name in maps if without_comment(name) == material)
    return maps.get(without_comment(material)) or next(commented, None)
