"""Read or write any supported file, by its extension."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from scan3d.core.errors import ReadError, Scan3dError, about
from scan3d.core.photo import Photo
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, RangeImage, Scan
from scan3d.io.depth import depth_files, read_image
from scan3d.io.files import (
    Neighbours,
    as_path,
    parsing,
    read_bytes,
    suffix_of,
    without_byte_order_mark,
)
from scan3d.io.gltf import read_gltf
from scan3d.io.gltf_writer import gltf_files
from scan3d.io.grids import read_abs, read_bnt
from scan3d.io.images import PICTURE_SUFFIXES
from scan3d.io.landmarks import read_landmarks
from scan3d.io.obj import obj_files, read_obj
from scan3d.io.off import read_off
from scan3d.io.pcd import read_pcd
from scan3d.io.ply import ply_files, read_ply
from scan3d.io.point_lists import point_list_files, read_point_list
from scan3d.io.stl import read_stl, stl_files
from scan3d.io.vrml import read_vrml
from scan3d.io.vtk import read_vtk
from scan3d.io.writer import Files, write_files
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.topology import keep_vertices
from scan3d.surface.triangulate import triangulate

READERS: dict[str, Callable[[bytes, Neighbours], Scan]] = {
    ".ply": read_ply,
    ".obj": read_obj,
    ".stl": read_stl,
    ".off": read_off,
    ".vtk": read_vtk,
    ".wrl": read_vrml,
    ".wrz": read_vrml,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".pcd": read_pcd,
    ".abs": read_abs,
    ".bnt": read_bnt,
    ".xyz": read_point_list,
    ".pts": read_point_list,
    ".asc": read_point_list,
    ".csv": read_point_list,
    ".txt": read_point_list,
}
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, ".npy")
DEPTH_SUFFIXES = (".png", ".pgm", ".tif", ".tiff", ".npy")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v")
WRITERS: dict[str, Callable[[Path, Cloud | Mesh], Files]] = {
    ".ply": ply_files,
    ".obj": obj_files,
    ".glb": gltf_files,
    ".gltf": gltf_files,
    ".xyz": point_list_files,
    ".csv": point_list_files,
}
TEXTURED_SUFFIXES = (".obj", ".glb", ".gltf")  # the others are written with vertex colours
LARGEST_COORDINATE = 1e12  # anything larger marks a missing point


def read(
    path: str | Path,
    *,
    camera: str | Path | None = None,
    image: str | Path | None = None,
    landmarks: str | Path | None = None,
    units: str | None = None,
    kind: str | None = None,
    scale: float | None = None,
    allow_outside: bool = False,
    in_batch: bool = False,
) -> Scan | Photo:
    """Read a scan or a photo.

    `camera` and `image` go with a depth image. `landmarks` take the place of face finding.
    `units` (mm, cm, m or in), or `scale` in mm, is a mesh's or cloud's; by default it is guessed.
    `kind` is "depth" or "photo", for an image that is not what its bit depth suggests.
    `allow_outside` lets a file name a texture outside its own folder tree.
    An option that does not apply to the file is an error or, `in_batch`, a note.

    >>> scan = scan3d.read(scan3d.sample_scans() / "enrol/s0000.png")  # its camera lies beside it
    >>> scan.depth.shape, scan.camera.fx
    ((560, 480), 1250.0)
    """
    name = str(path)
    path = as_path(path)
    with about(name):
        if kind not in (None, "depth", "photo"):
            raise Scan3dError(f'the kind must be "depth" or "photo", not {kind!r}')
        if units and scale is not None:
            raise Scan3dError("units and scale say the same thing; give only one of them")
        camera = as_path(camera) if camera else None
        image = as_path(image) if image else None
        source = _read_file(path, camera, image, kind, allow_outside)

        options = {"camera": camera, "image": image, "kind": kind, "units": units, "scale": scale}
        given = [option for option, value in options.items() if value is not None]
        what, usable = _usable_options(source, path, in_batch)
        notes = [f"{option} does not apply to {what}" for option in given if option not in usable]
        if notes and not in_batch:
            raise Scan3dError(f"{notes[0]}; leave it out")
        applied = usable.intersection(given)
        if isinstance(source, Scan) and applied & {"units", "scale"}:
            source = replace(source, unit=units, scale=scale)
        points = read_landmarks(landmarks, scan=path) if landmarks else None
        return replace(source, name=name, landmarks=points, notes=(*source.notes, *notes))


def write(path: str | Path, scan: Scan) -> None:
    """Write PLY, OBJ, STL, glTF or a point list; or a range image as depth, with its camera."""
    write_files(scan_files(as_path(path), scan))


def scan_files(path: Path, scan: Scan) -> Files:
    """The bytes of the file, and of those that go with it."""
    suffix = path.suffix.lower()
    if isinstance(scan, RangeImage) and suffix in DEPTH_SUFFIXES:
        return depth_files(path, scan)
    check_writable(path)
    if suffix == ".stl":
        return stl_files(path, triangulate(scan))
    surface = scan if isinstance(scan, Cloud) else triangulate(scan)
    if isinstance(surface, Mesh) and suffix not in TEXTURED_SUFFIXES:
        surface = with_vertex_colours(surface)
    return WRITERS[suffix](path, surface)


def check_writable(path: Path) -> Path:
    if path.suffix.lower() not in (*WRITERS, ".stl"):
        raise Scan3dError(f"{path}: this scan can be written as .stl, {', '.join(WRITERS)}")
    return path


def _read_file(
    path: Path, camera: Path | None, image: Path | None, kind: str | None, allow_outside: bool
) -> Scan | Photo:
    suffix = suffix_of(path)
    with (
        parsing(None, suffix[1:].upper()),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        data = read_bytes(path)
        digest = hashlib.sha256(data).hexdigest()
        if suffix in IMAGE_SUFFIXES:
            picture = read_image(data, path, camera=camera, image=image, kind=kind)
            return replace(picture, digest=digest)
        if suffix not in READERS:
            known = " ".join(sorted([*READERS, *IMAGE_SUFFIXES]))
            raise ReadError(f"files named *{suffix} are not read; convert it to one of {known}")
        near = Neighbours(path, allow_outside)
        reader = READERS[suffix]
        scan = _finite(reader(without_byte_order_mark(data, path), near))
        metric = scan.metric and NOT_METRIC.encode() not in data
        return replace(scan, digest=digest, notes=tuple(near.notes), metric=metric)


def _usable_options(source: Scan | Photo, path: Path, in_batch: bool) -> tuple[str, set[str]]:
    """What a file turned out to be, and the options that act on such a one."""
    if isinstance(source, Photo):
        return "a photo", {"kind"}
    if suffix_of(path) in IMAGE_SUFFIXES:
        return "a depth image", {"camera", "image", "kind"}
    if source.unit and in_batch:  # a batch's unit is meant for the files that have none
        return f"a format that is always in {source.unit}", set()
    return "a mesh or a cloud", {"units", "scale"}


def _finite(scan: Scan) -> Scan:
    """The scan with NaN for every point that is missing; a cloud loses them."""
    sound = np.abs(scan.points) @ np.ones(3) < LARGEST_COORDINATE  # |x| + |y| + |z|; NaN fails
    if not sound.any():
        raise ReadError("it holds no point; check the capture, and export it again")
    if sound.all():
        return scan
    if isinstance(scan, Mesh):  # its vertices keep their numbers
        return replace(scan, points=np.where(sound[:, None], scan.points, np.nan))
    return keep_vertices(scan, sound)
