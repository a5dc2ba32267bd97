"""Read or write any supported file, by its extension."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.errors import ReadError, Scan3dError
from scan3d.core.photo import Photo
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, RangeImage, Scan
from scan3d.io.depth import read_image, write_depth
from scan3d.io.files import (
    Neighbours,
    parsing,
    read_bytes,
    suffix_of,
    without_byte_order_mark,
    writing,
)
from scan3d.io.gltf import read_gltf
from scan3d.io.gltf_writer import write_gltf
from scan3d.io.grids import read_abs, read_bnt
from scan3d.io.images import PICTURE_SUFFIXES
from scan3d.io.landmarks import read_landmarks
from scan3d.io.obj import read_obj, write_obj
from scan3d.io.pcd import read_pcd
from scan3d.io.ply import read_ply, write_ply
from scan3d.io.point_lists import read_point_list, write_point_list
from scan3d.io.simple_meshes import read_off, read_stl, write_stl
from scan3d.io.vrml import read_vrml
from scan3d.io.vtk import read_vtk
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.topology import keep_vertices
from scan3d.surface.triangulate import triangulate

READERS: dict[str, Callable[[bytes, Neighbours], Scan]] = {
    ".ply": read_ply, ".obj": read_obj, ".stl": read_stl, ".off": read_off, ".vtk": read_vtk,
    ".wrl": read_vrml, ".wrz": read_vrml, ".glb": read_gltf, ".gltf": read_gltf,
    ".pcd": read_pcd, ".abs": read_abs, ".bnt": read_bnt,
    **dict.fromkeys((".xyz", ".pts", ".asc", ".csv", ".txt"), read_point_list),
}  # fmt: skip
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, ".npy")
DEPTH_SUFFIXES = (".png", ".pgm", ".tif", ".tiff", ".npy")
WRITERS = {
    ".ply": write_ply, ".obj": write_obj, ".glb": write_gltf, ".gltf": write_gltf,
    ".xyz": write_point_list, ".csv": write_point_list,
}  # fmt: skip
LARGEST_COORDINATE = 1e12  # anything larger marks a missing point


def read(
    path: str | Path,
    *,
    camera: str | Path | None = None,
    image: str | Path | None = None,
    landmarks: str | Path | None = None,
    units: str | None = None,
    kind: str | None = None,
    allow_outside: bool = False,
) -> Scan | Photo:
    """Read a scan or a photo.

    `camera` and `image` go with a depth image. `landmarks` take the place of face finding.
    `units` (mm, cm, m or in) is that of a mesh or cloud; left out, it is guessed from the face.
    `kind` is "depth" or "photo", for an image that is not what its bit depth suggests.
    `allow_outside` lets a file name a texture outside its own folder tree.
    """
    name, path, suffix = str(path), Path(path), suffix_of(Path(path))
    if kind not in (None, "depth", "photo"):
        raise Scan3dError(f'{name}: the kind must be "depth" or "photo", not {kind!r}')
    with (
        parsing(name, suffix[1:].upper()),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        data = read_bytes(path)
        given = read_landmarks(landmarks, scan=path) if landmarks else None
        details: dict[str, Any] = {
            "name": name,
            "digest": hashlib.sha256(data).hexdigest(),
            "landmarks": given,
        }
        if suffix in IMAGE_SUFFIXES:
            camera, image = (Path(p) if p else None for p in (camera, image))
            return replace(read_image(data, path, camera=camera, image=image, kind=kind), **details)
        if suffix not in READERS:
            known = " ".join(sorted([*READERS, *IMAGE_SUFFIXES]))
            raise ReadError(f"files named *{suffix} are not read; convert it to one of {known}")
        near = Neighbours(path, allow_outside)
        scan = _finite(READERS[suffix](without_byte_order_mark(data, path), near))
        return replace(
            scan,
            unit=units or scan.unit,
            notes=tuple(near.notes),
            metric=NOT_METRIC.encode() not in data,
            **details,
        )


def write(path: str | Path, scan: Scan) -> None:
    """Write PLY, OBJ, STL, glTF or a point list; or a range image as depth, with its camera."""
    path = Path(path)
    suffix = path.suffix.lower()
    if not (isinstance(scan, RangeImage) and suffix in DEPTH_SUFFIXES):
        check_writable(path)
    with writing(path):
        if isinstance(scan, RangeImage) and suffix in DEPTH_SUFFIXES:
            write_depth(path, scan)
        elif suffix == ".stl":
            write_stl(path, triangulate(scan))
        else:
            surface = scan if isinstance(scan, Cloud) else triangulate(scan)
            if isinstance(surface, Mesh) and suffix not in (".obj", ".glb", ".gltf"):
                surface = with_vertex_colours(surface)
            WRITERS[suffix](path, surface)


def check_writable(path: Path) -> Path:
    if path.suffix.lower() not in (*WRITERS, ".stl"):
        raise Scan3dError(f"{path}: this scan can be written as .stl, {', '.join(WRITERS)}")
    return path


def _finite(scan: Scan) -> Scan:
    """The scan with NaN for every point that is missing; a cloud loses them."""
    sound = np.abs(scan.points) @ np.ones(3) < LARGEST_COORDINATE
    if not sound.any():
        raise ReadError("it holds no point; check the capture, and export it again")
    if sound.all():
        return scan
    if isinstance(scan, Mesh):  # its vertices keep their numbers
        return replace(scan, points=np.where(sound[:, None], scan.points, np.nan))
    return keep_vertices(scan, sound)
