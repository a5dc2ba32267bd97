"""Cutting, welding and refining meshes."""

from dataclasses import replace
from typing import cast

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot
from scan3d.core.scan import AnyScan, Mesh, RangeImage, Texture
from scan3d.surface.normals import vertex_normals
from scan3d.surface.sampling import strided, voxels

WELD_TOLERANCE = 1e-6  # of the mesh's width: below what any scanner resolves
WIDTH_SAMPLES = 2000  # vertices; the width only scales that tolerance, so it can be rough
WIDTH_QUANTILES = (0.05, 0.95)  # a few stray vertices must not widen it
# The four triangles that replace one. 0 to 2 are its corners; 3 to 5 halve the edges leaving them.
QUARTERS = [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]


def keep_triangles(mesh: Mesh, keep: Array) -> Mesh:
    """The mesh with only the triangles marked in `keep` (m,), and the vertices that they use."""
    triangles = mesh.triangles.compress(keep, axis=0)
    used = np.zeros(len(mesh.points), bool)
    used[triangles.ravel()] = True
    new_numbers = np.cumsum(used, dtype=np.int32) - 1
    return replace(
        mesh,
        points=mesh.points.compress(used, axis=0),
        triangles=new_numbers.take(triangles),
        colours=None if mesh.colours is None else mesh.colours.compress(used, axis=0),
        texture=mesh.texture and Texture(mesh.texture.image, mesh.texture.uv[keep]),
    )


def without_unused_vertices(mesh: Mesh) -> Mesh:
    return keep_triangles(mesh, np.ones(len(mesh.triangles), bool))


def keep_vertices(scan: AnyScan, keep: Array) -> AnyScan:
    """Only the points marked in `keep`, and of a mesh the triangles that they span."""
    if isinstance(scan, Mesh):
        a, b, c = keep.take(scan.triangles).T
        return cast(AnyScan, keep_triangles(scan, a & b & c))
    if isinstance(scan, RangeImage):
        return replace(scan, points=scan.points + np.where(keep, 0, np.nan)[..., None])
    colours = None if scan.colours is None else scan.colours.compress(keep, axis=0)
    return replace(scan, points=scan.points.compress(keep, axis=0), colours=colours)


def weld(mesh: Mesh) -> Mesh:
    """Join vertices that coincide, as along UV seams and in STL, and drop collapsed triangles."""
    mesh = keep_vertices(mesh, np.isfinite(mesh.points.sum(1)))
    if not len(mesh.points):
        return mesh
    low, high = np.quantile(strided(mesh.points, WIDTH_SAMPLES), WIDTH_QUANTILES, axis=0)
    width = (high - low).max() or 1
    means, voxel = voxels(mesh.points - low, WELD_TOLERANCE * width)
    representative = np.empty(len(means), int)  # one vertex of each voxel
    representative[voxel] = np.arange(len(voxel))
    triangles = representative[voxel].take(mesh.triangles)
    a, b, c = triangles.T
    return keep_triangles(replace(mesh, triangles=triangles), (a != b) & (b != c) & (c != a))


def edges(triangles: Array) -> tuple[Array, Array]:
    """Each edge (e, 2) once, and the numbers (m, 3) of the edges that leave each corner."""
    start = triangles.astype(np.int64)
    end = np.roll(triangles, -1, axis=1).astype(np.int64)
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)  # both ends in one integer
    keys, numbers = np.unique(keys, return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], 1), numbers.reshape(-1, 3)


def border_vertices(triangles: Array, vertex_count: int) -> Array:
    """Which vertices (n,) lie on an edge that only one triangle has.

    A closed fan names each neighbour twice, so their random tags cancel under exclusive or.
    """
    tags = np.random.default_rng(0).integers(2**62, size=vertex_count).take(triangles)
    of_neighbours = tags ^ np.bitwise_xor.reduce(tags, axis=1, keepdims=True)
    unpaired = np.zeros(vertex_count, np.int64)
    np.bitwise_xor.at(unpaired, triangles.ravel(), of_neighbours.ravel())
    return unpaired != 0


def split_edges(triangles: Array, vertex_count: int) -> tuple[Array, Array]:
    """Four triangles for each one, and the ends (e, 2) of the edge under each new vertex."""
    ends, numbers = edges(triangles)
    corners = np.hstack([triangles, numbers + vertex_count])
    return corners[:, np.ravel(QUARTERS)].reshape(-1, 3), ends


def curved_midpoints(vertices: Array, triangles: Array, ends: Array) -> Array:
    """Midpoints (e, 3) of edges, lifted onto the curve that their ends' normals imply.

    The curve is the cubic edge of a PN triangle (Vlachos et al. 2001). For e = b - a, its middle is

        a + e / 2 + ((e . n_b) n_b - (e . n_a) n_a) / 8
    """
    a, b = ends.T
    normals = vertex_normals(vertices, triangles)
    edge = vertices[b] - vertices[a]
    along_normal_a = dot(edge, normals[a])[:, None] * normals[a]
    along_normal_b = dot(edge, normals[b])[:, None] * normals[b]
    return vertices[a] + edge / 2 + (along_normal_b - along_normal_a) / 8


def pieces(triangles: Array, vertex_count: int) -> Array:
    """The number (n,) of each vertex's connected piece."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = (triangles[:, :2].ravel(), triangles[:, 1:].ravel())  # two edges join all 3 corners
    graph = coo_array((np.ones(len(links[0]), bool), links), shape=(vertex_count, vertex_count))
    return connected_components(graph, directed=False)[1]


def subdivided(vertices: Array, triangles: Array) -> tuple[Array, Array, Array]:
    """A smooth mesh four times as fine: vertices, triangles, and each new vertex's edge (e, 2)."""
    finer, ends = split_edges(triangles, len(vertices))
    midpoints = curved_midpoints(vertices, triangles, ends)
    return np.vstack([vertices, midpoints]), finer, ends


def with_midpoints(values: Array, ends: Array) -> Array:
    """Vertex values (n, ...) of a mesh, extended to its subdivision."""
    return np.concatenate([values, values[ends].mean(1)])
