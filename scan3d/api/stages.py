"""Each stage alone, on any surface: a path, a scan, another library's mesh or cloud, or arrays.

Every stage leaves its input unchanged, and works in the input's own unit.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.analysis.landmarks import landmarked
from scan3d.api.face import Face
from scan3d.api.sources import Source, as_surface, load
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

GeodesicSource = int | str | Sequence[float] | Array


def remove_spikes(source: Source) -> Scan:
    """The scan without its spikes, stray points, and mixed pixels along depth edges.

    >>> wall = np.mgrid[:20, :20, :1].reshape(3, -1).T.astype(float)
    >>> wall[210, 2] = 30
    >>> float(scan3d.remove_spikes(wall).points[:, 2].max())
    0.0
    """
    return spikes.remove_spikes(as_surface(source))


def smooth(source: Source, *, method: str = "edge-preserving", width: float = 1.0) -> Scan:
    """Smooth over about `width` samples; `method` may also be "gaussian" or "median".

    >>> wall = np.mgrid[:20, :20, :1].reshape(3, -1).T.astype(float)
    >>> wall[:, 2] = np.random.default_rng(0).normal(0, 0.1, 400)
    >>> bool(scan3d.smooth(wall).points[:, 2].std() < 0.05)
    True
    """
    return smoothing.smooth(as_surface(source), method=method, width=width)


def denoise(source: Source) -> Scan:
    """Remove spikes, then smooth without blurring edges.

    >>> scan = scan3d.read(scan3d.sample_scans() / "consumer/0000.png")
    >>> def roughness(image):
    ...     return np.nanmedian(np.abs(np.diff(image.depth)))
    >>> bool(roughness(scan3d.denoise(scan)) < roughness(scan) / 2)
    True
    """
    return smoothing.denoise(as_surface(source))


def triangulate(source: Source, *, method: str = "local") -> Mesh:
    """Join a scan's points. A cloud's `method` is "local", "ball-pivoting" or "poisson".

    >>> wall = np.mgrid[:10, :10, :1].reshape(3, -1).T
    >>> len(scan3d.triangulate(wall).triangles)  # two for each of 81 squares
    162
    """
    return meshing.triangulate(as_surface(source), method=method)


def normals(source: Source) -> Array:
    """An outward unit normal for each point.

    >>> from trimesh.creation import icosphere
    >>> ball = icosphere(radius=1)
    >>> np.allclose(scan3d.normals(ball), ball.vertices, atol=0.02)
    True
    """
    scan = as_surface(source)
    if isinstance(scan, Mesh):
        return vertex_normals(scan.points, meshing.facing_outwards(scan).triangles)
    if isinstance(scan, RangeImage):
        return grid_normals(scan.points)
    return cloud_normals(scan.points, viewpoint=scan.viewpoint)


def curvature(source: Source, *, scale: float = 6.0) -> bending.Curvature:
    """Principal curvatures at each vertex, over a radius of about `scale`. Convex is positive.

    >>> from trimesh.creation import icosphere
    >>> found = scan3d.curvature(icosphere(4, radius=50))
    >>> round(float(found.mean.mean()), 3)  # 1 / 50
    0.02
    """
    return bending.curvature(triangulate(source), scale=scale)


def crest_lines(
    mesh: Source, curvature: bending.Curvature, *, least: float = 0.04
) -> tuple[Array, Array]:
    """Segments (k, 2, 3) of ridges, and of valleys, whose curvature is `least` or more.

    >>> face = scan3d.process(scan3d.simulate(0).scan)
    >>> ridges, valleys = scan3d.crest_lines(face.mesh, face.curvature())
    >>> len(ridges) > 0, valleys.shape[1:]
    (True, (2, 3))
    """
    return bending.crest_lines(triangulate(mesh), curvature, least=least)


def icp(
    source: Source, target: Source, *, start: Array | None = None, reach: float | None = None
) -> rigid.Registration:
    """Move `source` onto `target` from the 4x4 `start`, by robust point-to-plane ICP.

    They must begin within `reach` of each other, by default about a tenth of the source's width.

    >>> points = scan3d.process(scan3d.simulate(0).scan).mesh.points
    >>> scan3d.icp(points, points + (3, -2, 1)).transform[:3, 3].round().tolist()
    [3.0, -2.0, 1.0]
    """
    return rigid.icp(as_surface(source), as_surface(target), start=start, reach=reach)


class Geodesics(geodesics.Geodesics):
    """A solver that keeps its precomputation, for many sources on one surface.

    >>> solver = scan3d.Geodesics(np.mgrid[:30, :30, :1].reshape(3, -1).T)
    >>> [round(float(solver.distances(vertex)[0])) for vertex in (10, 20)]
    [10, 20]
    """

    def __init__(self, mesh: Source, *, robust: bool = True) -> None:
        super().__init__(triangulate(mesh), robust=robust)
        self._landmarks = landmarked(mesh).points if isinstance(mesh, Face) else self.mesh.landmarks

    def distances(self, source: GeodesicSource) -> Array:
        """From a vertex number, a point or a named landmark, to every vertex; inf if not joined."""
        if not isinstance(source, str):
            return super().distances(source)
        landmarks = self._landmarks or {}
        if source not in landmarks:
            known = ", ".join(landmarks) or "none, so process it first and give the face"
            raise Scan3dError(f"{self.mesh.name}: it has no landmark {source!r}; it has {known}")
        return super().distances(landmarks[source])


def geodesic_distances(mesh: Source, source: GeodesicSource) -> Array:
    """Distances (n,) along a surface from a vertex number, a point on it, or a named landmark.

    >>> from trimesh.creation import icosphere
    >>> round(float(scan3d.geodesic_distances(icosphere(4, radius=1), 0).max()), 1)  # half round
    3.1
    """
    return Geodesics(mesh).distances(source)


def map_texture(
    mesh: Source, image: Source = None, *, mapping: str = "cylindrical", size: int = 1024
) -> Mesh:
    """Wrap a picture around the mesh (y up, z forward), or bake its colours `size` wide.

    >>> face = scan3d.process(scan3d.simulate(0).scan)
    >>> scan3d.map_texture(face.mesh, size=256).texture.image.shape
    (256, 256, 3)
    """
    if isinstance(image, np.ndarray) and image.ndim == 3 and image.dtype.kind in "iu":
        image = image.astype(np.uint8)
    picture = None if image is None else load(image)
    if picture is not None and not isinstance(picture, Photo):
        raise Scan3dError("a texture must be a picture: its file, a PIL image, or bytes (h, w, 3)")
    pixels = None if picture is None else picture.pixels
    return texture.map_texture(triangulate(mesh), pixels, mapping=mapping, size=size)


def write(path: str | Path, source: Source) -> None:
    """Write PLY, OBJ, STL, glTF or a point list; or a range image as depth, with its camera.

    >>> scan3d.write("triangle.ply", (np.eye(3), [[0, 1, 2]]))
    >>> scan3d.read("triangle.ply").triangles.tolist()
    [[0, 1, 2]]
    """
    formats.write(path, as_surface(source))


def to_trimesh(source: Source) -> Any:
    """A `Trimesh` or, of a cloud, a `PointCloud`.

    >>> len(scan3d.to_trimesh((np.eye(3), [[0, 1, 2]])).faces)
    1
    """
    return conversions.to_trimesh(as_surface(source))


def to_open3d(source: Source) -> Any:
    """A `TriangleMesh` or a `PointCloud`. It needs the `open3d` extra.

    >>> len(scan3d.to_open3d((np.eye(3), [[0, 1, 2]])).triangles)
    1
    """
    return conversions.to_open3d(as_surface(source))


def to_pyvista(source: Source) -> Any:
    """A `PolyData`. It needs the `view` extra.

    >>> scan3d.to_pyvista((np.eye(3), [[0, 1, 2]])).n_cells
    1
    """
    return conversions.to_pyvista(as_surface(source))
