"""One surface through several aligned meshes, by moving least squares (MLS)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.core.scan import Cloud, Mesh
from scan3d.surface.normals import vertex_normals
from scan3d.surface.sampling import voxels
from scan3d.surface.topology import keep_vertices, pieces
from scan3d.surface.tree import Tree, build_tree, nearest
from scan3d.surface.triangulate import triangulate

CELL = 1.1  # mm between the blended mesh's vertices
NEIGHBOURS = 24  # surfels that each vertex is made from
REACH = 4 * CELL  # within which they are sought, so that layers a few mm apart are merged
LEAST_COSINE = 0.02  # of incidence; what only one view shows, at a grazing angle, still has weight
NOISE_FLOOR = 0.1  # mm, so that no view has all the weight
LEAST_SUPPORT = 0.02  # of the median; a vertex with less rests on a few stray or grazing samples
SMALLEST_PIECE = 0.02  # of the vertices; a smaller piece is a speck, and not a part of the head


class _Surfels(NamedTuple):
    """Weighted samples of a surface. Each value is stored times its weight, so that they add."""

    weights: Array  # (n,)
    point_sums: Array  # (n, 3)
    normal_sums: Array  # (n, 3)
    colour_weights: Array  # (n,) 0 where there is no colour
    colour_sums: Array  # (n, 3)

    @property
    def points(self) -> Array:
        return self.point_sums / self.weights[:, None]


class _Projection(NamedTuple):
    """Points on the MLS surface, and the surfels that put each one there."""

    points: Array  # (p, 3)
    neighbours: Array  # (p, NEIGHBOURS)
    closeness: Array  # (p, NEIGHBOURS) from 0 to 1
    support: Array  # (p,) the neighbours' weights, summed by closeness


def blend(meshes: Sequence[Mesh], noises: Sequence[float]) -> Mesh:
    """One mesh from several in mm, in one frame. `noises` are their sensors', in mm."""
    per_view = [_surfels_of(mesh, noise) for mesh, noise in zip(meshes, noises)]
    surfels = _Surfels(*(np.concatenate(field) for field in zip(*per_view)))
    surfels = _summed_by_voxel(surfels)
    tree = build_tree(surfels.points)
    surfels = _Surfels(*(field[tree.order] for field in surfels))
    normals = unit(surfels.normal_sums)

    # Two passes draw the views' layers into one sheet, which is thinned and projected once more.
    points = tree.points
    for _ in range(2):
        points = _project(points, tree, normals, surfels.weights).points
    points, _ = voxels(points, CELL)
    surface = _project(points, tree, normals, surfels.weights)

    cloud = Cloud(surface.points, colours=_colours(surface, surfels), unit="mm", name="fused")
    supported = surface.support > LEAST_SUPPORT * np.median(surface.support)
    return _without_specks(triangulate(keep_vertices(cloud, supported)))


def _surfels_of(mesh: Mesh, noise: float) -> _Surfels:
    """A view's vertices, weighted by inverse variance, which grows as the surface turns away:

        weight = (incidence cosine / (noise + NOISE_FLOOR))²

    Colour smears faster at a slant than shape does, so its weight has the squared cosine again.
    """
    normals = vertex_normals(mesh.points, mesh.triangles)
    cosines = np.ones(len(normals))
    if mesh.viewpoint is not None:
        cosines = dot(normals, unit(mesh.viewpoint - mesh.points)).clip(LEAST_COSINE)
    weights = cosines**2 / (noise + NOISE_FLOOR) ** 2

    colour_weights = np.zeros(len(normals))
    colour_sums = np.zeros((len(normals), 3))
    if mesh.colours is not None:
        colour_weights = cosines**2 * weights
        colour_sums = mesh.colours * cosines[:, None] ** 2 * weights[:, None]
    return _Surfels(
        weights=weights,
        point_sums=mesh.points * weights[:, None],
        normal_sums=normals * weights[:, None],
        colour_weights=colour_weights,
        colour_sums=colour_sums,
    )


def _summed_by_voxel(surfels: _Surfels) -> _Surfels:
    """One surfel for each voxel, however many views there are."""
    _, voxel_of = voxels(surfels.points, CELL)

    def summed(values: Array) -> Array:
        if values.ndim == 1:
            return np.bincount(voxel_of, values)
        return np.stack([np.bincount(voxel_of, column) for column in values.T], axis=1)

    return _Surfels(*(summed(field) for field in surfels))


def _project(points: Array, tree: Tree, normals: Array, weights: Array) -> _Projection:
    """Move points (p, 3) onto the surface of the tree's surfels, with these normals and weights.

    A point x moves along the weighted mean n of its neighbours' normals n_k, by

        Σ_k w_k (p_k - x) · unit(n_k + n) / Σ_k w_k,    w_k = weight_k · exp(-t_k² / CELL²)

    where t_k is the distance to p_k in the tangent plane. The mean of both normals makes this
    exact on a sphere, so that noses do not shrink.
    """
    neighbours = nearest(tree, points, NEIGHBOURS, REACH)
    offsets = tree.points[neighbours] - points[:, None]
    neighbour_normals = normals[neighbours]
    neighbour_weights = weights[neighbours]
    mean_normals = unit((neighbour_normals * neighbour_weights[..., None]).sum(1))

    tangential_squares = dot(offsets, offsets) - dot(offsets, mean_normals[:, None]) ** 2
    closeness = (neighbours >= 0) * np.exp(-tangential_squares / CELL**2) + 1e-12
    local_weights = closeness * neighbour_weights
    support = local_weights.sum(1)

    heights = dot(offsets, unit(neighbour_normals + mean_normals[:, None]))
    shifts = (local_weights * heights).sum(1) / support
    return _Projection(points + mean_normals * shifts[:, None], neighbours, closeness, support)


def _colours(surface: _Projection, surfels: _Surfels) -> Array | None:
    """The weighted mean colour (p, 3) at each point, or None if no view has colour."""
    if not surfels.colour_weights.any():
        return None
    sums = np.einsum("pk,pkc->pc", surface.closeness, surfels.colour_sums[surface.neighbours])
    weights = dot(surface.closeness, surfels.colour_weights[surface.neighbours])
    return (sums / weights[:, None].clip(1e-20)).round().astype(np.uint8)


def _without_specks(mesh: Mesh) -> Mesh:
    piece_of = pieces(mesh.triangles, len(mesh.points))
    piece_sizes = np.bincount(piece_of)
    return keep_vertices(mesh, piece_sizes[piece_of] > SMALLEST_PIECE * len(mesh.points))
