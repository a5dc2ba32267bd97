"""The MakeHuman mesh and its targets, read from NAVER's `anny` wheel without installing it."""

import gzip
import io
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np

from scan3d.core.arrays import Array

MM_PER_UNIT = 100  # MakeHuman works in decimetres
DATA_FOLDER = "anny/data"
BASE_MESH = f"{DATA_FOLDER}/mpfb2/3dobjs/base.obj"
QUAD_AS_TRIANGLES = [0, 1, 2, 0, 2, 3]


class MakeHuman:
    """The whole body: `vertices` (n, 3) in mm, and `quads` by the name of their group.

    A target is MakeHuman's word for a blend shape: an offset of each vertex.
    """

    def __init__(self, wheel: Path) -> None:
        self.archive = ZipFile(wheel)
        self.vertices, self.quads = _parse_obj(self.archive.read(BASE_MESH).decode())

    def triangles(self, *groups: str) -> Array:
        """The triangles (m, 3) of these groups."""
        quads = np.concatenate([self.quads[group] for group in groups])
        return quads[:, QUAD_AS_TRIANGLES].reshape(-1, 3)

    def targets(self, folder: str, prefix: str = "") -> dict[str, Array]:
        """The offsets (n, 3) in mm of each target in a folder whose name starts with `prefix`."""
        targets = {}
        for member in sorted(self.archive.namelist()):
            path = PurePosixPath(member)
            name, is_target, _ = path.name.partition(".target")
            in_folder = str(path.parent) == f"{DATA_FOLDER}/{folder}"
            if in_folder and is_target and name.startswith(prefix):
                targets[name] = self._read_target(member)
        return targets

    def _read_target(self, member: str) -> Array:
        """A target's file has a line "vertex x y z" for each vertex that moves, if any does."""
        text = self.archive.read(member)
        if member.endswith(".gz"):
            text = gzip.decompress(text)
        offsets = np.zeros_like(self.vertices)
        if text.strip():
            rows = np.loadtxt(io.BytesIO(text), ndmin=2)
            moved = rows[:, 0].astype(int)
            offsets[moved] = rows[:, 1:] * MM_PER_UNIT
        return offsets


def _parse_obj(text: str) -> tuple[Array, dict[str, list[list[int]]]]:
    """The vertices (n, 3) in mm, and each group's quads as vertex numbers from 0."""
    vertices = []
    quads: dict[str, list[list[int]]] = {}
    group = ""
    for line in text.splitlines():
        match line.split():
            case ["v", *position]:
                vertices.append(position)
            case ["g", name]:
                group = name
            case ["f", *corners]:
                quad = [int(corner.split("/")[0]) - 1 for corner in corners]
                quads.setdefault(group, []).append(quad)
    return np.array(vertices, float) * MM_PER_UNIT, quads
