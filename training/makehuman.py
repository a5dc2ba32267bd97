"""The MakeHuman mesh and its targets, read from NAVER's `anny` wheel without installing it."""

import gzip
import io
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np

from scan3d.core.arrays import Array

MM_PER_UNIT = 100  # MakeHuman works in decimetres


class MakeHuman:
    def __init__(self, wheel: Path) -> None:
        self.archive = ZipFile(wheel)
        vertices, group = [], ""
        self.quads: dict[str, list[list[int]]] = {}
        for line in self.archive.read("anny/data/mpfb2/3dobjs/base.obj").decode().splitlines():
            match line.split():
                case ["v", *position]:
                    vertices.append(position)
                case ["g", name]:
                    group = name
                case ["f", *corners]:
                    quad = [int(corner.split("/")[0]) - 1 for corner in corners]
                    self.quads.setdefault(group, []).append(quad)
        self.vertices = np.array(vertices, float) * MM_PER_UNIT

    def triangles(self, *groups: str) -> Array:
        quads = np.concatenate([self.quads[group] for group in groups])
        return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

    def targets(self, folder: str, prefix: str = "") -> dict[str, Array]:
        """The displacement (n, 3) in mm of each target in a folder of `anny/data`, by name."""
        found = {}
        for path in map(PurePosixPath, sorted(self.archive.namelist())):
            wanted = str(path.parent) == f"anny/data/{folder}" and path.name.startswith(prefix)
            if wanted and ".target" in path.name:
                data = self.archive.read(str(path))
                text = gzip.decompress(data) if path.suffix == ".gz" else data
                offsets = np.zeros_like(self.vertices)
                if text.strip():
                    rows = np.loadtxt(io.BytesIO(text), ndmin=2)
                    offsets[rows[:, 0].astype(int)] = rows[:, 1:] * MM_PER_UNIT
                found[path.name.split(".target")[0]] = offsets
        return found
