"""Meshes from range grids and loose clouds. Triangles run anticlockwise seen from outside."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError, require
from scan3d.core.pose import dot
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.surface.normals import cloud_normals
from scan3d.surface.projection import local_projection
from scan3d.surface.topology import keep_triangles
from scan3d.surface.tree import build_tree, nearest, spacing_of

DEPTH_EDGE = 7.0  # a cell this many times longer than usual spans a jump, not a slope


def triangulate(scan: Scan, *, method: str = "local") -> Mesh:
    """Join a scan's points. A cloud's `method` is "local", "ball-pivoting" or "poisson"."""
    if method not in ("local", "ball-pivoting", "poisson"):
        raise Scan3dError(f'unknown method {method!r}: use "local", "ball-pivoting" or "poisson"')
    if isinstance(scan, Mesh):
        return scan
    if isinstance(scan, RangeImage):
        return _grid_mesh(scan)
    cloud = as_cloud(scan)
    if len(cloud.points) < 3:
        raise Scan3dError(f"{scan.name}: a surface needs at least 3 points")
    if method != "local":
        return _open3d_mesh(cloud, method)
    triangles = local_projection(cloud.points, cloud.viewpoint)
    return Mesh(cloud.points, triangles, colours=cloud.colours, **cloud.provenance())


def as_cloud(scan: Scan) -> Cloud:
    """The measured points of any scan."""
    points = scan.points.reshape(-1, 3)
    found = np.flatnonzero(np.isfinite(points @ np.ones(3)))
    if isinstance(scan, Cloud) and len(found) == len(points):
        return scan
    colours = None if scan.colours is None else scan.colours.reshape(-1, 3).take(found, axis=0)
    return Cloud(points.take(found, axis=0), colours=colours, **scan.provenance())


def facing_outwards(mesh: Mesh) -> Mesh:
    """The mesh, turned inside out if most of it faces from its sensor or, with none, inwards."""
    a, b, c = np.nan_to_num(mesh.points[mesh.triangles[:: 1 + len(mesh.triangles) // 2000].T])
    out = a - a.sum(0) / max(len(a), 1) if mesh.viewpoint is None else mesh.viewpoint - a
    if dot(np.cross(b - a, c - a), out).sum() >= 0:
        return mesh
    texture = mesh.texture and replace(mesh.texture, uv=mesh.texture.uv[:, ::-1])
    return replace(mesh, triangles=mesh.triangles[:, ::-1], texture=texture)


def grid_triangles(points: Array, longest: float = np.inf) -> Array:
    """Triangles (m, 3) of the cells of a grid (h, w, 3), numbered row by row."""
    return _cells(np.ascontiguousarray(points, dtype=float), float(longest))


def _grid_mesh(scan: RangeImage) -> Mesh:
    longest = DEPTH_EDGE * scan.spacing
    colours = None if scan.colours is None else scan.colours.reshape(-1, 3)
    triangles = grid_triangles(scan.points, longest)
    mesh = Mesh(scan.points.reshape(-1, 3), triangles, colours=colours, **scan.provenance())
    mesh = keep_triangles(mesh, np.ones(len(triangles), bool))
    return facing_outwards(mesh)


@kernel
def _cells(points: Array, longest: float) -> Array:
    height, width, _ = points.shape
    flat = points.reshape(-1, 3)
    triangles, count = np.empty((2 * height * width, 3), np.int32), 0

    def square(i: int, j: int) -> float:
        x, y, z = flat[i, 0] - flat[j, 0], flat[i, 1] - flat[j, 1], flat[i, 2] - flat[j, 2]
        return x * x + y * y + z * z

    for row in range(height - 1):
        for a in range(row * width, (row + 1) * width - 1):
            b, c, d = a + width, a + width + 1, a + 1
            falling, rising = square(a, c), square(b, d)
            if falling > rising or falling != falling:
                a, b, c, d, falling = b, c, d, a, rising
            if falling < longest**2:
                for first, middle, last in (a, b, c), (c, d, a):
                    if square(first, middle) < longest**2 and square(middle, last) < longest**2:
                        triangles[count, 0], triangles[count, 1] = first, middle
                        triangles[count, 2] = last
                        count += 1
    return triangles[:count]


def _open3d_mesh(cloud: Cloud, method: str) -> Mesh:
    open3d = require("open3d", "open3d")
    vectors, meshes = open3d.utility.Vector3dVector, open3d.geometry.TriangleMesh
    points = open3d.geometry.PointCloud(vectors(cloud.points))
    points.normals = vectors(cloud_normals(cloud.points, viewpoint=cloud.viewpoint))
    tree = build_tree(cloud.points)
    spacing = spacing_of(tree)
    if method == "poisson":
        made = meshes.create_from_point_cloud_poisson(points, depth=8, n_threads=1)[0]
    else:
        radii = open3d.utility.DoubleVector([spacing, 2 * spacing, 4 * spacing])
        made = meshes.create_from_point_cloud_ball_pivoting(points, radii)
    vertices, triangles = np.array(made.vertices), np.array(made.triangles)
    source = nearest(tree, vertices, 1, 3 * spacing)[:, 0]
    colours = None if cloud.colours is None else cloud.colours[tree.order[source]]
    mesh = Mesh(vertices, triangles, colours=colours, **cloud.provenance())
    # Poisson closes every surface; keep only what the points support.
    return keep_triangles(mesh, (source[triangles] >= 0).all(1))
