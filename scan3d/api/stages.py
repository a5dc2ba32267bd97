"""Each stage alone, on any surface: a path, a scan, another library's mesh or cloud, or arrays."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from scan3d.align import rigid
from scan3d.api.sources import Source, load
from scan3d.clean import smoothing, spikes
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.scan import Mesh, RangeImage, Scan
from scan3d.io import formats
from scan3d.surface import conversions, geodesics, texture
from scan3d.surface import curvature as bending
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
geodesic_distances = _on_any(geodesics.geodesic_distances, meshed=True)
map_texture = _on_any(texture.map_texture, meshed=True)
to_trimesh = _on_any(conversions.to_trimesh)
to_open3d = _on_any(conversions.to_open3d)
to_pyvista = _on_any(conversions.to_pyvista)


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
