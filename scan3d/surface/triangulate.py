"""Meshes from range grids and loose clouds. Triangles run anticlockwise seen from outside."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError, require
from scan3d.core.pose import dot
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.surface.normals import cloud_normals
from scan3d.surface.projection import local_projection
from scan3d.surface.sampling import strided
from scan3d.surface.topology import keep_triangles, without_unused_vertices
from scan3d.surface.tree import build_tree, nearest, spacing_of

DEPTH_EDGE = 7.0  # a cell this many times longer than usual spans a jump, not a slope
FACING_SAMPLES = 2000  # triangles, enough to tell which way most of a mesh faces
POISSON_DEPTH = 8  # of the octree: 256 cells across, about 1 mm on a head
BALL_RADII = (1, 2, 4)  # spacings; the larger balls close the gaps that the smaller fall through
SUPPORT = 3  # spacings; a vertex further from every point of the cloud was made up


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
    finite = np.flatnonzero(np.isfinite(points @ np.ones(3)))  # a fast sum of x, y and z
    if isinstance(scan, Cloud) and len(finite) == len(points):
        return scan
    colours = None if scan.colours is None else scan.colours.reshape(-1, 3).take(finite, axis=0)
    return Cloud(points.take(finite, axis=0), colours=colours, **scan.provenance())


def facing_outwards(mesh: Mesh) -> Mesh:
    """The mesh, turned inside out if most of it faces from its sensor or, with none, inwards."""
    a, b, c = np.nan_to_num(mesh.points[strided(mesh.triangles, FACING_SAMPLES).T])
    centre = a.sum(0) / max(len(a), 1)
    outwards = a - centre if mesh.viewpoint is None else mesh.viewpoint - a
    if dot(np.cross(b - a, c - a), outwards).sum() >= 0:
        return mesh
    texture = mesh.texture and replace(mesh.texture, uv=mesh.texture.uv[:, ::-1])
    return replace(mesh, triangles=mesh.triangles[:, ::-1], texture=texture)


def grid_triangles(points: Array, longest: float = np.inf) -> Array:
    """Triangles (m, 3) of the cells of a grid (h, w, 3), numbered row by row.

    A triangle with a missing corner, or an edge as long as `longest`, is left out.
    """
    return _grid_triangles(np.ascontiguousarray(points, dtype=float), float(longest))


def _grid_mesh(scan: RangeImage) -> Mesh:
    longest = DEPTH_EDGE * scan.spacing
    colours = None if scan.colours is None else scan.colours.reshape(-1, 3)
    triangles = grid_triangles(scan.points, longest)
    mesh = Mesh(scan.points.reshape(-1, 3), triangles, colours=colours, **scan.provenance())
    return facing_outwards(without_unused_vertices(mesh))


@kernel
def _grid_triangles(points: Array, longest: float) -> Array:
    height, width, _ = points.shape
    flat = points.reshape(-1, 3)
    triangles = np.empty((2 * height * width, 3), np.int32)
    count = 0
    limit = longest**2

    def squared_length(i: int, j: int) -> float:
        x, y, z = flat[i, 0] - flat[j, 0], flat[i, 1] - flat[j, 1], flat[i, 2] - flat[j, 2]
        return x * x + y * y + z * z

    for row in range(height - 1):
        for a in range(row * width, (row + 1) * width - 1):
            # The cell's corners run anticlockwise from a, at its top left.
            b, c, d = a + width, a + width + 1, a + 1
            # It is cut from a to c. Turn it if the other diagonal is shorter, or this one missing.
            diagonal = squared_length(a, c)
            other_diagonal = squared_length(b, d)
            if diagonal > other_diagonal or np.isnan(diagonal):
                a, b, c, d = b, c, d, a
                diagonal = other_diagonal
            if diagonal < limit:
                for i, j, k in (a, b, c), (c, d, a):
                    if squared_length(i, j) < limit and squared_length(j, k) < limit:
                        triangles[count, 0], triangles[count, 1], triangles[count, 2] = i, j, k
                        count += 1
    return triangles[:count]


def _open3d_mesh(cloud: Cloud, method: str) -> Mesh:
    """Screened Poisson reconstruction, or ball pivoting, by Open3D."""
    open3d = require("open3d", "open3d")
    vectors = open3d.utility.Vector3dVector
    meshes = open3d.geometry.TriangleMesh
    points = open3d.geometry.PointCloud(vectors(cloud.points))
    points.normals = vectors(cloud_normals(cloud.points, viewpoint=cloud.viewpoint))
    tree = build_tree(cloud.points)
    spacing = spacing_of(tree)
    if method == "poisson":
        shape, _ = meshes.create_from_point_cloud_poisson(points, depth=POISSON_DEPTH, n_threads=1)
    else:
        radii = open3d.utility.DoubleVector([radius * spacing for radius in BALL_RADII])
        shape = meshes.create_from_point_cloud_ball_pivoting(points, radii)
    vertices = np.array(shape.vertices)
    triangles = np.array(shape.triangles)
    closest = nearest(tree, vertices, 1, SUPPORT * spacing)[:, 0]
    colours = None if cloud.colours is None else cloud.colours[tree.order[closest]]
    mesh = Mesh(vertices, triangles, colours=colours, **cloud.provenance())
    # Poisson closes every surface; keep only what the points support.
    return keep_triangles(mesh, (closest[triangles] >= 0).all(1))
