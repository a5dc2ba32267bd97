"""Meshes with values at their vertices, for other programs.

MeshLab reads a PLY's own properties. Slicer, ParaView and PyVista drop those, and read VTK's.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.scan import Mesh
from scan3d.io.ply import ply_bytes

VTK_TYPES = {"double": ">f8", "float": ">f4", "unsigned_char": "u1"}


def mapped_mesh_bytes(
    path: Path, mesh: Mesh, values: Mapping[str, Array], comments: Sequence[str] = ()
) -> bytes:
    """In the format of the path's extension. `values` are (n,) each: floats, or flags and labels.

    The first of them is also a PLY's `quality`, which is what MeshLab colours and selects by.
    """
    typed = {name: _typed(column) for name, column in values.items()}
    match path.suffix.lower():
        case ".ply":
            quality = np.nan_to_num(next(iter(values.values())).astype(np.float32))
            return ply_bytes(mesh, {"quality": quality} | typed, comments)
        case ".vtk":
            return _vtk_bytes(mesh, typed, comments)
    raise Scan3dError(f"{path}: a mesh with its values can be written as .ply or .vtk")


def _typed(column: Array) -> Array:
    return column.astype(np.float32 if column.dtype.kind == "f" else np.uint8)


def _vtk_bytes(mesh: Mesh, values: Mapping[str, Array], comments: Sequence[str]) -> bytes:
    """Legacy binary polydata, which is big-endian."""
    count = len(mesh.points)
    cells = np.insert(mesh.triangles, 0, 3, axis=1).astype(">i4")
    title = " ".join(["scan3d", *comments])
    sections = [
        f"# vtk DataFile Version 3.0\n{title}\nBINARY\nDATASET POLYDATA".encode(),
        f"POINTS {count} double".encode(),
        mesh.points.astype(VTK_TYPES["double"]).tobytes(),
        f"POLYGONS {len(cells)} {cells.size}".encode(),
        cells.tobytes(),
        f"POINT_DATA {count}".encode(),
    ]
    for number, (name, column) in enumerate(values.items()):
        kind = "float" if column.dtype.kind == "f" else "unsigned_char"
        # A reader takes only the first scalars, but every field.
        as_scalars = f"SCALARS {name} {kind}\nLOOKUP_TABLE default"
        as_field = f"FIELD {name} 1\n{name} 1 {count} {kind}"
        sections.append((as_field if number else as_scalars).encode())
        sections.append(column.astype(VTK_TYPES[kind]).tobytes())
    return b"\n".join([*sections, b""])
