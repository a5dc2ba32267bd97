"""Each stage alone, on any surface: a path, a scan, another library's mesh or cloud, or arrays."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.api.sources import Source, load
from scan3d.clean import smoothing, spikes
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.photo import Photo
from scan3d.core.scan import Mesh, RangeImage, Scan
from scan3d.io import formats
from scan3d.surface import conversions, geodesics, texture
from scan3d.surface import curvature as bending
from scan3d.surface import icp as rigid
from scan3d.surface import triangulate as meshing
from scan3d.surface.normals import cloud_normals, grid_normals, vertex_normals


def as_surface(source: Source) -> Scan:
    scan = load(source)
    if not isinstance(scan, Scan):
        raise Scan3dError(f"{scan.name}: a photo has no surface; give a scan, or reconstruct it")
    return scan


def _on_any(stage: Callable[..., Any], *, meshed: bool = False) -> Callable[..., Any]:
    @wraps(stage)
    def front(source: Source, *args: Any, **options: Any) -> Any:
        scan = as_surface(source)
        return stage(meshing.triangulate(scan) if meshed else scan, *args, **options)

    return front


remove_spikes = _on_any(spikes.remove_spikes)
smooth = _on_any(smoothing.smooth)
denoise = _on_any(smoothing.denoise)
triangulate = _on_any(meshing.triangulate)
curvature = _on_any(bending.curvature, meshed=True)
crest_lines = _on_any(bending.crest_lines, meshed=True)
to_trimesh = _on_any(conversions.to_trimesh)
to_open3d = _on_any(conversions.to_open3d)
to_pyvista = _on_any(conversions.to_pyvista)


class Geodesics(geodesics.Geodesics):
    """A solver that keeps its precomputation, for many sources on one surface."""

    def __init__(self, mesh: Source, *, robust: bool = True) -> None:
        super().__init__(meshing.triangulate(as_surface(mesh)), robust=robust)
        self._landmarks = mesh.aligned.points if hasattr(mesh, "aligned") else self.mesh.landmarks

    def distances(self, source: int | str | Sequence[float] | Array) -> Array:
        """From a vertex number, a point or a named landmark, to every vertex; inf if not joined."""
        if not isinstance(source, str):
            return super().distances(source)
        landmarks = self._landmarks or {}
        if source not in landmarks:
            known = ", ".join(landmarks) or "none, so process it first and give the face"
            raise Scan3dError(f"{self.mesh.name}: it has no landmark {source!r}; it has {known}")
        return super().distances(landmarks[source])


def geodesic_distances(mesh: Source, source: int | str | Sequence[float] | Array) -> Array:
    """Distances (n,) along a surface from a vertex number, a point on it, or a named landmark."""
    return Geodesics(mesh).distances(source)


def map_texture(
    mesh: Source, image: Source = None, *, mapping: str = "cylindrical", size: int = 1024
) -> Mesh:
    """Wrap a picture around the mesh (y up, z forward), or bake its colours `size` wide."""
    if isinstance(image, np.ndarray) and image.ndim == 3 and image.dtype.kind in "iu":
        image = image.astype(np.uint8)
    picture = None if image is None else load(image)
    if picture is not None and not isinstance(picture, Photo):
        raise Scan3dError("a texture must be a picture: its file, a PIL image, or bytes (h, w, 3)")
    pixels = None if picture is None else picture.pixels
    surface = meshing.triangulate(as_surface(mesh))
    return texture.map_texture(surface, pixels, mapping=mapping, size=size)


def normals(source: Source) -> Array:
    """An outward unit normal for each point."""
    scan = as_surface(source)
    if isinstance(scan, Mesh):
        return vertex_normals(scan.points, meshing.facing_outwards(scan).triangles)
    if isinstance(scan, RangeImage):
        return grid_normals(scan.points)
    return cloud_normals(scan.points, viewpoint=scan.viewpoint)


def icp(
    source: Source, target: Source, *, start: Array | None = None, reach: float | None = None
) -> rigid.Registration:
    """Slide `source` onto `target` from the 4x4 `start`, by robust point-to-plane ICP.

    They must begin within `reach` of each other, by default about a tenth of the source's width.
    """
    return rigid.icp(as_surface(source), as_surface(target), start=start, reach=reach)


def write(path: str | Path, source: Source) -> None:
    """Write PLY, OBJ, STL, glTF or a point list; or a range image as depth, with its camera."""
    formats.write(path, as_surface(source))
